"""MIMIC-III 1.4 and MIMIC-IV 2.2 and 3.1, straight from their CSV files, plain or gzipped."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from icurisk.progress import progress
from icurisk.sources.cohort import Cohort, make_stays
from icurisk.sources.event_rules import within_stays
from icurisk.sources.mimic.cache import cached
from icurisk.sources.mimic.charted import read_charted
from icurisk.sources.mimic.database import DESCRIPTIONS, Database, open_database, table_files
from icurisk.sources.mimic.fluids import read_doses, read_outputs
from icurisk.sources.mimic.labs import read_labs
from icurisk.sources.mimic.stays import read_diagnoses, read_keyed, read_stays
from icurisk.sources.mimic.timeline import Timeline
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
    return replace(cohort, columns=columns, files=database.files)


def extract(database: Database, name: str, until_hours: float) -> Cohort:
    """One pass over each table."""
    tables = database.tables
    admissions = read_keyed(tables["admissions"], "hadm_id")
    stays = read_stays(database, admissions)
    diagnoses = read_diagnoses(tables["diagnoses_icd"], stays, admissions)
    size = sum(table.path.stat().st_size for key, table in tables.items() if "events" in key)
    with progress(f"Reading {name}", size) as advance:
        timeline = Timeline(stays, database.stay_key, until_hours, advance)
        labs = read_labs(timeline, tables["labevents"], tables["d_labitems"])
        outputs = read_outputs(timeline, tables["outputevents"])
        charted = read_charted(timeline, tables["chartevents"], tables["procedureevents"])
        doses = read_doses(timeline, tables, charted)
    described = make_stays(stays)
    events = within_stays(pl.concat([charted, labs, outputs, doses]), described, timeline.unread)
    return Cohort(
        name=name,
        source=database.source,
        stays=described,
        events=events,
        diagnoses=diagnoses,
        columns=stays.select(column for column in DESCRIPTIONS if column in stays),
        unread=dict(sorted(timeline.unread.items())),
    )
