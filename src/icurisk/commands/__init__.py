"""One Python call per command."""
