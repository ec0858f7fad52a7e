"""Severity scores, computed by one scorer from points tables."""
