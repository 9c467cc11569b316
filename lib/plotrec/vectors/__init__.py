"""Text representations, one a module."""
