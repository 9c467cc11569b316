"""Delta tables and releases."""
