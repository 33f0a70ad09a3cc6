"""A run: how it is made from a dataset, changed, measured and stored."""
