"""Metrics, curves and intervals on plain arrays of outcomes and risks."""
