"""Results by sex, age band, unit, site and any column that the user names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats, Ints
from icurisk.errors import InputError
from icurisk.feature_sets.dataset import Dataset
from icurisk.spec import ReadingOptions
from icurisk.validation.performance import performance
from icurisk.validation.risk_column import user_column
from icurisk.validation.statistics.assessment import patients_among
from icurisk.validation.statistics.calibration import observed_expected
from icurisk.validation.statistics.estimates import Estimate, Statistic, averaged, share
from icurisk.validation.statistics.metrics import Metrics

MIN_EVENTS = 20
"""The deaths, and the survivors, that a group needs for its metrics to be estimated."""
MAX_GROUPS = 250

_AGE_BANDS = (45.0, 65.0, 80.0)
_MAX_NUMERIC_LEVELS = 10
_DESCRIPTORS = {
    "sex": "Sex",
    "age": "Age",
    "icu_type": "ICU type",
    "admission_type": "Admission type",
    "site": "Site",
}


class GroupResults(TypedDict):
    stays: int
    deaths: int
    expected_deaths: float
    too_small: bool
    auroc: Estimate | None
    observed_expected: Estimate | None
    calibration_slope: Estimate | None
    brier: Estimate | None


class Subgroup(GroupResults):
    factor: str
    group: str
    sensitivity: Estimate | None
    """Like the next two, None without a threshold, or where the group is too small."""
    false_positive_rate: Estimate | None
    precision: Estimate | None


@dataclass(frozen=True)
class Grouping:
    labels: list[str]
    group: Ints
    """For each stay, the position of its label."""


def groupings(data: Dataset, spec: ReadingOptions) -> dict[str, Grouping]:
    """The stays' own descriptors where they vary, and the columns of `spec.subgroups`."""
    stays = data.stays
    most = max(stays["patient_id"].n_unique() / 2, _MAX_NUMERIC_LEVELS)

    def is_identifier(values: pl.Series) -> bool:
        return values.dtype == pl.String and values.n_unique() > most

    asked = set(map(_key, spec.subgroups))
    columns = {
        title: stays[field]
        for field, title in _DESCRIPTORS.items()
        if (stays[field].n_unique() > 1 or (_key(title) in asked and stays[field].count()))
        and not is_identifier(stays[field])
    }
    # A column that the reader did not take for the age, such as a standardised one, has no bands.
    banded = "Age" if "Age" in columns else None
    titles = {_key(title): title for title in _DESCRIPTORS.values()}
    for name in spec.subgroups:
        title = titles.get(_key(name), name)
        if title in columns:
            continue
        columns[title] = user_column(data, name)
        if is_identifier(columns[title]):
            raise InputError(
                f"{data.cohort.name}, column '{name}': its {columns[title].n_unique():,} different "
                "values are identifiers, not subgroups. Leave it out."
            )
    return {title: _grouping(values, title == banded) for title, values in columns.items()}


def subgroup_results(
    by: Mapping[str, Grouping],
    rows: Ints,
    died: Ints,
    risks: Floats,
    patients: Ints | None,
    predicted: Bools | None = None,
) -> list[Subgroup]:
    """A row for each group. `died`, `risks` and `patients` belong to the dataset's `rows`."""
    repeats = np.atleast_2d(risks)

    def result(factor: str, label: str, among: Ints) -> Subgroup:
        own, dead = patients_among(patients, among), died[among].astype(bool)
        found = group_results(died[among], repeats[:, among], own)

        def rate(of: Callable[[Bools], Statistic]) -> Estimate | None:
            if predicted is None or found["too_small"]:
                return None
            return averaged([of(each[among]) for each in np.atleast_2d(predicted)]).interval(own)

        return {
            "factor": factor,
            "group": label,
            **found,
            "sensitivity": rate(lambda alerts: share(alerts, dead)),
            "false_positive_rate": rate(lambda alerts: share(alerts, ~dead)),
            "precision": rate(lambda alerts: share(dead, alerts)),
        }

    results = []
    for title, grouping in by.items():
        group = grouping.group[rows]
        members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group)))
        results += [
            result(title, label, among)
            for label, among in zip(grouping.labels, members, strict=False)
            if len(among)
        ]
    return results


def group_results(died: Ints, risks: Floats, patients: Ints | None) -> GroupResults:
    """The metrics that a group of this size can support. `risks` may hold several repeats."""
    repeats = np.atleast_2d(risks)
    deaths, expected = int(died.sum()), float(repeats.sum() / len(repeats))
    too_small, too_few_expected = (
        min(count, len(died) - count) < MIN_EVENTS for count in (deaths, expected)
    )
    metrics: Metrics = {}
    if not too_small:
        metrics = performance(died, repeats, patients)
    elif not too_few_expected:
        # A rule on deaths alone would hide the groups whose risks are far too high.
        ratio = observed_expected(died, repeats.mean(axis=0))
        metrics = {"observed_expected": ratio.interval(patients)}
    return {
        "stays": len(died),
        "deaths": deaths,
        "expected_deaths": expected,
        "too_small": too_small,
        "auroc": metrics.get("auroc"),
        "observed_expected": metrics.get("observed_expected"),
        "calibration_slope": metrics.get("calibration_slope"),
        "brier": metrics.get("brier"),
    }


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _label(value: object) -> str:
    """A whole number keeps all its digits, since it may be a code."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if value.is_integer() else f"{value:g}"


def _grouping(values: pl.Series, is_age: bool) -> Grouping:
    present = values.drop_nulls()
    if values.dtype.is_numeric() and (is_age or present.n_unique() > _MAX_NUMERIC_LEVELS):
        quartiles = np.quantile(present.to_numpy(), (0.25, 0.5, 0.75), method="inverted_cdf")
        cuts = list(_AGE_BANDS) if is_age else np.unique(quartiles).tolist()
        ends = list(map(_label, cuts))
        between = [f"{low} to under {high}" for low, high in pairwise(ends)]
        labels = [f"under {ends[0]}", *between, f"{ends[-1]} or over"]
        group = np.searchsorted(cuts, values.to_numpy(), side="right")
    else:
        counts = present.alias("level").value_counts().sort("count", "level", descending=True)
        levels = counts["level"].head(MAX_GROUPS).sort()
        labels = list(map(_label, levels))
        positions = values.replace_strict(levels, range(len(levels)), default=len(levels))
        labels, group = [*labels, "all others"], positions.to_numpy()
    group = np.where(values.is_null().to_numpy(), len(labels), group)
    return Grouping([*labels, "not recorded"], group.astype(np.int16))
