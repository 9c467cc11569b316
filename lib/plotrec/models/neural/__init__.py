"""Neural recommenders: LIVR and its baselines. They train in PyTorch and are served in NumPy."""
