"""A summary of a dataset that holds no stay: what a model remembers of its training data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, NotRequired, TypedDict, cast

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.feature_sets.building import in_batches
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.columns import Column, labels_of
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.checks.swapped_codes import OUTCOME, Pair, links
from icurisk.sources.cohort import Cohort
from icurisk.stored import stored

QUANTILES = (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)

_MOST_CODES, _STAYS_A_CODE = 12, 20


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
    quantiles: NotRequired[list[float]]
    """`QUANTILES` of the values other than zero. Only a model's profile has them, and `codes`."""
    codes: NotRequired[list[float]]
    """For a number that takes only a few values, all of them."""
    links: NotRequired[dict[str, float]]
    """For a table's column of two codes, its clearest rank correlations with `partners_of`."""


@stored("profile")
@dataclass(frozen=True)
class Profile:
    case_mix: dict[str, Summary]
    quantiles: Floats
    """`QUANTILES` by feature columns; NaN for a column that is always missing."""
    missing: Floats
    """The share of stays that lack each feature column."""

    def typical(self, columns: Sequence[Column]) -> Floats:
        """Each column's median or most common level."""
        row: Floats = self.quantiles[QUANTILES.index(0.5)].copy()
        for index, column in enumerate(columns):
            if column.levels is not None:
                shares = self.case_mix.get(column.name, {"measured": 0}).get("levels", {})
                of_level = [shares.get(level, 0) for level in column.levels]
                row[index] = np.argmax(of_level) if any(of_level) else np.round(row[index])
        return row


class StayValues(NamedTuple):
    """Each descriptor, event variable or table column, with one value for each stay."""

    values: dict[str, pl.Series]
    """An event variable's is its mean in the window."""
    readings: dict[str, float]
    """For an event variable, the median number a stay."""


def profile_of(data: Dataset) -> Profile:
    values = data.features.values
    quantiles = np.full((len(QUANTILES), values.shape[1]), np.nan)
    for index, column in enumerate(values.T):
        present = column[~np.isnan(column)]
        if len(present):
            quantiles[:, index] = np.quantile(present, QUANTILES)
    found = stay_values(data)
    summaries = summarised(found)
    for name, each in found.values.items():
        if "mean" in summaries[name]:
            numbers = each.drop_nulls().to_numpy()
            nonzero = numbers[numbers != 0] if numbers.any() else numbers
            summaries[name]["quantiles"] = np.quantile(nonzero, QUANTILES).tolist()
            if each.n_unique() <= min(_MOST_CODES, len(numbers) / _STAYS_A_CODE):
                summaries[name]["codes"] = np.unique(numbers).tolist()
    pairs = [name for name in found.values if pair_of(summaries[name])]
    if pairs and not data.cohort.source.time_series:
        partners = partners_of(data, found, summaries)
        for name in pairs:
            summaries[name]["links"] = links(found.values[name].cast(pl.Float64), partners)
    return Profile(summaries, quantiles, np.isnan(values).mean(axis=0))


def pair_of(summary: Summary) -> Pair | None:
    """None unless the variable is two numbers, be it as a number or as a category."""
    levels = summary.get("levels", {})
    if len(levels) == 2 and all(re.fullmatch("-?[0-9]+", level) for level in levels):
        first, last = sorted(levels, key=float)
        return Pair(float(first), float(last), levels[last])
    if len(summary.get("codes", ())) != 2:
        return None
    low, high = summary["codes"]
    return Pair(low, high, (summary["mean"] - low) / (high - low))


def partners_of(
    data: Dataset, found: StayValues, trained: dict[str, Summary]
) -> dict[str, pl.Series]:
    """The outcome, and the numbers that cannot have been swapped themselves."""
    numbers = (name for name, each in trained.items() if "mean" in each and not pair_of(each))
    partners = {name: found.values[name] for name in numbers if name in found.values}
    return {OUTCOME: data.stays["died"].cast(pl.Float64), **partners}


def case_mix(data: Dataset) -> dict[str, Summary]:
    """A summary of each descriptor, event variable or table column."""
    return summarised(stay_values(data))


def summarised(found: StayValues) -> dict[str, Summary]:
    summaries = {name: _summary(values) for name, values in found.values.items()}
    for name, readings in found.readings.items():
        summaries[name]["readings"] = readings
    return summaries


def stay_values(data: Dataset) -> StayValues:
    if not data.cohort.source.time_series:
        columns = zip(data.features.columns, data.features.values.T, strict=True)
        return StayValues({column.name: labels_of(column, each) for column, each in columns}, {})
    stays = data.stays
    descriptors = {"Age": "age", "Sex": "sex", "ICUType": "icu_type"}
    found = StayValues({label: stays[name] for label, name in descriptors.items()}, {})
    parts = in_batches(lambda part: _stay_means(part, data.hours), data.cohort, data.rows, 1)
    starts = np.cumsum([0, *(height for height, _ in parts)]).tolist()
    by_variable = pl.concat(
        means.with_columns(pl.col("stay") + start)
        for (_, means), start in zip(parts, starts, strict=False)
    ).partition_by("variable", as_dict=True)
    for name in data.features.inputs:
        values = np.full(stays.height, np.nan)
        if (means := by_variable.get((name,))) is not None:
            values[means["stay"].to_numpy()] = means["value"].to_numpy()
            found.readings[name] = float(np.median(means["readings"].to_numpy()))
        found.values[name] = pl.Series(name, values, nan_to_null=True)
    return found


def _stay_means(cohort: Cohort, hours: float) -> tuple[int, pl.DataFrame]:
    events = cohort.events.filter(pl.col("hours").is_between(0, hours))
    plausible = clean(events, plausible_bounds())[0]
    # Rounded, because the order of a sum changes its last digits.
    mean = pl.col("value").mean().round_sig_figs(6)
    return cohort.stays.height, plausible.group_by("variable", "stay").agg(mean, readings=pl.len())


def _summary(values: pl.Series) -> Summary:
    present = values.drop_nulls()
    if present.is_empty():
        return {"measured": 0.0}
    measured = len(present) / len(values)
    if present.dtype != pl.String:
        return cast(Summary, {"measured": measured, "mean": present.mean(), "sd": present.std()})
    shares = present.alias("level").value_counts(normalize=True).sort("level")
    return {"measured": measured, "levels": dict(shares.iter_rows())}
