"""Table 1: each variable over all stays and by group, with a standardised difference."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.clinical.dictionary import YES_OR_NO, dictionary, variables
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.checks.profile import stay_values

OTHERS, NOT_RECORDED = "all others", "not recorded"

_MOST_LEVELS = 12
_DESCRIPTORS = {"Age": "age", "Sex": "sex", "AdmissionType": "admission_type"}


class Distribution(TypedDict):
    """One variable in one group. It has quartiles or counts only if some stay has a value."""

    missing: int
    quartiles: NotRequired[list[float]]
    counts: NotRequired[dict[str, int]]


class VariableRow(TypedDict):
    variable: str
    unit: str
    levels: list[str]
    """Empty for a number. A column of 0 and 1 is a category."""
    overall: Distribution
    groups: list[Distribution]
    standardised_difference: float | None
    """Without its sign. Of more than two groups, the largest between one and all the others."""


class TableOne(TypedDict):
    by: str | None
    stays: int
    groups: dict[str, int]
    """The stays of each group, in the order of each row's `groups`."""
    time_series: bool
    variables: list[VariableRow]


def table_one_of(data: Dataset, *others: Dataset) -> TableOne:
    """The variables behind the features, by outcome. `others` hold the same stays."""
    distinct = {(each.features.columns, each.hours): each for each in (data, *others)}
    values: dict[str, pl.Series] = {}
    for each in sorted(distinct.values(), key=lambda each: each.hours):
        values |= described_values(each)
    return table_one(values, "outcome", outcome_labels(data), data.cohort.source.time_series)


def described_values(data: Dataset) -> dict[str, pl.Series]:
    """A value for each stay. Data without predictors still has its age and sex."""
    values, stays = stay_values(data).values, data.stays
    if data.cohort.source.time_series or not values:
        values = {name: stays[field] for name, field in _DESCRIPTORS.items()} | values
        values = {name: each for name, each in values.items() if each.count()}
    if data.cohort.source.time_series:
        # A treatment is charted only when it is given, so among those with a value all have it.
        flags = (name for name, each in variables().items() if each.unit == YES_OR_NO)
        values |= {n: (values[n] > 0).fill_null(False).cast(pl.Int8) for n in flags if n in values}
    return values


def outcome_labels(data: Dataset) -> pl.Series:
    return data.stays["died"].replace_strict({False: "Survived", True: "Died"}, default=None)


def table_one(
    values: Mapping[str, pl.Series],
    by: str | None = None,
    labels: pl.Series | None = None,
    time_series: bool = False,
) -> TableOne:
    """Stays without a label form a last group, which has no part in the differences."""
    stays = len(labels if labels is not None else next(iter(values.values()), ()))
    members: dict[str, Ints] = {}
    unlabelled: dict[str, Ints] = {}
    if labels is not None:
        names = sorted(labels.drop_nulls().unique(), key=lambda name: (name == OTHERS, name))
        members = {name: (labels == name).arg_true().to_numpy() for name in names}
        if labels.has_nulls():
            unlabelled = {NOT_RECORDED: labels.is_null().arg_true().to_numpy()}
    groups = members | unlabelled
    rows: list[VariableRow] = []
    for name, column in values.items():
        numbers, levels = _coded(column)
        known = dictionary().get(name) if time_series else None
        rows.append(
            {
                "variable": name,
                # A table's columns are in the user's own units, whatever they are called.
                "unit": known.unit if known and not levels else "",
                "levels": levels,
                "overall": _distribution(numbers, levels),
                "groups": [_distribution(numbers[among], levels) for among in groups.values()],
                "standardised_difference": _largest_difference(
                    [numbers[among] for among in members.values()], len(levels)
                ),
            }
        )
    sizes = {name: len(among) for name, among in groups.items()}
    return {
        "by": by,
        "stays": stays,
        "groups": sizes,
        "time_series": time_series,
        "variables": rows,
    }


def pooled(labels: pl.Series, most: int = _MOST_LEVELS) -> pl.Series:
    """With at most `most` different labels: the rarest become one."""
    counts = labels.drop_nulls().alias("level").value_counts()
    if counts.height <= most:
        return labels
    rare = counts.sort("count", "level", descending=[True, False])["level"][most - 1 :]
    return labels.set(labels.is_in(rare.implode()).fill_null(False), OTHERS)


def standardised_difference(first: Floats, second: Floats, levels: int = 0) -> float | None:
    """The difference of means over the root of the mean variance, without its sign.

    For the codes of a category with so many `levels`, it is Yang and Dalton's Mahalanobis distance
    between the shares. None where it is undefined, or infinite since the groups do not overlap.
    """
    if min(len(first), len(second)) < 2:
        return None
    if not levels:
        spread = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
        return float(abs(first.mean() - second.mean()) / spread) if spread > 1e-12 else None
    a, b = (np.bincount(each.astype(int), minlength=levels) / len(each) for each in (first, second))
    if not (a * b).any():
        return None
    covariance = (np.diag(a + b) - np.outer(a, a) - np.outer(b, b)) / 2
    inverse = np.linalg.pinv(covariance, rcond=1e-10, hermitian=True)
    return float(np.sqrt(abs(float((a - b) @ inverse @ (a - b)))))


def _largest_difference(groups: list[Floats], levels: int) -> float | None:
    present = [each[~np.isnan(each)] for each in groups]
    if len(present) < 2:
        return None
    found = (
        standardised_difference(own, np.concatenate(present[:at] + present[at + 1 :]), levels)
        for at, own in enumerate(present[: 1 if len(present) == 2 else None])
    )
    return max((each for each in found if each is not None), default=None)


def _coded(values: pl.Series) -> tuple[Floats, list[str]]:
    """Numbers, or the positions of a category's levels; NaN is missing."""
    if values.dtype == pl.String:
        labels = pooled(values)
        levels = sorted(labels.drop_nulls().unique(), key=lambda level: (level == OTHERS, level))
        return labels.cast(pl.Enum(levels)).to_physical().cast(pl.Float64).to_numpy(), levels
    numbers = values.cast(pl.Float64)
    is_flag = numbers.count() and numbers.drop_nulls().is_in([0.0, 1.0]).all()
    return numbers.to_numpy(), ["0", "1"] if is_flag else []


def _distribution(numbers: Floats, levels: list[str]) -> Distribution:
    present = numbers[~np.isnan(numbers)]
    found: Distribution = {"missing": len(numbers) - len(present)}
    if len(present) and levels:
        counts = np.bincount(present.astype(int), minlength=len(levels))
        found["counts"] = dict(zip(levels, counts.tolist(), strict=True))
    elif len(present):
        found["quartiles"] = np.quantile(present, (0.25, 0.5, 0.75)).tolist()
    return found
