"""Named tables of any size, read a batch at a time from a folder or a database alike."""

import os
from pathlib import Path

from icurisk.errors import InputError
from icurisk.sources.warehouse.address import database_address
from icurisk.sources.warehouse.database import Database
from icurisk.sources.warehouse.folder import Folder
from icurisk.sources.warehouse.tables import ColumnType, Table, Tables

__all__ = ["ColumnType", "Database", "Table", "Tables", "database_address", "open_tables"]


def open_tables(
    source: str | os.PathLike[str], jobs: int | None = None, only_stay: str | None = None
) -> Tables:
    """From a path or a database's URL. A file that is no database is a folder without tables."""
    if address := database_address(source):
        return Database(address, only_stay)
    if not Path(source).exists():
        raise InputError(f"{Path(source)}: no such file or folder.")
    return Folder(Path(source), jobs)
