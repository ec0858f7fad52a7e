"""Dropping values that cannot be real, and counting them."""

from collections.abc import Mapping
from functools import cache

import polars as pl

from icurisk.clinical.dictionary import variables

Bounds = Mapping[str, tuple[float, float]]


@cache
def plausible_bounds() -> Bounds:
    return {name: variable.plausible for name, variable in variables().items()}


def outside(events: pl.DataFrame, bounds: Bounds) -> pl.Series:
    """Which values lie beyond their variable's bounds. A variable without bounds has none."""
    position = events["variable"].cast(pl.Enum(list(bounds)), strict=False).to_physical()
    low, high = (
        pl.Series(ends, dtype=pl.Float64, strict=False).gather(position)
        for ends in zip(*bounds.values(), strict=True)
    )
    return ((events["value"] < low) | (events["value"] > high)).fill_null(False)


def clean(events: pl.DataFrame, bounds: Bounds) -> tuple[pl.DataFrame, dict[str, int]]:
    """The events inside their bounds (ends included), and the others counted by variable."""
    errors = outside(events, bounds)
    counts = events["variable"].filter(errors).cast(pl.String).value_counts().sort("variable")
    dropped = {f"implausible {name}": count for name, count in counts.iter_rows()}
    return (events.filter(~errors) if dropped else events), dropped
