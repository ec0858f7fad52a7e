"""Finding a MIMIC folder's version, its tables, and the columns that are read from each."""

from dataclasses import dataclass
from pathlib import Path

from icurisk.errors import InputError, listing
from icurisk.sources.mimic.csv_blocks import ColumnType, Table, header_of
from icurisk.sources.source import MIMIC_III, MIMIC_IV, Source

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

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(table.path for table in self.tables.values())


def table_files(folder: Path) -> dict[str, Path]:
    """The CSV files in the folder and in its `hosp` and `icu`. Plain ones go before gzipped."""
    modules = [c for c in folder.iterdir() if c.name.lower() in ("hosp", "icu") and c.is_dir()]
    found = [file for place in (folder, *modules) for file in place.iterdir() if file.is_file()]
    return {
        file.name.lower().removesuffix(suffix): file
        for suffix in (".csv.gz", ".csv")
        for file in sorted(found)
        if file.name.lower().endswith(suffix)
    }


def open_database(folder: Path) -> Database:
    """Every table is checked for its columns, before any long read begins."""
    found = table_files(folder)
    _require(folder, found, ["icustays"])
    is_iii = "icustay_id" in header_of(found["icustays"]) or "inputevents_cv" in found
    source, stay_key = (MIMIC_III, "icustay_id") if is_iii else (MIMIC_IV, "stay_id")
    needed = list(_SHARED | _OWN[source])
    _require(folder, found, needed)
    prefilter = found["chartevents"].stat().st_size >= PREFILTER_MIN_BYTES
    tables = {}
    for name in needed:
        listed = f"{_SHARED.get(name, '')} {_OWN[source].get(name, '')}"
        columns = listed.replace("STAY", stay_key).split()
        if name == "admissions":
            columns += [column for column in header_of(found[name]) if column in DESCRIPTIONS]
        types = {column: _column_type(name, column) for column in columns}
        tables[name.removesuffix("_mv")] = Table(found[name], types, prefilter)
    return Database(source, stay_key, tables)


def _column_type(table: str, column: str) -> ColumnType:
    if column in _TEXTS and table != "outputevents":
        return "text"
    if column.endswith("time") or column in ("dob", "dod"):
        return "time"
    return "id" if column.endswith("id") else "number"


def _require(folder: Path, found: dict[str, Path], tables: list[str]) -> None:
    upper = any(file.name[0].isupper() for file in found.values())
    missing = [name.upper() if upper else name for name in tables if name not in found]
    if missing:
        raise InputError(
            f"{folder}: lacks the MIMIC table{'s' * (len(missing) > 1)} {listing(missing, 12)}. "
            "Give the folder as PhysioNet serves it, with each table as .csv or .csv.gz."
        )
