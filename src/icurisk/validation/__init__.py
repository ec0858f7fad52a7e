"""Metrics, resampling, comparison, grid search and audit, all giving plain data."""
