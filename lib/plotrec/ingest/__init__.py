"""Users' files in, checked tables out."""
