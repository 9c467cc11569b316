"""A Spark batch recommender that turns film plots and ratings into Delta tables."""
