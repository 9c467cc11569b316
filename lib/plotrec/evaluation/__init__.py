"""Splits, metrics and parameter search. Nothing here knows a model."""
