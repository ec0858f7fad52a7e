"""The Common Longitudinal ICU data Format (CLIF), version 2.1."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from icurisk.clinical.dictionary import load_data_file
from icurisk.errors import InputError
from icurisk.sources.cohort import Cohort
from icurisk.sources.mimic.stays import read_diagnoses
from icurisk.sources.source import CLIF
from icurisk.sources.standards.episodes import (
    Episodes,
    cohort_of,
    links_by,
    lowered,
    read_columns,
    users_icu_types,
)
from icurisk.sources.standards.feeds import Readings, open_readings, with_feeds
from icurisk.sources.standards.mapping import Feed
from icurisk.sources.warehouse import ColumnType, Tables
from icurisk.spec import ReadingOptions

_ADMISSION = "hospitalization_id"
_DESCRIPTIONS = ("race_category", "ethnicity_category", "language_category")
_UNIT_DESCRIPTIONS = ("hospital_id", "location_name", "location_type")
_USUAL_ZONE = "UTC"  # The format prescribes it.
_NO_DESTINATION = ("missing", "")


@dataclass(frozen=True)
class ClifMapping:
    icu_types: dict[str, str]
    feeds: tuple[Feed, ...]


@cache
def _mapping() -> ClifMapping:
    return load_data_file(__package__, "clif.toml", ClifMapping)


def is_clif(tables: Tables) -> bool:
    return "clif_adt" in tables or "clif_hospitalization" in tables


def clif_readings(tables: Tables, options: ReadingOptions) -> list[Readings]:
    return open_readings(tables, _mapping().feeds, options)


def read_clif(tables: Tables, options: ReadingOptions, until_hours: float | None = None) -> Cohort:
    tables.require(("clif_patient", "clif_hospitalization", "clif_adt", "clif_vitals"), "CLIF")
    readings, unread = clif_readings(tables, options), Counter[str]()
    admissions = _admissions(tables)
    transfers = _transfers(tables, options)
    zone = tables.zone_of("clif_adt", options.time_zone or _USUAL_ZONE)
    episodes = Episodes(transfers, admissions, tables.place("clif_adt"), zone)
    stays = tables.asked(episodes.stays(unread))
    diagnoses = _diagnoses(tables, stays, admissions)
    offered = stays.select(*_DESCRIPTIONS, *_UNIT_DESCRIPTIONS)
    cohort = replace(
        cohort_of(tables, CLIF, stays, offered, options, unread, zone), diagnoses=diagnoses
    )
    # A stay also has the lab results of its patient's earlier admissions.
    keys = admissions.select("hadm_id", key="subject_id")
    links = links_by(stays, "subject_id").join(keys, on="key").with_columns(key="hadm_id")
    return with_feeds(cohort, readings, links.drop("hadm_id"), options, until_hours, _USUAL_ZONE)


def _transfers(tables: Tables, options: ReadingOptions) -> pl.DataFrame:
    needed: dict[str, ColumnType] = {_ADMISSION: "text", "location_category": "text"}
    needed |= {"in_dttm": "time", "out_dttm": "time"}
    rows = read_columns(tables, "clif_adt", needed, dict.fromkeys(_UNIT_DESCRIPTIONS, "text"))
    # A transfer whose end was left out ended when the next began.
    following = pl.col("in_dttm").shift(-1).over(_ADMISSION, order_by="in_dttm")
    rows = rows.with_columns(outtime=pl.coalesce("out_dttm", following))
    rows = rows.filter(lowered("location_category") == "icu")
    if rows.is_empty():
        raise InputError(f"{tables.place('clif_adt')}: no row has the location_category icu.")
    return rows.select(
        *_UNIT_DESCRIPTIONS,
        "outtime",
        stay_id=None,
        hadm_id=_ADMISSION,
        intime="in_dttm",
        site="hospital_id",
        icu_type=lowered("location_type").replace(_mapping().icu_types | users_icu_types(options)),
    )


def _admissions(tables: Tables) -> pl.DataFrame:
    needed: dict[str, ColumnType] = dict.fromkeys(
        ("patient_id", _ADMISSION, "discharge_category"), "text"
    )
    needed |= {"admission_dttm": "time", "discharge_dttm": "time", "age_at_admission": "number"}
    admissions = read_columns(tables, "clif_hospitalization", needed, unique=_ADMISSION)
    optional: dict[str, ColumnType] = {"death_dttm": "time", **dict.fromkeys(_DESCRIPTIONS, "text")}
    identity: dict[str, ColumnType] = {"patient_id": "text", "sex_category": "text"}
    patients = read_columns(tables, "clif_patient", identity, optional, "patient_id")
    destination, sex = lowered("discharge_category").str.replace("_", " "), lowered("sex_category")
    still_there = destination.eq_missing("still admitted")
    return admissions.join(patients, on="patient_id", how="left").select(
        *_DESCRIPTIONS,
        hadm_id=_ADMISSION,
        subject_id="patient_id",
        admittime="admission_dttm",
        dischtime=pl.when(~still_there).then("discharge_dttm"),
        expired=pl.when(~destination.is_in(_NO_DESTINATION)).then(destination == "expired"),
        deathtime="death_dttm",
        age="age_at_admission",
        sex=pl.when(sex.is_in(["female", "male"])).then(sex),
    )


def _diagnoses(
    tables: Tables, stays: pl.DataFrame, admissions: pl.DataFrame
) -> pl.DataFrame | None:
    if "clif_hospital_diagnosis" not in tables:
        return None
    columns = (_ADMISSION, "diagnosis_code", "diagnosis_code_format")
    codes = read_columns(tables, "clif_hospital_diagnosis", dict.fromkeys(columns, "text")).select(
        hadm_id=_ADMISSION,
        icd_code=pl.col("diagnosis_code").str.to_uppercase().str.replace(".", "", literal=True),
        icd_version=pl.col("diagnosis_code_format").str.extract(r"(9|10)").cast(pl.Int64),
    )
    return read_diagnoses(codes, stays.with_row_index("stay"), admissions)
