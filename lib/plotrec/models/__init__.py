"""Recommenders, one a module, and the serving rules that they share."""
