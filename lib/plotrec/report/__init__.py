"""Self-contained HTML pages about a release or an evaluation. They need no Spark."""
