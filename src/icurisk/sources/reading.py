"""From whatever the user gives as DATA to a `Cohort`, by recognising its layout."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from icurisk.errors import InputError, UsageError
from icurisk.sources.cohort import Cohort, join_cohorts
from icurisk.spec import Spec

Data = Any
"""A path, a Polars or pandas frame, a dict of `stays` and `events`, a `Cohort`, or a list."""

SIMULATED_MARK = "SIMULATED.txt"
"""`simulate` leaves this file in its folder, so that every later report can say so."""


def read_cohort(data: Data, spec: Spec, until_hours: float | None = None) -> Cohort:
    """Read and join the sources. A reader may leave out events later than `until_hours`."""
    sources = _listed(data)
    if not sources:
        raise UsageError("No data was given.")
    cohorts = [_read_one(source, spec, until_hours) for source in sources]
    if len(cohorts) > 1 and all(cohort.layout == "table" for cohort in cohorts):
        from icurisk.sources.table.joining import join_tables

        return join_tables(cohorts, spec)
    return join_cohorts(cohorts)


def is_database(data: Data) -> bool:
    """Whether the data is several tables, which say themselves what their columns and units are."""
    return any(
        isinstance(source, dict)
        or (isinstance(source, str | os.PathLike) and Path(source).is_dir())
        for source in _listed(data)
    )


def _listed(data: Data) -> list[Data]:
    return list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]


def _read_one(source: Data, spec: Spec, until_hours: float | None) -> Cohort:
    from icurisk.sources.table import read_table

    if isinstance(source, Cohort):
        return source
    if isinstance(source, dict):
        from icurisk.sources.export import read_export

        return read_export(source, spec, until_hours)
    if not isinstance(source, str | os.PathLike):
        return read_table(source, spec)
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    cohort = _read_path(path, spec, until_hours)
    folder = path.resolve() if path.is_dir() else path.resolve().parent
    beside_set = [folder.parent] if cohort.layout == "physionet2012" else []
    marked = any((place / SIMULATED_MARK).exists() for place in (folder, *beside_set))
    return replace(cohort, simulated=marked)


def _read_path(path: Path, spec: Spec, until_hours: float | None) -> Cohort:
    from icurisk.sources.challenge import is_challenge, read_challenge
    from icurisk.sources.table import read_table

    if is_challenge(path):
        return read_challenge(path)
    if not path.is_dir():
        return read_table(path, spec)

    from icurisk.sources.export import is_export, read_export
    from icurisk.sources.mimic import is_mimic, read_mimic

    if is_mimic(path):
        return read_mimic(path, spec, until_hours)
    if is_export(path):
        return read_export(path, spec, until_hours)
    raise InputError(
        f"{path}: this folder is not a challenge set (record files), MIMIC (an icustays table) "
        "or an export (`stays` and `events` tables)."
    )
