"""Models that learn from who follows whom, and the same models without links."""
