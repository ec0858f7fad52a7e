"""ICU stays from a hospital's transfers and admissions, as OMOP, CLIF and MEDS record them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from datetime import time as clock

import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.clinical.mimic_items import mimic_items
from icurisk.errors import InputError, UsageError, suggestion, tolerate
from icurisk.sources.cohort import Cohort, make_stays
from icurisk.sources.elapsed import stay_times, whole_years
from icurisk.sources.event_rules import without
from icurisk.sources.names import folded
from icurisk.sources.source import Source
from icurisk.sources.warehouse import ColumnType, Tables
from icurisk.sources.warehouse.tables import TYPES
from icurisk.spec import ReadingOptions

# Systems that keep whole minutes may end one transfer a minute before the next begins.
_ADJACENT = pl.duration(minutes=1)
_DAY = pl.duration(hours=24)
_FEWEST_ALIKE, _ALIKE_SHARE = 3, 0.2
_ENTERED, _LEFT = pl.col("intime"), pl.col("outtime")


def read_columns(
    tables: Tables,
    name: str,
    needed: Mapping[str, ColumnType],
    optional: Mapping[str, ColumnType] | None = None,
    unique: str | None = None,
) -> pl.DataFrame:
    """A small table. An `optional` column that it lacks is null; `unique` tells its rows apart."""
    header, optional = tables.header(name), optional or {}
    held = {column: kind for column, kind in optional.items() if column in header}
    rows = tables.table(name, {**needed, **held}).read()
    rows = rows.with_columns(
        pl.lit(None, TYPES[kind]).alias(c) for c, kind in optional.items() if c not in held
    )
    if unique is not None:
        wrong = rows[unique].filter(rows[unique].is_null() | rows[unique].is_duplicated())
        if len(wrong):
            fault = (
                f"a row has no {unique}"
                if wrong[0] is None
                else f"{unique} {wrong[0]} occurs twice"
            )
            place, advice = tables.place(name), "Give each row once, with its id."
            plain = f"{place}: a {unique} is blank or repeated. {advice}"
            tolerate(InputError(f"{place}: {fault}. {advice}", without_ids=plain))
            rows = rows.drop_nulls(unique).unique(unique, keep="first", maintain_order=True)
    return rows


def lowered(column: str) -> pl.Expr:
    return pl.col(column).str.normalize("NFKC").str.strip_chars(" \t\r\n.").str.to_lowercase()


def icu_type_of(unit: pl.Expr, otherwise: pl.Expr | None = None) -> pl.Expr:
    """By an abbreviation such as MICU that is the unit's name, or ends it in brackets."""
    short = pl.coalesce(unit.str.extract(r"\((.+)\)$"), unit)
    known = short.replace_strict(mimic_items().stays.icu_types, default=None)
    return pl.coalesce(known, short if otherwise is None else otherwise)


def users_icu_types(options: ReadingOptions) -> dict[str, str]:
    return {folded(code): name for code, name in options.stays.codes.get("icu_type", {}).items()}


@dataclass(frozen=True)
class Episodes:
    """What a standard records, under common names. Null is unknown."""

    transfers: pl.DataFrame
    """To ICU beds: `hadm_id`, `intime`, `outtime`, `site`, `icu_type` and any `stay_id`."""
    admissions: pl.DataFrame
    """`hadm_id`, `subject_id`, `admittime`, `dischtime`, `expired`, and `age` or `born`; `sex`
    and `deathtime`, which may lie after discharge; and any columns for subgroups."""
    place: str
    """The table of transfers, for messages."""
    zone: str | None
    are_stays: bool = False
    """The source has merged its transfers already, and its events name them."""

    def stays(self, unread: Counter[str]) -> pl.DataFrame:
        """A row a stay: the columns of `STAYS` beside those of the two tables."""
        stays = self._usable(unread) if self.are_stays else _merged(self._usable(unread))
        stays = stays.join(_with_outcomes(self.admissions), on="hadm_id")
        death = pl.col("death")
        last = _ENTERED.max().over("hadm_id") == _ENTERED
        ongoing = _LEFT.is_null() & pl.col("dischtime").is_null() & death.is_null() & last
        age = pl.col("age") if "age" in stays.columns else whole_years(pl.col("born"), _ENTERED)
        possible = age.is_between(*variables()["Age"].plausible)
        unread["impossible ages"] += stays.select((~possible).sum()).item()
        number = _ENTERED.rank("ordinal").over("hadm_id")
        numbered = pl.format("{}-{}", "hadm_id", number)
        # A day without its time must not put a death before the stay that it ended.
        untimed = death == death.dt.truncate("1d")
        death = pl.when(untimed).then(pl.max_horizontal(death, _LEFT, _ENTERED)).otherwise(death)
        return stays.sort("subject_id", "intime", "hadm_id").with_columns(
            stay_id=pl.coalesce(pl.col("stay_id").cast(pl.String), numbered),
            patient_id="subject_id",
            admission_id="hadm_id",
            admitted_at=_ENTERED,
            age=pl.when(possible).then(age),
            ongoing=ongoing,
            **stay_times(death, "deathtime", self.zone),
        )

    def _usable(self, unread: Counter[str]) -> pl.DataFrame:
        rows, known = self.transfers, self.admissions["hadm_id"].implode()
        faults = {
            "ICU transfers without a start": _ENTERED.is_null(),
            "ICU transfers that end before they begin": _LEFT < _ENTERED,
            "ICU transfers of unknown admissions": ~pl.col("hadm_id").is_in(known).fill_null(False),
        }
        for reason, fault in faults.items():
            rows = without(rows, fault, reason, unread)
        if rows.is_empty():
            counts = ", ".join(f"{count:,} {reason}" for reason, count in (+unread).items())
            raise InputError(f"{self.place}: holds no ICU stay that can be read ({counts}).")
        times = pl.concat([rows["intime"], rows["outtime"]]).drop_nulls()
        if rows.height > 2 and (times == times.dt.truncate("1d")).all():
            raise InputError(
                f"{self.place}: gives days without their time of day, which a window of hours "
                "needs. Fill in the times of ICU admission and discharge."
            )
        return rows


def _merged(transfers: pl.DataFrame) -> pl.DataFrame:
    """Transfers that touch or overlap are one stay, which its first unit describes."""
    reached = _LEFT.cum_max().shift().over("hadm_id")
    repeated = _ENTERED.shift().over("hadm_id") == _ENTERED
    continues = ((reached + _ADJACENT >= _ENTERED) | repeated).fill_null(False)
    return (
        transfers.sort(
            "hadm_id", "intime", "outtime", pl.all().exclude("hadm_id", "intime", "outtime")
        )
        .group_by((~continues).cum_sum().alias("run"), maintain_order=True)
        .agg(
            pl.all().exclude("outtime").first(),
            outtime=pl.when(_LEFT.last().is_not_null()).then(_LEFT.max()),
        )
        .drop("run")
    )


def _with_outcomes(admissions: pl.DataFrame) -> pl.DataFrame:
    """`died` in hospital, and the time of that `death`. Tables of deaths hold later ones too."""
    stated, time, left = pl.col("expired"), pl.col("deathtime"), pl.col("dischtime")
    states_deaths = bool(admissions["expired"].any())
    records_deaths = admissions["deathtime"].count() > 0
    timed = time.is_not_null() & ~time.dt.time().is_in(_day_starts(admissions["deathtime"]))
    # Someone who is sent home may die that same day, and a bare date cannot tell the two apart.
    same_day = ~timed & (left < time + _DAY) & ~stated.fill_null(True) & states_deaths
    by_time = (time <= left).fill_null(time.is_not_null()) & ~same_day.fill_null(False)
    # Only the patient's last admission before the death can have ended in it.
    began = pl.col("admittime")
    latest = began == began.filter(began.dt.truncate("1d") <= time).max().over("subject_id")
    died = stated.fill_null(False) | (by_time & (left.is_not_null() | latest.fill_null(True)))
    survived = left.is_not_null() & (stated.is_not_null() | records_deaths)
    near = timed & (time < left + _DAY).fill_null(True)
    death = pl.when(near).then(time).otherwise(pl.coalesce(left, time))
    return admissions.with_columns(
        died=pl.when(died).then(True).when(survived).then(False), death=pl.when(died).then(death)
    )


def _day_starts(deaths: pl.Series) -> list[clock]:
    """The times of day that stand for a bare date: midnight, which a time zone may have moved."""
    counts = deaths.drop_nulls().dt.time().value_counts()
    common = pl.col("count") >= max(_FEWEST_ALIKE, _ALIKE_SHARE * deaths.count())
    return [clock(0), *counts.filter(common)[deaths.name]]


def cohort_of(
    tables: Tables,
    source: Source,
    stays: pl.DataFrame,
    offered: pl.DataFrame,
    options: ReadingOptions,
    unread: Counter[str],
    zone: str | None = None,
) -> Cohort:
    """The cohort, as yet without events. Options may name the columns of `offered`."""
    if "admitted_at" in stays.columns:
        # Dates that were moved to hide patients are usually put in the future.
        now = datetime.now(UTC).replace(tzinfo=None)
        if 2 * (stays["admitted_at"] > now).sum() > stays.height:
            source, stays = replace(source, dates="shifted"), stays.drop("admitted_at")
    stays = make_stays(stays)
    fields = ("site", "age", "sex", "icu_type", "admission_type")
    named = {"--site": [options.site], "--risk": [options.risk], "--subgroups": options.subgroups}
    for flag, names in named.items():
        for name in filter(None, names):
            if name not in (*offered.columns, *fields):
                hint = suggestion(name, (*offered.columns, *fields))
                raise UsageError(f"{tables.name} has no column '{name}' ({flag}). {hint}")
    if options.site is not None:
        site = (offered if options.site in offered.columns else stays)[options.site]
        stays = stays.with_columns(site=site.cast(pl.String))
    tidy = pl.col("site").str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    stays = stays.with_columns(tidy)
    wanted = {options.site, options.risk, options.incumbent, *options.subgroups}
    return Cohort(
        name=tables.name,
        source=source,
        stays=stays,
        columns=offered.select(name for name in offered.columns if name in wanted),
        unread=dict(+unread),
        files=tables.files,
        time_zone=zone,
    )


def links_by(stays: pl.DataFrame, key: str) -> pl.DataFrame:
    """For `with_feeds`, where events are placed by this column of the stays and by clock time."""
    return stays.with_row_index("stay").select(
        "stay", "intime", "hours_observed", "hours_before_icu", key=key
    )
