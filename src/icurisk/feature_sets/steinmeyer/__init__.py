"""Steinmeyer & Wiese's features, for the challenge (section III) and for MIMIC (section V)."""
