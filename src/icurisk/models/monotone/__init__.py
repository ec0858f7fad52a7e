"""Learners whose risk can move only one way with each of the columns that have a direction."""
