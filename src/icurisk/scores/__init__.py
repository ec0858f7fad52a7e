"""Severity scores: one scorer, driven by points tables."""
