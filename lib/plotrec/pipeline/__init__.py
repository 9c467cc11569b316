"""The job's stages in order, and its settings."""
