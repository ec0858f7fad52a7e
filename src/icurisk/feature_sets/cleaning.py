"""Dropping values that cannot be real, and counting them."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.feature_sets.series import positions

Bounds = Mapping[str, tuple[float, float]]


@cache
def plausible_bounds() -> Bounds:
    return {name: variable.plausible for name, variable in variables().items()}


def outside(events: pl.DataFrame, bounds: Bounds) -> pl.Series:
    """Which values lie beyond their variable's bounds. A variable without bounds has none."""
    low, high = np.array([*bounds.values(), (-np.inf, np.inf)], dtype=float).T
    position, value = positions(events["variable"], list(bounds)), events["value"].to_numpy()
    return pl.Series((value < low.take(position)) | (value > high.take(position)))


def dropped_as(variable: str) -> str:
    return f"implausible {variable}"


def clean(events: pl.DataFrame, bounds: Bounds) -> tuple[pl.DataFrame, dict[str, int]]:
    """The events inside their bounds (ends included), and the others counted by variable."""
    errors = outside(events, bounds)
    counts = events["variable"].filter(errors).cast(pl.String).value_counts().sort("variable")
    dropped = {dropped_as(name): count for name, count in counts.iter_rows()}
    return (events.filter(~errors) if dropped else events), dropped
