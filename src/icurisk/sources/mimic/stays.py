"""MIMIC's stays and diagnoses, from its small tables."""

import polars as pl

from icurisk.clinical.mimic_items import mimic_items
from icurisk.errors import InputError
from icurisk.sources.cohort import DIAGNOSES, conform
from icurisk.sources.elapsed import stay_times, whole_years
from icurisk.sources.mimic.database import Database
from icurisk.sources.source import MIMIC_IV
from icurisk.sources.warehouse import Table

# MIMIC-III moves the birth of anyone who is ever over 89 to 300 years before the first admission.
_IMPOSSIBLE_AGE = 200


def read_keyed(table: Table, key: str) -> pl.DataFrame:
    """A table in which `key` tells the rows apart."""
    rows = table.read()
    if rows[key].has_nulls():
        raise InputError(f"{table.place}: a row has no {key}. Correct or remove that row.")
    repeated = rows[key].filter(rows[key].is_duplicated())
    if len(repeated):
        raise InputError(f"{table.place}: {key} {repeated[0]} occurs twice. Give each row once.")
    return rows


def read_stays(database: Database, admissions: pl.DataFrame) -> pl.DataFrame:
    """A row a stay, in order of id: the columns of `STAYS` beside the source's own."""
    tables = database.tables
    stays = read_keyed(tables["icustays"], database.stay_key).rename({database.stay_key: "key"})
    patients = read_keyed(tables["patients"], "subject_id")
    if stays.is_empty():
        raise InputError(f"{tables['icustays'].place}: holds no stays.")
    for name, rows, key in (
        ("patients", patients, "subject_id"),
        ("admissions", admissions, "hadm_id"),
    ):
        orphans = stays.join(rows, on=key, how="anti")
        if orphans.height:
            raise InputError(
                f"{tables[name].place}: lacks {key} {orphans[key][0]}, which ICU stay "
                f"{orphans['key'][0]} belongs to. Give whole tables of one version."
            )
        stays = stays.join(rows.drop({"subject_id"} - {key}), on=key)
    stays = stays.join(_services(stays, tables["services"].read()), on="key", how="left")
    codes = mimic_items().stays
    # MIMIC-IV spells the unit out, with MIMIC-III's abbreviation in brackets.
    unit = pl.coalesce(pl.col("first_careunit").str.extract(r"\((.+)\)$"), "first_careunit")
    flag = pl.col("hospital_expire_flag").replace_strict({0.0: False, 1.0: True}, default=None)
    died = pl.coalesce(flag, pl.when(pl.col("deathtime").is_not_null()).then(True))
    death = pl.when(died).then(pl.coalesce("deathtime", "dischtime"))
    return (
        stays.sort("key")
        .with_row_index("stay")
        .with_columns(
            stay_id="key",
            patient_id="subject_id",
            admission_id="hadm_id",
            site=unit,
            age=_age(database),
            sex=pl.col("gender").replace_strict({"F": "female", "M": "male"}, default=None),
            icu_type=unit.replace(codes.icu_types),
            admission_type=_admission_type(),
            neonatal=unit.is_in(codes.neonatal_units),
            died=died,
            **stay_times(death, "dod"),
        )
    )


def _age(database: Database) -> pl.Expr:
    """Whole years at ICU admission."""
    admitted = pl.col("intime")
    if database.source == MIMIC_IV:
        return pl.col("anchor_age") + admitted.dt.year() - pl.col("anchor_year")
    years = whole_years(pl.col("dob"), admitted)
    return pl.when(years > _IMPOSSIBLE_AGE).then(mimic_items().stays.hidden_age).otherwise(years)


def _services(stays: pl.DataFrame, services: pl.DataFrame) -> pl.DataFrame:
    """The service that had the patient at ICU admission or, if none had yet, the first one."""
    grace = pl.duration(minutes=mimic_items().grace_minutes)
    service, known = pl.col("curr_service"), pl.col("transfertime") <= pl.col("intime") + grace
    return (
        stays.select("key", "hadm_id", "intime")
        .join(services, on="hadm_id")
        .sort("transfertime", "curr_service", nulls_last=True)
        .group_by("key")
        .agg(pl.coalesce(service.filter(known).last(), service.first()))
    )


def _admission_type() -> pl.Expr:
    codes = mimic_items().stays
    surgical = pl.col("curr_service").str.contains(codes.surgical_services)
    scheduled = pl.col("admission_type").is_in(codes.scheduled_admissions)
    return (
        pl.when(surgical & scheduled)
        .then(pl.lit("scheduled surgical"))
        .when(surgical)
        .then(pl.lit("unscheduled surgical"))
        .when(~surgical)
        .then(pl.lit("medical"))
    )


def read_diagnoses(
    codes: pl.DataFrame, stays: pl.DataFrame, admissions: pl.DataFrame
) -> pl.DataFrame:
    """The codes of each stay's own admission, and of those that had ended when it began."""
    if "icd9_code" in codes.columns:
        codes = codes.select("hadm_id", icd_code="icd9_code", icd_version=9)
    known = (
        stays.select("stay", "subject_id", own="hadm_id", began="admittime")
        .join(admissions.select("subject_id", "hadm_id", "admittime", "dischtime"), on="subject_id")
        .with_columns(current=pl.col("hadm_id") == pl.col("own"))
        # Some admissions end before they begin, so the end alone does not show which came first.
        .filter(
            pl.col("current")
            | ((pl.col("dischtime") <= pl.col("began")) & (pl.col("admittime") < pl.col("began")))
        )
        .select("stay", "hadm_id", "current")
        .join(codes.filter(pl.col("icd_version").is_between(9, 10)), on="hadm_id")
        .with_columns(code=pl.col("icd_code").str.strip_chars())
        .filter(pl.col("code") != "")
    )
    return conform(known, DIAGNOSES).unique().sort(pl.all())
