"""The Medical Event Data Standard (MEDS): one table of coded events, which holds the stays too."""

import re
from collections import Counter
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import cache, partial

import polars as pl

from icurisk.clinical.dictionary import load_data_file
from icurisk.errors import InputError, listing
from icurisk.sources.cohort import Cohort
from icurisk.sources.engine.meanings import measured_name
from icurisk.sources.mimic.stays import read_diagnoses
from icurisk.sources.source import MEDS
from icurisk.sources.standards.episodes import (
    Episodes,
    cohort_of,
    icu_type_of,
    links_by,
    users_icu_types,
)
from icurisk.sources.standards.feeds import Readings, open_readings, with_feeds
from icurisk.sources.standards.mapping import Feed, Item
from icurisk.sources.standards.meds_mimic import MimicInMeds
from icurisk.sources.warehouse import ColumnType, Tables
from icurisk.sources.warehouse.folder import parquet_batches
from icurisk.spec import ReadingOptions

_IDS = ("hadm_id", "icustay_id")
_DESCRIPTIONS = ("insurance", "language", "marital_status", "race")
_NEVER = datetime(9999, 1, 1)
# The ICU may take a patient in before the hospital's office does.
_LATE_REGISTRATION = pl.duration(hours=24)
_CODE = pl.col("code")


@dataclass(frozen=True)
class MedsMapping:
    born: str
    dead: str
    sex: str
    diagnosis: str
    expired: str
    no_destination: str
    measured: str
    ends: dict[str, str]
    mimic: dict[str, str]
    feeds: tuple[Feed, ...]


@cache
def _mapping() -> MedsMapping:
    return load_data_file(__package__, "meds.toml", MedsMapping)


def is_meds(tables: Tables) -> bool:
    return "data" in tables and {"subject_id", "time", "code"} <= set(tables.header("data"))


def holds_mimic(tables: Tables) -> bool:
    """Only MIMIC's own id columns show that the numbers in the codes are MIMIC's items."""
    return set(_IDS) <= set(tables.header("data"))


def meds_readings(tables: Tables, options: ReadingOptions) -> list[Readings]:
    if holds_mimic(tables):
        return []
    return open_readings(tables, _mapping().feeds, options, partial(_items_of, _parents(tables)))


def meds_hints(tables: Tables, options: ReadingOptions) -> list[tuple[str, str]]:
    ends = [
        (f'# {role} = "{code}"', "how these codes begin") for role, code in _mapping().ends.items()
    ]
    return [ends[0], ("\n[stays]", ""), *ends[1:]]


def read_meds(tables: Tables, options: ReadingOptions, until_hours: float | None = None) -> Cohort:
    batches = tables.table("data", {"code": "text"}).batches()
    codes = pl.concat(batch["code"].unique() for batch in batches).unique().drop_nulls()
    stated = asdict(options.stays) | {"date": options.date}
    ends = {
        role: f"^{pl.escape_regex(stated[role] or usual)}(?://|$)"
        for role, usual in _mapping().ends.items()
    }
    rows = _marker_rows(tables, codes, *ends.values())
    marked = {role: rows.filter(_matches(pattern)) for role, pattern in ends.items()}
    if marked["date"].is_empty():
        starts = codes.str.extract(r"^([^/]+)").value_counts(sort=True)["code"].drop_nulls()
        raise InputError(
            f"{tables.place('data')}: no code starts an ICU stay. Say how those codes begin in the "
            'mapping, as date = "ICU_ADMISSION" and, under [stays], discharged = "ICU_DISCHARGE". '
            f"Codes here begin with {listing(starts, 12)}."
        )
    admissions = _admissions(marked["hospital_admitted"], marked["hospital_discharged"], options)
    transfers = _transfers(marked["date"], marked["discharged"], admissions, options)
    admissions = _with_patients(admissions, transfers, rows)
    unread, mimic = Counter[str](), holds_mimic(tables)
    zone = None if mimic else tables.zone_of("data", options.time_zone)
    episodes = Episodes(transfers, admissions, tables.place("data"), zone, are_stays=mimic)
    stays = tables.asked(episodes.stays(unread))
    source = replace(MEDS, fixed=MEDS.fixed | {"variables"}) if mimic else MEDS
    cohort = cohort_of(tables, source, stays, stays.select(_DESCRIPTIONS), options, unread, zone)
    cohort = replace(cohort, diagnoses=_diagnoses(rows, stays, admissions))
    if mimic:
        items = MimicInMeds(tables, codes, _mapping().mimic)
        return items.with_events(cohort, stays, options, until_hours)
    links = links_by(stays, "subject_id")
    return with_feeds(cohort, meds_readings(tables, options), links, options, until_hours)


def _matches(pattern: str) -> pl.Expr:
    return _CODE.str.contains(f"(?i){pattern}")


def _marker_rows(tables: Tables, codes: pl.Series, *ends: str) -> pl.DataFrame:
    """The rows that describe patients, admissions and stays."""
    mapping, header = _mapping(), tables.header("data")
    patterns = (*ends, mapping.born, mapping.dead, mapping.sex, mapping.diagnosis)
    wanted = codes.filter(codes.str.contains("(?i)" + "|".join(patterns)))
    columns: dict[str, ColumnType] = {"subject_id": "id", "time": "time", "code": "text"}
    columns |= {name: "text" for name in (*_IDS, *_DESCRIPTIONS) if name in header}
    rows = pl.concat(tables.table("data", columns).batches(keep={"code": wanted}))
    absent = (name for name in (*_IDS, *_DESCRIPTIONS) if name not in header)
    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    return rows.unique().sort("time", "code", *_IDS)


def _spans(starts: pl.DataFrame, ends: pl.DataFrame, own_id: str) -> pl.DataFrame:
    """Each start with its `end` and `end_code`: by their id, or else the next end in time."""
    ends = ends.drop_nulls("time").select("subject_id", own_id, end="time", end_code="code")
    if not starts[own_id].has_nulls() and not ends[own_id].has_nulls():
        key = ["subject_id", own_id]
        firsts = starts.unique(key, keep="first", maintain_order=True)
        return firsts.join(ends.unique(key, keep="last"), on=key, how="left", maintain_order="left")
    spans = starts.unique(["subject_id", "time"], keep="first", maintain_order=True).join_asof(
        ends.drop(own_id),
        left_on="time",
        right_on="end",
        by="subject_id",
        strategy="forward",
        allow_exact_matches=False,
        check_sortedness=False,
    )
    own = (pl.col("end") <= pl.col("time").shift(-1).over("subject_id")).fill_null(True)
    return spans.with_columns(pl.when(own).then(pl.col("end", "end_code")))


def _admissions(starts: pl.DataFrame, ends: pl.DataFrame, options: ReadingOptions) -> pl.DataFrame:
    mapping, code = _mapping(), pl.col("end_code")
    pattern = f"^{pl.escape_regex(options.died)}(?://|$)" if options.died else mapping.expired
    expired = code.str.contains(f"(?i){pattern}")
    number = pl.int_range(1, pl.len() + 1).over("subject_id")
    return _spans(starts, ends, "hadm_id").select(
        "subject_id",
        *_DESCRIPTIONS,
        hadm_id=pl.coalesce("hadm_id", pl.format("{}-{}", "subject_id", number)),
        admittime="time",
        dischtime="end",
        expired=pl.when(expired | ~code.str.contains(mapping.no_destination)).then(expired),
    )


def _transfers(
    starts: pl.DataFrame, ends: pl.DataFrame, admissions: pl.DataFrame, options: ReadingOptions
) -> pl.DataFrame:
    """One that lies in no admission is put under its patient's id."""
    next_end = pl.col("admittime").shift(-1).over("subject_id").fill_null(_NEVER)
    around = admissions.select(
        "subject_id", "admittime", around="hadm_id", until=pl.coalesce("dischtime", next_end)
    )
    spans = _spans(starts, ends, "icustay_id").join_asof(
        around.sort("until"),
        left_on="time",
        right_on="until",
        by="subject_id",
        strategy="forward",
        check_sortedness=False,
    )
    begun = pl.col("admittime") <= pl.col("time") + _LATE_REGISTRATION
    unit = _CODE.str.extract(r"^[^/]+//(.+?)(?://|$)")
    own = unit.str.to_lowercase().replace_strict(
        users_icu_types(options), default=None, return_dtype=pl.String
    )
    return spans.select(
        patient="subject_id",
        stay_id="icustay_id",
        hadm_id=pl.coalesce(
            "hadm_id", pl.when(begun).then("around"), pl.col("subject_id").cast(pl.String)
        ),
        intime="time",
        outtime="end",
        site=pl.coalesce(unit.str.extract(r"\((.+)\)$"), unit),
        icu_type=pl.coalesce(own, icu_type_of(unit)),
    )


def _with_patients(
    admissions: pl.DataFrame, transfers: pl.DataFrame, rows: pl.DataFrame
) -> pl.DataFrame:
    mapping = _mapping()
    sex = _CODE.str.extract(f"(?i){mapping.sex}").str.to_lowercase()
    patients = rows.group_by("subject_id").agg(
        born=pl.col("time").filter(_matches(mapping.born)).min(),
        deathtime=pl.col("time").filter(_matches(mapping.dead)).min(),
        sex=sex.replace({"f": "female", "m": "male"}).drop_nulls().first(),
    )
    unknown = transfers.select("hadm_id", subject_id="patient").unique()
    unknown = unknown.join(admissions, on="hadm_id", how="anti")
    every = pl.concat([admissions, unknown], how="diagonal").join(patients, on="subject_id")
    # Without its admission, nothing tells whether a death was in hospital.
    return every.with_columns(
        deathtime=pl.when(pl.col("admittime").is_not_null()).then("deathtime")
    )


def _diagnoses(
    rows: pl.DataFrame, stays: pl.DataFrame, admissions: pl.DataFrame
) -> pl.DataFrame | None:
    pattern = _mapping().diagnosis
    codes = rows.select(
        "hadm_id",
        icd_version=_CODE.str.extract(pattern, 1).cast(pl.Int64),
        icd_code=_CODE.str.extract(pattern, 2).str.replace(".", "", literal=True),
    ).drop_nulls()
    return read_diagnoses(codes, stays.with_row_index("stay"), admissions) if codes.height else None


def _parents(tables: Tables) -> dict[str, str]:
    """The variable of each code that the metadata ties to one LOINC code of the dictionary."""
    if "codes" not in tables or "parent_codes" not in tables.header("codes"):
        return {}
    found: dict[str, str] = {}
    for file in tables.files_of("codes"):
        for batch in parquet_batches(file, pl.col("code", "parent_codes")):
            for code, parents in batch.drop_nulls().iter_rows():
                names = {measured_name(parent) for parent in parents if parent} - {None}
                found |= {code: str(*names)} if len(names) == 1 else {}
    return found


def _items_of(parents: dict[str, str], feed: Feed, code: str) -> tuple[Item, ...]:
    parts = re.match(_mapping().measured, code, re.IGNORECASE)
    name, unit = parts.groups() if parts else (code, None)
    if (variable := measured_name(name) or parents.get(code)) is None:
        return ()
    if variable == "FiO2":
        return (Item(variable, units=("fraction", "%")),)
    return (Item(variable, None if unit == "UNK" else unit),)
