"""Observed against expected deaths, by site and over time."""
