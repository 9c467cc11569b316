"""Tokens, stems and the vocabulary."""
