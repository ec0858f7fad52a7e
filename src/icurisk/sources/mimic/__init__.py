"""MIMIC-III 1.4 and MIMIC-IV 2.2 and 3.x, straight from their CSV files, plain or gzipped."""

from dataclasses import replace
from pathlib import Path

from icurisk.sources.cohort import Cohort
from icurisk.sources.mimic.cache import cached
from icurisk.sources.mimic.database import open_database, table_files
from icurisk.sources.mimic.extraction import extract
from icurisk.spec import ReadingOptions

# One extraction serves every window up to the usual one.
_SHORTEST_EXTRACTION_HOURS = 48.0
_WHOLE_STAY_HOURS = 24.0 * 366


def is_mimic(path: Path) -> bool:
    tables = {"icustays", "chartevents", "labevents"}
    return path.is_dir() and not tables.isdisjoint(table_files(path))


def read_mimic(path: Path, options: ReadingOptions, until_hours: float | None = None) -> Cohort:
    """Every stay, with its events up to `until_hours` at least. Later calls read the cache."""
    database = open_database(path)
    hours = max(until_hours or _WHOLE_STAY_HOURS, _SHORTEST_EXTRACTION_HOURS)
    folder = path.resolve()
    cohort = cached(folder, database, hours, options, lambda: extract(database, folder.name, hours))
    named = {options.site, *options.subgroups}
    columns = cohort.columns.select(name for name in cohort.columns.columns if name in named)
    if options.site is not None and options.site in columns:
        cohort = replace(cohort, stays=cohort.stays.with_columns(site=columns[options.site]))
    return replace(cohort, columns=columns, files=tuple(database.files.values()))
