"""A summary of a dataset that holds no stay: what a model remembers of its training data."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict, cast

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.feature_sets.building import in_batches
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.columns import labels_of
from icurisk.feature_sets.dataset import Dataset
from icurisk.sources.cohort import Cohort
from icurisk.stored import stored

QUANTILES = (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)


class Summary(TypedDict):
    """One variable over a set of stays."""

    measured: float
    """The share of stays that have it."""
    mean: NotRequired[float]
    sd: NotRequired[float | None]
    """Between stays. None where only one stay has a value."""
    readings: NotRequired[float]
    """For an event variable, the median number a stay."""
    levels: NotRequired[dict[str, float]]
    """For a category, the share of each level."""


@stored("profile")
@dataclass(frozen=True)
class Profile:
    case_mix: dict[str, Summary]
    quantiles: Floats
    """`QUANTILES` by feature columns; NaN for a column that is always missing."""
    missing: Floats
    """The share of stays that lack each feature column."""


def profile_of(data: Dataset) -> Profile:
    values = data.features.values
    quantiles = np.full((len(QUANTILES), values.shape[1]), np.nan)
    for index, column in enumerate(values.T):
        present = column[~np.isnan(column)]
        if len(present):
            quantiles[:, index] = np.quantile(present, QUANTILES)
    return Profile(case_mix(data), quantiles, np.isnan(values).mean(axis=0))


def case_mix(data: Dataset) -> dict[str, Summary]:
    """A summary of each descriptor, event variable or table column."""
    if not data.cohort.source.time_series:
        return {
            column.name: _summary(labels_of(column, values))
            for column, values in zip(data.features.columns, data.features.values.T, strict=True)
        }
    stays = data.stays
    descriptors = {"Age": "age", "Sex": "sex", "ICUType": "icu_type"}
    summaries = {label: _summary(stays[name]) for label, name in descriptors.items()}
    by_variable = (
        pl.concat(in_batches(lambda part: _stay_means(part, data.hours), data.cohort, data.rows, 1))
        .group_by("variable")
        .agg(
            measured=pl.len() / stays.height,
            mean=pl.col("value").mean().round_sig_figs(6),
            sd=pl.col("value").std().round_sig_figs(6),
            readings=pl.col("readings").median(),
        )
        .rows_by_key("variable", named=True, unique=True)
    )
    return summaries | {
        name: cast(Summary, by_variable.get(name, {"measured": 0.0}))
        for name in data.features.inputs
    }


def _stay_means(cohort: Cohort, hours: float) -> pl.DataFrame:
    events = cohort.events.filter(pl.col("hours").is_between(0, hours))
    plausible = clean(events, plausible_bounds())[0]
    return plausible.group_by("variable", "stay").agg(pl.col("value").mean(), readings=pl.len())


def _summary(values: pl.Series) -> Summary:
    present = values.drop_nulls()
    if present.is_empty():
        return {"measured": 0.0}
    measured = len(present) / len(values)
    if present.dtype != pl.String:
        return cast(Summary, {"measured": measured, "mean": present.mean(), "sd": present.std()})
    shares = present.alias("level").value_counts(normalize=True).sort("level")
    return {"measured": measured, "levels": dict(shares.iter_rows())}
