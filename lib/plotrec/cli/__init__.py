"""Commands, progress and terminal output."""
