"""One pass over each of MIMIC's tables, to a `Cohort`."""

import polars as pl

from icurisk.progress import progress
from icurisk.sources.cohort import Cohort, make_stays
from icurisk.sources.mimic.charted import read_charted
from icurisk.sources.mimic.database import Database
from icurisk.sources.mimic.fluids import read_doses, read_outputs
from icurisk.sources.mimic.labs import read_labs
from icurisk.sources.mimic.schema import DESCRIPTIONS, tables_of
from icurisk.sources.mimic.stays import read_diagnoses, read_keyed, read_stays
from icurisk.sources.mimic.timeline import Timeline


def extract(database: Database, name: str, until_hours: float) -> Cohort:
    tables = tables_of(database)
    admissions = read_keyed(tables["admissions"], "hadm_id")
    stays = read_stays(database, tables, admissions)
    diagnoses = read_diagnoses(tables["diagnoses_icd"], stays, admissions)
    size = sum(path.stat().st_size for table, path in database.files.items() if "events" in table)
    with progress(f"Reading {name}", size) as advance:
        timeline = Timeline(stays, database.stay_key, until_hours, advance)
        labs = read_labs(timeline, tables["labevents"], tables["d_labitems"])
        outputs = read_outputs(timeline, tables["outputevents"])
        charted = read_charted(timeline, tables["chartevents"], tables["procedureevents"])
        doses = read_doses(timeline, tables, charted)
    return Cohort(
        name=name,
        source=database.source,
        stays=make_stays(stays),
        events=pl.concat([charted, labs, outputs, doses]),
        diagnoses=diagnoses,
        columns=stays.select(column for column in DESCRIPTIONS if column in stays),
        unread=dict(sorted(timeline.unread.items())),
    )
