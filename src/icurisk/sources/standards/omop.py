"""The OMOP Common Data Model, versions 5.3 and 5.4."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import polars as pl

from icurisk.clinical.dictionary import load_data_file
from icurisk.errors import InputError, listing
from icurisk.sources.cohort import Cohort
from icurisk.sources.drafting.draft import quoted
from icurisk.sources.source import OMOP
from icurisk.sources.standards.episodes import (
    Episodes,
    cohort_of,
    icu_type_of,
    links_by,
    read_columns,
    users_icu_types,
)
from icurisk.sources.standards.feeds import Readings, open_readings, with_feeds
from icurisk.sources.standards.mapping import Feed
from icurisk.sources.warehouse import ColumnType, Tables
from icurisk.spec import ReadingOptions

_VISIT, _CONCEPT = "visit_occurrence_id", "visit_detail_concept_id"
_DISCHARGED_TO = ("discharged_to_concept_id", "discharge_to_concept_id")  # 5.4, then 5.3.
_MOST_UNITS = 200
_DESCRIPTIONS = ("race_source_value", "ethnicity_source_value")


@dataclass(frozen=True)
class OmopMapping:
    died: int
    still_patient: int
    sexes: dict[int, str]
    icu_types: dict[str, str]
    feeds: tuple[Feed, ...]


@cache
def _mapping() -> OmopMapping:
    return load_data_file(__package__, "omop.toml", OmopMapping)


def is_omop(tables: Tables) -> bool:
    return "visit_occurrence" in tables or "visit_detail" in tables


def omop_readings(tables: Tables, options: ReadingOptions) -> list[Readings]:
    return open_readings(tables, _mapping().feeds, options)


def read_omop(tables: Tables, options: ReadingOptions, until_hours: float | None = None) -> Cohort:
    tables.require(("person", "visit_occurrence", "visit_detail", "measurement"), "OMOP")
    readings, unread = omop_readings(tables, options), Counter[str]()
    transfers = _transfers(tables, options)
    zone = tables.zone_of("visit_detail", options.time_zone)
    episodes = Episodes(transfers, _visits(tables), tables.place("visit_detail"), zone)
    stays = tables.asked(episodes.stays(unread))
    cohort = cohort_of(tables, OMOP, stays, stays.select(_DESCRIPTIONS), options, unread, zone)
    return with_feeds(cohort, readings, links_by(stays, "subject_id"), options, until_hours)


def omop_hints(tables: Tables, options: ReadingOptions) -> list[tuple[str, str]]:
    """The units of visit_detail, so that the user can see which count as an ICU."""
    unit = pl.coalesce("site", _CONCEPT).alias("unit")
    units = _units(tables, options).group_by(unit).agg(pl.len(), pl.col("icu_type").min())
    units = units.drop_nulls("unit").sort("len", "unit", descending=[True, False]).head(_MOST_UNITS)
    return [("[stays.codes.icu_type]", 'the type of each ICU, or "" for any other unit')] + [
        (f"# {quoted(name)} = {quoted(icu_type or '')}", f"{count:,} rows")
        for name, count, icu_type in units.iter_rows()
    ]


def _units(tables: Tables, options: ReadingOptions) -> pl.DataFrame:
    """Each row of visit_detail, with its `site` and, for an ICU, its `icu_type`."""
    times: dict[str, ColumnType] = {f"visit_detail_{e}_datetime": "time" for e in ("start", "end")}
    rows = read_columns(
        tables,
        "visit_detail",
        {"visit_detail_id": "id", _VISIT: "id", _CONCEPT: "id", **times},
        {"care_site_id": "id", "visit_detail_type_concept_id": "id"},
    )
    rows = rows.cast({_CONCEPT: pl.String})
    sites = pl.DataFrame(schema={"care_site_id": pl.Int64, "care_site_name": pl.String})
    if "care_site" in tables:
        named: dict[str, ColumnType] = {"care_site_name": "text"}
        sites = read_columns(tables, "care_site", {"care_site_id": "id"}, named, "care_site_id")
    site = pl.coalesce("care_site_name", pl.col("care_site_id").cast(pl.String))
    usual = pl.col(_CONCEPT).replace_strict(_mapping().icu_types, default=None)
    own = users_icu_types(options)
    stated = (
        column.replace_strict(own, default=None, return_dtype=pl.String)
        for column in (site.str.strip_chars().str.to_lowercase(), pl.col(_CONCEPT))
    )
    icu_type = pl.coalesce(*stated, pl.when(usual.is_not_null()).then(icu_type_of(site, usual)))
    rows = rows.join(sites, on="care_site_id", how="left")
    return rows.with_columns(site=site, icu_type=icu_type.replace("", None))


def _transfers(tables: Tables, options: ReadingOptions) -> pl.DataFrame:
    units = _units(tables, options)
    if not units["icu_type"].count():
        seen = units[_CONCEPT].drop_nulls().value_counts(sort=True)[_CONCEPT]
        raise InputError(
            f"{tables.place('visit_detail')}: no row has a concept of intensive care, such as "
            f"32037 (it has {listing(seen) or 'none'}). Give your ICUs' concepts or sites under "
            '[stays] in the mapping, as codes.icu_type = { "Ward 7" = "medical" }.'
        )
    still_there = pl.col("visit_detail_type_concept_id").eq_missing(_mapping().still_patient)
    return units.drop_nulls("icu_type").select(
        "site",
        "icu_type",
        stay_id="visit_detail_id",
        hadm_id=_VISIT,
        intime="visit_detail_start_datetime",
        outtime=pl.when(~still_there).then("visit_detail_end_datetime"),
    )


def _visits(tables: Tables) -> pl.DataFrame:
    mapping = _mapping()
    times: dict[str, ColumnType] = {
        f"visit_{end}_{form}": "time" for end in ("start", "end") for form in ("date", "datetime")
    }
    concepts: dict[str, ColumnType] = dict.fromkeys(
        (*_DISCHARGED_TO, "visit_type_concept_id"), "id"
    )
    keys: dict[str, ColumnType] = {_VISIT: "id", "person_id": "id"}
    visits = read_columns(tables, "visit_occurrence", keys, times | concepts, _VISIT)
    destination = pl.coalesce(_DISCHARGED_TO).replace(0, None)
    # An end is required, so a visit that goes on is given the day of the extract.
    still_there = (pl.col("visit_type_concept_id") == mapping.still_patient) | (
        destination == mapping.still_patient
    )
    # A bare date stands for the whole of that day.
    left = pl.coalesce("visit_end_datetime", pl.col("visit_end_date") + pl.duration(seconds=86399))
    visits = visits.select(
        hadm_id=_VISIT,
        subject_id="person_id",
        admittime=pl.coalesce("visit_start_datetime", "visit_start_date"),
        dischtime=pl.when(~still_there.fill_null(False)).then(left),
        expired=destination == mapping.died,
    )
    return visits.join(_people(tables), on="subject_id", how="left")


def _people(tables: Tables) -> pl.DataFrame:
    needed: dict[str, ColumnType] = dict.fromkeys(
        ("person_id", "gender_concept_id", "year_of_birth"), "id"
    )
    optional: dict[str, ColumnType] = {"month_of_birth": "id", "day_of_birth": "id"}
    optional |= {"birth_datetime": "time", **dict.fromkeys(_DESCRIPTIONS, "text")}
    people = read_columns(tables, "person", needed, optional, "person_id")
    month, day = (pl.col(f"{part}_of_birth").fill_null(1) for part in ("month", "day"))
    born = pl.format("{}-{}-{}", "year_of_birth", month, day).str.to_date("%Y-%m-%d", strict=False)
    deaths = pl.DataFrame(schema={"person_id": pl.Int64, "deathtime": pl.Datetime("us")})
    if "death" in tables:
        days: dict[str, ColumnType] = {"person_id": "id", "death_date": "time"}
        deaths = read_columns(tables, "death", days, {"death_datetime": "time"})
        first = pl.coalesce("death_datetime", "death_date").min()
        deaths = deaths.group_by("person_id").agg(deathtime=first)
    return people.join(deaths, on="person_id", how="left").select(
        *_DESCRIPTIONS,
        "deathtime",
        subject_id="person_id",
        born=pl.coalesce(pl.col("birth_datetime").dt.date(), born),
        sex=pl.col("gender_concept_id").replace_strict(_mapping().sexes, default=None),
    )
