"""Inclusion criteria, and the data that is available at the time of prediction."""

from dataclasses import replace

import polars as pl

from icurisk.errors import UsageError
from icurisk.sources.cohort import Cohort

ADULT_AGE = 18
STEP_DOWN = "step-down unit"


def exclusion_reasons(cohort: Cohort, hours: float, keep_short_stays: bool) -> pl.Series:
    """For each stay, the first reason that it cannot be given a risk, or null."""
    held = cohort.source.hours_held
    if held is not None and hours > held:
        raise UsageError(
            f"{cohort.name} holds the first {held:g} hours of each stay, so a window "
            f"of {hours:g} hours cannot be filled. Use --hours {held:g} or less."
        )
    if cohort.source.preselected:
        return pl.Series("reason", dtype=pl.String).extend_constant(None, cohort.stays.height)
    short = pl.col("hours_observed") < hours
    rules = {
        "neonatal unit": pl.col("neonatal"),
        STEP_DOWN: pl.col("step_down"),
        f"aged under {ADULT_AGE}": pl.col("age") < ADULT_AGE,
        "died before ICU admission": pl.col("death_hours") < 0,
    }
    if not keep_short_stays:
        rules[f"died within {hours:g} hours"] = pl.col("death_hours") <= hours
        rules["length of stay unknown"] = pl.col("hours_observed").is_null()
        rules[f"left the ICU within {hours:g} hours"] = short & ~pl.col("ongoing")
    rules[f"not yet observed for {hours:g} hours"] = short & pl.col("ongoing")
    first = pl.coalesce(pl.when(rule).then(pl.lit(reason)) for reason, rule in rules.items())
    return cohort.stays.select(reason=first).to_series()


def known_at(cohort: Cohort, hours: float, current_diagnoses: bool) -> Cohort:
    """The cohort without anything recorded after `hours`. Feature sets see only this."""
    later = ("died", "death_hours", "died_in_icu", "hospital_days", "survival_days")
    stays = cohort.stays.with_columns(
        *(pl.lit(None, cohort.stays.schema[name]).alias(name) for name in later),
        pl.col("hours_observed").clip(upper_bound=hours),
    )
    diagnoses = cohort.diagnoses
    if diagnoses is not None and not current_diagnoses:
        diagnoses = diagnoses.filter(~pl.col("current"))
    return replace(cohort.until(hours), stays=stays, diagnoses=diagnoses)
