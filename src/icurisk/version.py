"""The release, for reports and files to state."""

__version__ = "0.1.0"
