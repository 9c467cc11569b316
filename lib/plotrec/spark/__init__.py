"""The session, the work area, blocks, and training in rounds."""
