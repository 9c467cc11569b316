"""Look-ups in a published release, with no Spark session."""
