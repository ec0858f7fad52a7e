"""Finding MIMIC's version, its tables, and the columns that are read from each."""

from dataclasses import dataclass

from icurisk.sources.source import MIMIC_III, MIMIC_IV, Source
from icurisk.sources.warehouse import ColumnType, Table, Tables

DESCRIPTIONS = (
    "insurance",
    "ethnicity",
    "race",
    "language",
    "marital_status",
    "admission_location",
)
"""Columns of `admissions` by which results can be broken down. Each version has most of them."""

_TEXTS = (
    *("gender", "admission_type", "first_careunit", "curr_service", "icd9_code", "icd_code"),
    *("label", "value", "flag", "comments", "rateuom", "statusdescription", *DESCRIPTIONS),
)
# The columns that are read, by table. STAY is the version's name for the id of an ICU stay.
_SHARED = {
    "patients": "subject_id gender dod",
    "admissions": "hadm_id subject_id admittime dischtime deathtime admission_type "
    "hospital_expire_flag",
    "icustays": "STAY subject_id hadm_id first_careunit intime outtime",
    "services": "hadm_id transfertime curr_service",
    "diagnoses_icd": "hadm_id",
    "d_labitems": "itemid label",
    "chartevents": "STAY itemid charttime value valuenum",
    "labevents": "subject_id itemid charttime value valuenum flag",
    "outputevents": "STAY itemid charttime value",
}
_INFUSIONS = "STAY itemid starttime endtime rate rateuom patientweight statusdescription"
_PROCEDURES = "STAY itemid starttime statusdescription"
_OWN = {
    MIMIC_III: {
        "patients": "dob",
        "diagnoses_icd": "icd9_code",
        "chartevents": "error",
        "outputevents": "iserror",
        "inputevents_cv": "STAY itemid charttime rate rateuom",
        "inputevents_mv": _INFUSIONS,
        "procedureevents_mv": _PROCEDURES,
    },
    MIMIC_IV: {
        "patients": "anchor_age anchor_year",
        "diagnoses_icd": "icd_code icd_version",
        "labevents": "specimen_id comments",
        "inputevents": _INFUSIONS,
        "procedureevents": _PROCEDURES,
    },
}


@dataclass(frozen=True)
class Database:
    source: Source
    stay_key: str
    tables: dict[str, Table]
    """By name in lower case. MetaVision's tables have their MIMIC-IV names."""


def open_database(found: Tables) -> Database:
    """Every table is checked for its columns, before any long read begins."""
    found.require(["icustays"], "MIMIC")
    is_iii = "icustay_id" in found.header("icustays") or "inputevents_cv" in found
    source, stay_key = (MIMIC_III, "icustay_id") if is_iii else (MIMIC_IV, "stay_id")
    needed = list(_SHARED | _OWN[source])
    found.require(needed, "MIMIC")
    tables = {}
    for name in needed:
        listed = f"{_SHARED.get(name, '')} {_OWN[source].get(name, '')}"
        columns = listed.replace("STAY", stay_key).split()
        if name == "admissions":
            columns += [column for column in found.header(name) if column in DESCRIPTIONS]
        types = {column: _column_type(name, column) for column in columns}
        tables[name.removesuffix("_mv")] = found.table(name, types)
    return Database(source, stay_key, tables)


def _column_type(table: str, column: str) -> ColumnType:
    if column in _TEXTS and table != "outputevents":
        return "text"
    if column.endswith("time") or column in ("dob", "dod"):
        return "time"
    return "id" if column.endswith("id") else "number"
