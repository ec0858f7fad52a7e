"""Which variables are missing together, and how often each is charted."""

from collections import Counter
from collections.abc import Mapping
from typing import TypedDict, cast

import numpy as np
import polars as pl

from icurisk.feature_sets.building import in_batches
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.sources.cohort import Cohort

_MOST_PATTERNS = 15


class Pattern(TypedDict):
    missing: list[str]
    stays: int


class Missingness(TypedDict):
    complete: int
    """The stays that have every variable."""
    by_variable: dict[str, int]
    """The stays that lack it, for each variable that some lack; the most first."""
    distinct_patterns: int
    patterns: list[Pattern]
    """The most common."""


class Charting(TypedDict):
    """One variable's plausible readings inside the window."""

    variable: str
    stays: int
    readings: int
    readings_a_stay: list[float]
    """Quartiles, among the stays that have any."""
    first_hour: float
    hours_between: float | None
    """The median of each stay's mean gap. None if no stay has readings at two times."""


def missingness(values: Mapping[str, pl.Series], stays: int) -> Missingness:
    counts = Counter({name: each.null_count() for name, each in values.items()})
    lacking = dict((+counts).most_common())
    if not lacking:
        return {"complete": stays, "by_variable": {}, "distinct_patterns": 1, "patterns": []}
    marks = np.column_stack([values[name].is_null().to_numpy() for name in lacking])
    packed = np.ascontiguousarray(np.packbits(marks, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, sizes = np.unique(keys, return_index=True, return_counts=True)
    names = np.array(list(lacking))
    return {
        "complete": int((~marks.any(axis=1)).sum()),
        "by_variable": lacking,
        "distinct_patterns": len(sizes),
        "patterns": [
            {"missing": names[marks[first[at]]].tolist(), "stays": int(sizes[at])}
            for at in np.argsort(-sizes, kind="stable")[:_MOST_PATTERNS]
        ],
    }


def charting(
    cohort: Cohort, hours: float, jobs: int | None
) -> tuple[list[Charting], dict[str, int]]:
    """Each variable, those of the most stays first; and the implausible values, by variable."""
    time = pl.col("hours")

    def by_stay(part: Cohort) -> tuple[pl.DataFrame, dict[str, int]]:
        events, dropped = clean(part.events.filter(time.is_between(0, hours)), plausible_bounds())
        gap = (time.max() - time.min()) / (time.n_unique() - 1)
        found = events.group_by("variable", "stay").agg(count=pl.len(), first=time.min(), gap=gap)
        return found.drop("stay"), dropped

    parts = in_batches(by_stay, cohort, np.arange(cohort.stays.height), jobs)
    count = pl.col("count").cast(pl.Int64)
    summary = (
        pl.concat(found for found, _ in parts)
        .group_by("variable")
        .agg(
            stays=pl.len(),
            readings=count.sum(),
            readings_a_stay=pl.concat_list(count.quantile(q, "linear") for q in (0.25, 0.5, 0.75)),
            first_hour=pl.col("first").median(),
            hours_between=pl.col("gap").drop_nans().median(),
        )
        .cast({"variable": pl.String})
        .sort("stays", "variable", descending=[True, False])
    )
    dropped = sum((Counter(counts) for _, counts in parts), Counter[str]())
    return cast("list[Charting]", summary.to_dicts()), dict(dropped)
