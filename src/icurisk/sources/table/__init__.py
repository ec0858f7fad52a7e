"""One table with a row per stay, and the layer of cells on which other readers build."""

from icurisk.sources.table.reader import read_table

__all__ = ["read_table"]
