"""From whatever the user gives as DATA to a `Cohort`, by recognising its layout."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from icurisk.errors import InputError, UsageError
from icurisk.sources.challenge import is_challenge, read_challenge
from icurisk.sources.cohort import SIMULATED_MARK, Cohort, join_cohorts
from icurisk.sources.export import read_export
from icurisk.sources.export.finding import is_export
from icurisk.sources.mimic import is_mimic, read_mimic
from icurisk.sources.present import with_present
from icurisk.sources.source import CHALLENGE
from icurisk.sources.standards import STANDARDS
from icurisk.sources.table import read_table
from icurisk.sources.table.joining import join_tables
from icurisk.sources.warehouse import Tables, database_address, open_tables
from icurisk.spec import ReadingOptions

Data = Any
"""A path or URL, a frame, a dict of `stays` and `events`, a `Cohort`, or a list of these."""
TableReader = Callable[[Data, ReadingOptions], Cohort]


@dataclass(frozen=True)
class Reader:
    expects: str
    """What it reads, for the message about a folder that no reader recognises."""
    recognises: Callable[[Tables], bool]
    read: Callable[[Tables, ReadingOptions, float | None], Cohort]
    """Takes the tables, the options, and the hour after which it may leave events out."""


# The first that recognises a source reads it. Any other file is a table with one row a stay.
READERS = (
    Reader(
        "a challenge set (record files)",
        lambda tables: tables.path is not None and is_challenge(tables.path),
        lambda tables, *_: read_challenge(tables.path or Path()),
    ),
    Reader("MIMIC (an icustays table)", is_mimic, read_mimic),
    *(Reader(each.name, each.recognises, each.read) for each in STANDARDS),
    Reader("an export (`stays` and `events` tables)", is_export, read_export),
)


def read_cohort(
    data: Data,
    options: ReadingOptions,
    until_hours: float | None = None,
    only_stay: str | None = None,
    table_reader: TableReader = read_table,
) -> Cohort:
    """Read and join the sources.

    A reader may leave out events later than `until_hours`, and any stay but `only_stay`.
    """
    cohorts = [
        _read_one(source, options, until_hours, only_stay, table_reader) for source in _listed(data)
    ]
    if not cohorts:
        raise UsageError("No data was given.")
    if len(cohorts) > 1 and not any(cohort.source.time_series for cohort in cohorts):
        return join_tables(cohorts, options)
    return join_cohorts(cohorts)


def is_database(data: Data) -> bool:
    """Whether the data is a set of tables, which define their own columns and units."""
    return any(
        isinstance(source, dict)
        or database_address(source) is not None
        or (isinstance(source, str | os.PathLike) and Path(source).is_dir())
        for source in _listed(data)
    )


def _listed(data: Data) -> list[Data]:
    return list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]


def _read_one(
    source: Data,
    options: ReadingOptions,
    until_hours: float | None,
    only_stay: str | None,
    table_reader: TableReader,
) -> Cohort:
    if isinstance(source, Cohort):
        return source
    if isinstance(source, dict):
        return with_present(read_export(source, options, until_hours), live=False)
    if not isinstance(source, str | os.PathLike):
        return table_reader(source, options)
    tables = open_tables(source, options.jobs, only_stay)
    reader, path = (
        next((reader for reader in READERS if reader.recognises(tables)), None),
        tables.path,
    )
    if path is None:
        # Any database is an export once the mapping names its tables.
        own = options.stays.table or options.stays.query
        read = read_export if own or reader is None else reader.read
        return with_present(read(tables, options, until_hours), live=True)
    if reader:
        cohort = with_present(reader.read(tables, options, until_hours), live=False)
    elif path.is_dir():
        *others, last = (reader.expects for reader in READERS)
        raise InputError(f"{path}: this folder is not {', '.join(others)} or {last}.")
    else:
        cohort = table_reader(path, options)
    folder = path.resolve() if path.is_dir() else path.resolve().parent
    # A challenge set is a folder inside the one that `simulate` wrote.
    places = (folder, folder.parent) if cohort.source == CHALLENGE else (folder,)
    return replace(cohort, simulated=any((place / SIMULATED_MARK).exists() for place in places))
