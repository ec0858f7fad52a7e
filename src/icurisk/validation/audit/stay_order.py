"""The stays of one hospital admission: which came first, and which were readmissions."""

from typing import TypedDict

import polars as pl

from icurisk.errors import InputError, UsageError
from icurisk.sources.cohort import Cohort
from icurisk.validation.statistics.estimates import Estimate, estimate, wilson

LATER_STAY = "readmitted to the ICU in one hospital admission"
UNORDERED = "the admission's first stay is not known"
READMISSION_HOURS = 48
TRANSFER_HOURS = 1
"""A stay that begins this soon after another continues it."""

_MOST_UNORDERED, _MOST_OVERLAPS = 0.01, 0.03
_ROUNDING_HOURS = 1e-3


class Readmissions(TypedDict):
    discharges: int
    readmissions: int
    rate: Estimate
    unplaced_deaths: int
    """Those that may have been in the ICU or after it. They are not among the discharges."""


def _admission_key(stays: pl.DataFrame) -> list[str]:
    # Some hospitals number admissions 1, 2, 3 within each patient.
    identified = (stays["patient_id"] != stays["stay_id"]).any()
    return ["admission_id", *["patient_id"] * identified]


def order_reasons(cohort: Cohort, order: pl.Series | None) -> pl.Series:
    """For each stay, why it does not stand for its admission, or null. Row order plays no part."""
    key = _admission_key(cohort.stays)
    stays = cohort.stays.with_row_index().with_columns(order=order)
    reasons = pl.Series("reason", dtype=pl.String).extend_constant(None, stays.height)
    repeated = stays.filter(pl.len().over(key) > 1)
    if repeated.is_empty():
        return reasons
    conflicting = repeated.filter(pl.col("died").drop_nulls().n_unique().over(key) > 1)
    if conflicting.height:
        raise InputError(
            f"{cohort.name}: the stays of admission {conflicting['admission_id'][0]} "
            "differ in outcome. Use the hospital outcome, and admission ids that are unique "
            "across sites."
        )
    columns = ["order", "admitted_at", "earlier_stays", "hours_before_icu"]
    # A column orders an admission's stays only if each of them has a value.
    whole = (pl.when(pl.col(c).is_not_null().all().over(key)).then(c) for c in columns)
    ordered = repeated.with_columns(whole).sort(["step_down", *columns, "site"])
    ordered = ordered.with_columns(tied=pl.len().over(*key, "step_down", *columns) > 1)
    firsts = ordered.filter(pl.struct(key).is_first_distinct())
    tied = firsts.filter("tied")
    no_order = all(repeated[column].is_null().all() for column in columns)
    admissions = stays.height - repeated.height + firsts.height
    if no_order or tied.height > _MOST_UNORDERED * admissions:
        raise UsageError(
            f"{cohort.name}: admission '{tied['admission_id'][0]}' has several stays, and nothing "
            f"says which came first ({tied.height:,} such in all). Give the date and time of ICU "
            "admission with --date, or a column that numbers the stays with --order."
        )
    reasons = reasons.scatter(repeated["index"], LATER_STAY)
    first_reasons = firsts.select(pl.when("tied").then(pl.lit(UNORDERED))).to_series()
    return reasons.scatter(firsts["index"], first_reasons)


def discharges(stays: pl.DataFrame) -> pl.DataFrame | None:
    """The `site` of each discharge from intensive care, and whether it was `readmitted` in time.

    That is null for a patient who died, where nothing says whether it was after leaving the ICU.
    `stays` is a cohort's, with `days`. None without repeated admissions, or without exact times.
    """
    key, admitted = _admission_key(stays), pl.col("admitted_at")
    start = pl.col("hours_before_icu")
    has_clock = (admitted != admitted.dt.truncate("1d")).any()
    if stays.select(has_clock).item():
        stays = stays.filter(has_clock.over("site"))
        start = (admitted - admitted.min()).dt.total_seconds() / 3600
    timed = stays.filter(~pl.col("step_down")).with_columns(start=start, stays=pl.len().over(key))
    once, repeated = timed.filter(pl.col("stays") == 1), timed.filter(pl.col("stays") > 1)
    repeated = repeated.filter(pl.col("start").is_not_null().all().over(key)).sort(*key, "start")
    if repeated.is_empty():
        return None
    hours, gap = 24 * pl.col("days"), pl.col("gap")
    followed = pl.all_horizontal(pl.col(name) == pl.col(name).shift(-1) for name in key)
    until_next = pl.when(followed).then(pl.col("start").shift(-1) - pl.col("start") - hours)
    every = pl.concat([repeated.with_columns(gap=until_next), once], how="diagonal")
    # Stays that overlap show that the lengths are rounded to days, or are not those of the ICU.
    if (every["gap"] < -TRANSFER_HOURS).sum() > _MOST_OVERLAPS * every["gap"].count() + 1:
        return None
    survived = pl.when(~pl.col("died").fill_null(False)).then(False)
    died_there = pl.coalesce(
        "died_in_icu", pl.col("death_hours") <= hours + TRANSFER_HOURS, survived
    )
    left = pl.when(gap.is_null()).then(~died_there).otherwise(gap > TRANSFER_HOURS)
    in_time = pl.when(left).then((gap <= READMISSION_HOURS + _ROUNDING_HOURS).fill_null(False))
    found = every.filter(hours.is_not_null(), left.fill_null(True)).select(
        "site", readmitted=in_time
    )
    return found if found["readmitted"].count() else None


def readmission_rate(readmitted: pl.Series) -> Readmissions:
    """From that column of `discharges`."""
    count, back = readmitted.count(), int(readmitted.sum())
    return {
        "discharges": count,
        "readmissions": back,
        "rate": estimate(back / count, *wilson(back / count, count)),
        "unplaced_deaths": readmitted.null_count(),
    }
