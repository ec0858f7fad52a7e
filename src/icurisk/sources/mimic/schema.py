"""The columns that are read from each table. The two versions differ only here and in ages."""

from icurisk.sources.mimic.csv_blocks import ColumnType, Table, header_of
from icurisk.sources.mimic.database import Database

DESCRIPTIONS = (
    "insurance",
    "ethnicity",
    "race",
    "language",
    "marital_status",
    "admission_location",
)
"""Columns of `admissions` by which results can be broken down. Each version has most of them."""

# Compiling the prefilter takes a second, which smaller chart files would not win back.
PREFILTER_MIN_BYTES = 2**27

_TEXTS = (
    *("gender", "admission_type", "first_careunit", "curr_service", "icd9_code", "icd_code"),
    *("label", "value", "flag", "comments", "rateuom", "statusdescription", *DESCRIPTIONS),
)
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
    "inputevents": "STAY itemid starttime endtime rate rateuom patientweight statusdescription",
    "inputevents_cv": "STAY itemid charttime rate rateuom",
    "procedureevents": "STAY itemid starttime statusdescription",
}
_OWN = {
    "mimic-iii": {
        "patients": "dob",
        "diagnoses_icd": "icd9_code",
        "chartevents": "error",
        "outputevents": "iserror",
    },
    "mimic-iv": {
        "patients": "anchor_age anchor_year",
        "diagnoses_icd": "icd_code icd_version",
        "labevents": "specimen_id comments",
    },
}


def tables_of(database: Database) -> dict[str, Table]:
    """Every table, checked for its columns before any long read begins."""
    tables = {}
    prefilter = database.files["chartevents"].stat().st_size >= PREFILTER_MIN_BYTES
    for table, path in database.files.items():
        listed = f"{_SHARED[table]} {_OWN[database.source.layout].get(table, '')}"
        names = listed.replace("STAY", database.stay_key).split()
        if table == "admissions":
            names += [name for name in header_of(path) if name in DESCRIPTIONS]
        tables[table] = Table(path, {name: _kind(table, name) for name in names}, prefilter)
        tables[table].check()
    return tables


def _kind(table: str, column: str) -> ColumnType:
    if column in _TEXTS and table != "outputevents":
        return "text"
    if column.endswith("time") or column in ("dob", "dod"):
        return "time"
    return "id" if column.endswith("id") else "number"
