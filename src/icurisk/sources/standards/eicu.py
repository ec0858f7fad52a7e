"""The eICU Collaborative Research Database 2.0, and its demo."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import polars as pl

from icurisk.clinical.dictionary import dictionary, load_data_file
from icurisk.errors import InputError
from icurisk.mapping import VariableMapping
from icurisk.sources.cohort import Cohort, Meaning
from icurisk.sources.source import EICU
from icurisk.sources.standards.episodes import cohort_of, lowered, read_columns
from icurisk.sources.standards.feeds import Readings, open_readings, with_feeds
from icurisk.sources.standards.mapping import Feed
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.columns import read_levels
from icurisk.sources.warehouse import ColumnType, Tables
from icurisk.spec import ReadingOptions

_KEY = "patientunitstayid"
_MISSING = -1
_BLOOD_CANCER = "apachepredvar.lymphoma or leukemia"
_PATIENT: dict[str, ColumnType] = {
    **dict.fromkeys((_KEY, "patienthealthsystemstayid", "hospitalid"), "id"),
    **dict.fromkeys(("uniquepid", "age", "gender", "unittype", "unitstaytype"), "text"),
    **dict.fromkeys(("hospitaldischargestatus", "unitdischargestatus"), "text"),
    **dict.fromkeys(("unitvisitnumber", "hospitaladmitoffset"), "number"),
    **dict.fromkeys(("unitdischargeoffset", "hospitaldischargeoffset"), "number"),
}
# Nothing that is filled in at discharge.
_DESCRIPTIONS = ("ethnicity", "wardid", "unitadmitsource", "hospitaladmitsource")
_HOSPITALS = ("region", "teachingstatus", "numbedscategory")


@dataclass(frozen=True)
class EicuMapping:
    hidden_age: int
    step_down: str
    icu_types: dict[str, str]
    results: dict[str, tuple[str, str]]
    first_day: dict[str, dict[str, VariableMapping]]
    described: dict[str, dict[str, VariableMapping]]
    feeds: tuple[Feed, ...]


@cache
def _mapping() -> EicuMapping:
    return load_data_file(__package__, "eicu.toml", EicuMapping)


def is_eicu(tables: Tables) -> bool:
    return "patient" in tables and _KEY in tables.header("patient")


def eicu_readings(tables: Tables, options: ReadingOptions) -> list[Readings]:
    return open_readings(tables, _mapping().feeds, options)


def read_eicu(tables: Tables, options: ReadingOptions, until_hours: float | None = None) -> Cohort:
    """Only `patient` is required, since few studies need every table."""
    described: dict[str, ColumnType] = dict.fromkeys(_DESCRIPTIONS, "text")
    patient = read_columns(tables, "patient", _PATIENT, described, unique=_KEY)
    if patient.is_empty():
        raise InputError(f"{tables.place('patient')}: holds no stays.")
    unread = Counter[str]()
    stays = tables.asked(_stays(patient, _admission_types(tables, patient), unread))
    offered = [*_DESCRIPTIONS, "unittype", "unitstaytype"]
    columns = stays.select(pl.col(offered).replace("", None))
    columns = pl.DataFrame([*columns, *_hospitals(tables, stays), *_results(tables, stays)])
    clinical, meanings = _apache_values(tables, stays)
    readings = eicu_readings(tables, options)
    cohort = cohort_of(tables, EICU, stays, columns, options, unread)
    links = stays.with_row_index("stay").select("stay", key=_KEY)
    cohort = replace(cohort, clinical=clinical, meanings=meanings)
    return with_feeds(cohort, readings, links, options, until_hours)


def _stays(patient: pl.DataFrame, types: pl.Series, unread: Counter[str]) -> pl.DataFrame:
    """In order within each hospital admission. Admissions themselves cannot be put in order."""
    mapping, admission = _mapping(), "patienthealthsystemstayid"
    age = pl.col("age").str.strip_chars()
    step_down = (lowered("unitstaytype") == mapping.step_down).fill_null(False)
    outcomes = {"expired": True, "alive": False}
    died = lowered("hospitaldischargestatus").replace_strict(outcomes, default=None)
    died_in_unit = lowered("unitdischargestatus") == "expired"
    unread["unit deaths that the hospital outcome contradicts"] += patient.select(
        (died_in_unit & ~died).sum()
    ).item()
    left_unit, left = (
        pl.lit(pl.Series(patient[column].to_numpy() / 60, nan_to_null=True))
        for column in ("unitdischargeoffset", "hospitaldischargeoffset")
    )
    death = pl.when(died).then(pl.when(died_in_unit).then(left_unit).otherwise(left))
    stays = patient.with_columns(
        stay_id=_KEY,
        patient_id=pl.col("uniquepid").replace("", None),
        admission_id=admission,
        site="hospitalid",
        age=pl.when(age.str.starts_with(">"))
        .then(mapping.hidden_age)
        .otherwise(age.cast(pl.Float64, strict=False)),
        sex=pl.when(lowered("gender").is_in(["female", "male"])).then(lowered("gender")),
        icu_type=pl.col("unittype").replace(mapping.icu_types),
        admission_type=types,
        hours_before_icu=(-pl.col("hospitaladmitoffset") / 60).clip(lower_bound=0),
        step_down=step_down,
        hours_observed=left_unit.clip(lower_bound=0),
        died=died,
        death_hours=death,
        hospital_days=left / 24,
        survival_days=(death / 24).clip(lower_bound=0),
    ).sort(admission, "unitvisitnumber", -pl.col("hospitaladmitoffset"), _KEY)
    # The visit's number also counts stays that this copy of the table lacks.
    earlier_step_downs = (pl.col("step_down").cum_sum() - pl.col("step_down")).over(admission)
    earlier = (pl.col("unitvisitnumber") - 1 - earlier_step_downs).clip(lower_bound=0)
    return stays.with_columns(earlier_stays=earlier)


def _beside(stays: pl.DataFrame, rows: pl.DataFrame, key: str = _KEY) -> pl.DataFrame:
    """The rows in the order of the stays, without their key."""
    return stays.select(key).join(rows, on=key, how="left", maintain_order="left").drop(key)


def _admission_types(tables: Tables, patient: pl.DataFrame) -> pl.Series:
    if "apachepredvar" not in tables:
        return pl.Series(dtype=pl.String).clear(patient.height)
    rows = read_columns(
        tables, "apachepredvar", {_KEY: "id", "electivesurgery": "number"}, None, _KEY
    )
    elective = pl.col("electivesurgery")
    surgery = elective.replace_strict(
        {1: "scheduled surgical", 0: "unscheduled surgical"}, default=None
    )
    kind = pl.when(elective.is_null()).then(pl.lit("medical")).otherwise(surgery)
    return _beside(patient, rows.select(_KEY, kind=kind)).to_series()


def _hospitals(tables: Tables, stays: pl.DataFrame) -> pl.DataFrame:
    if "hospital" not in tables:
        return pl.DataFrame()
    described: dict[str, ColumnType] = dict.fromkeys(_HOSPITALS, "text")
    rows = read_columns(tables, "hospital", {"hospitalid": "id"}, described, "hospitalid")
    return _beside(stays, rows, "hospitalid")


def _results(tables: Tables, stays: pl.DataFrame) -> list[pl.Series]:
    """APACHE's stored scores and risks."""
    if "apachepatientresult" not in tables:
        return []
    results = _mapping().results
    numbers: dict[str, ColumnType] = {column: "number" for _, column in results.values()}
    rows = read_columns(
        tables, "apachepatientresult", {_KEY: "id", "apacheversion": "text", **numbers}
    )
    rows = rows.unique([_KEY, "apacheversion"], keep="last")
    return [
        _beside(stays, rows.filter(apacheversion=version))[column]
        .replace(_MISSING, None)
        .alias(name)
        for name, (version, column) in results.items()
    ]


def _apache_values(tables: Tables, stays: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Meaning]]:
    clinical, meanings = {}, {}
    for first_day, by_table in ((True, _mapping().first_day), (False, _mapping().described)):
        for table, columns in by_table.items():
            if table not in tables:
                continue
            texts: dict[str, ColumnType] = dict.fromkeys((*columns, "amilocation"), "text")
            rows = _beside(stays, read_columns(tables, table, {_KEY: "id"}, texts, _KEY))
            rows = rows.select(pl.all().replace(str(_MISSING), None))
            for column, mapping in columns.items():
                header = f"{table}.{column}"
                clinical[header] = _apache_column(rows, column, mapping, tables.place(table))
                meanings[header] = Meaning(mapping.variable, mapping.unit, first_day=first_day)
    # SAPS II asks for one flag in place of APACHE's two.
    blood = [clinical[h] for h, m in meanings.items() if m.variable in ("Lymphoma", "Leukaemia")]
    if blood:
        clinical[_BLOOD_CANCER] = pl.DataFrame(blood).max_horizontal()
        meanings[_BLOOD_CANCER] = Meaning("HaematologicMalignancy")
    return pl.DataFrame(clinical), meanings


def _apache_column(
    rows: pl.DataFrame, column: str, mapping: VariableMapping, place: str
) -> pl.Series:
    variable, text = dictionary()[mapping.variable], rows[column]
    if column == "admitdiagnosis":  # The weight of an infarction depends on where it is.
        text = (text + ":" + rows["amilocation"]).zip_with(text == "AMI", text)
    if variable.levels:
        cells = Cells(place, column, text, pl.int_range(len(text), eager=True))
        return read_levels(cells.recoded(mapping.codes), mapping.variable)
    conversion = variable.conversion(mapping.unit or variable.unit, place)
    return conversion.applied(text.cast(pl.Float64, strict=False).replace(_MISSING, None))
