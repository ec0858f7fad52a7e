"""Simulated patients, their admissions and ICU stays, and the true risk behind each outcome."""

from datetime import datetime

import numpy as np
import polars as pl
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.sources.cohort import ADMISSION_TYPES, ICU_TYPES

# ICD-9 codes with their prevalence and the log odds of death that they add.
CHRONIC_DISEASES = {
    "metastatic cancer": ("1970", 0.045, 0.8),
    "haematologic malignancy": ("20280", 0.02, 0.7),
    "AIDS": ("042", 0.008, 0.6),
}

_FIRST_DAY, _DAYS = datetime(2021, 1, 1), 3 * 365
_DAY = 24 * 60
_INTERCEPT = -3.0
_ICU_SHARES, _ICU_EFFECTS = (0.14, 0.22, 0.37, 0.27), np.array([0.0, -1.1, 0.35, 0.15])
# The chance of each admission type, for each ICU type.
_ADMISSION_SHARES = np.array([[5, 90, 5], [70, 5, 25], [2, 93, 5], [30, 25, 45]]) / 100


def draw_admissions(patient: Ints, site_effects: Floats, rng: np.random.Generator) -> pl.DataFrame:
    """A hospital admission for each entry of `patient`, which counts up from 0 and may repeat.

    `site_effects` holds the log odds of death that each site adds. Times are whole minutes.
    """
    count, patients = len(patient), int(patient[-1]) + 1
    sizes = np.geomspace(6, 1, len(site_effects))
    site = rng.choice(len(sizes), patients, p=sizes / sizes.sum())[patient]
    age = (15 + 85 * rng.beta(3.1, 2.2, patients))[patient]
    shares = [share for _, share, _ in CHRONIC_DISEASES.values()]
    chronic = rng.choice(len(shares) + 1, patients, p=[*shares, 1 - sum(shares)])[patient]
    icu = rng.choice(len(ICU_TYPES), count, p=_ICU_SHARES)
    kind = (rng.random((count, 1)) > _ADMISSION_SHARES.cumsum(axis=1)[icu, :-1]).sum(axis=1)
    severity, trend = rng.standard_normal((2, count))
    risk = expit(
        _INTERCEPT
        + 1.85 * severity
        + 0.6 * trend
        + 0.025 * (age - 65)
        + 0.03 * np.maximum(age - 80, 0)
        + _ICU_EFFECTS[icu]
        + np.array([*(effect for _, _, effect in CHRONIC_DISEASES.values()), 0.0])[chronic]
        + site_effects[site]
    )
    return pl.DataFrame(
        {
            "patient": patient,
            "site": pl.Series([f"Hospital {n + 1:02}" for n in range(len(sizes))]).gather(site),
            "first_minute": rng.integers(_DAYS * _DAY, size=patients)[patient],
            "age": age,
            "sex": pl.Series(["female", "male"]).gather((rng.random(patients) < 0.56)[patient] * 1),
            "chronic_disease": pl.Series([*CHRONIC_DISEASES, "none"]).gather(chronic),
            "icu_type": pl.Series(ICU_TYPES).gather(icu),
            "admission_type": pl.Series(ADMISSION_TYPES).gather(kind),
            "severity": severity,
            "trend": trend,
            "risk": risk,
            "died": rng.random(count) < risk,
        }
    )


def as_date(minutes: pl.Expr) -> pl.Expr:
    return pl.lit(_FIRST_DAY) + pl.duration(minutes=minutes)


def challenge_stays(count: int, rng: np.random.Generator) -> pl.DataFrame:
    """One stay a patient, each of at least 48 hours, with what the challenge tells of them."""
    stays = draw_admissions(np.arange(count), np.zeros(1), rng)
    days = 2 + np.rint(rng.lognormal(2.1 + 0.15 * stays["severity"].to_numpy(), 0.75))
    later = np.where(rng.random(count) < 0.27, np.ceil(rng.exponential(500, count)), np.nan)
    return stays.drop("site", "admission_type").with_columns(
        pl.col("age").floor().clip(upper_bound=90),
        pl.when(pl.lit(pl.Series(rng.random(count) >= 0.001))).then("sex").alias("sex"),
        hours_observed=48.0,
        hospital_days=days,
        survival_days=pl.Series(days + np.where(stays["died"], 0, later), nan_to_null=True),
    )


def hospital_stays(count: int, rng: np.random.Generator) -> pl.DataFrame:
    """Stays of any length in time order by patient, with readmissions to hospital and the ICU."""
    patient = np.repeat(np.arange(count), rng.geometric(0.85, count))
    admissions = draw_admissions(patient, np.zeros(6), rng)
    earlier_deaths = pl.col("died").cum_sum().over("patient") - pl.col("died")
    admissions = admissions.filter(earlier_deaths == 0).with_row_index("admission")
    rows = np.repeat(np.arange(admissions.height), rng.geometric(0.94, admissions.height))
    stays = admissions[rows[:count]]

    def minutes(median_hours: Floats | float, spread: float) -> pl.Series:
        hours = rng.lognormal(np.log(median_hours), spread, count)
        return pl.Series(np.ceil(np.minimum(hours, 2000) * 60).astype(np.int64))

    first, last = (pl.col("admission").is_first_distinct(), pl.col("admission").is_last_distinct())
    dies_in_icu = last & pl.col("died") & pl.Series(rng.random(count) < 0.7)
    stays = stays.with_columns(
        at_home=pl.when(first & ~pl.col("patient").is_first_distinct())
        .then(minutes(2500, 1.0) + _DAY)
        .otherwise(0),
        before=pl.when(first).then(minutes(5, 1.6)).otherwise(minutes(60, 0.6) + _DAY),
        inside=minutes(66 * np.exp(0.15 * stays["severity"].to_numpy()), 0.85),
        after=pl.when(last & ~dies_in_icu).then(minutes(110, 0.7)).otherwise(0),
    )
    spent = pl.sum_horizontal("at_home", "before", "inside", "after").cum_sum().over("patient")
    stays = stays.with_columns(start=spent - pl.col("inside") - pl.col("after"), end=spent)
    entered = (pl.col("start") - pl.col("before")).first().over("admission")
    remaining = pl.col("end").last().over("admission") - pl.col("start")
    fatal_end = pl.when("died").then("end").max().over("patient")
    return stays.with_columns(
        admitted_at=as_date(pl.col("first_minute") + pl.col("start")),
        age=pl.col("age") + pl.col("start") / (365.25 * _DAY),
        hours_before_icu=(pl.col("start") - entered) / 60,
        earlier_stays=pl.int_range(pl.len()).over("patient"),
        hours_observed=pl.col("inside") / 60,
        death_hours=pl.when("died").then(remaining / 60),
        hospital_days=remaining / _DAY,
        survival_days=(fatal_end - pl.col("start")) / _DAY,
    )
