"""Blocked exact top-k, for neighbours and recommendations alike."""
