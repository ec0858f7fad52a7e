"""The report of a grid search, and that of the paper that it comes from."""
