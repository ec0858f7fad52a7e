"""The Glasgow Coma Scale from its three parts."""

from collections import Counter

import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.sources.cohort import EVENTS, conform

CARRIED_HOURS = 6

_PARTS = ("GCSEyes", "GCSMotor", "GCSVerbal")
_MOMENT = ("stay", "hours")


def with_gcs_totals(events: pl.DataFrame, unread: Counter[str]) -> pl.DataFrame:
    """The events with the parts replaced by their sum, wherever no total was charted with them.

    A part that was left out comes from the last few hours. None is ever assumed to be normal.
    """
    name, value = pl.col("variable"), pl.col("value")
    is_part = name.is_in(_PARTS)
    parts = events.filter(is_part)
    if parts.is_empty():
        return events
    points = {
        part: pl.when(name == part, value.is_between(*variables()[part].plausible)).then(value)
        for part in _PARTS
    }
    sums = (
        parts.select(*_MOMENT, **points)
        .group_by(_MOMENT)
        .min()
        .sort(_MOMENT)
        .select(*_MOMENT, value=pl.sum_horizontal(map(_carried, _PARTS), ignore_nulls=False))
        .join(events.filter(name == "GCS"), on=_MOMENT, how="anti", maintain_order="left")
        .with_columns(variable=pl.lit("GCS"))
    )
    if lacking := sums["value"].null_count():
        unread["GCS chartings that lack a part"] += lacking
    return pl.concat([events.filter(~is_part), conform(sums.drop_nulls("value"), EVENTS)])


def _carried(part: str) -> pl.Expr:
    stay, hours = (pl.when(pl.col(part).is_not_null()).then(c).forward_fill() for c in _MOMENT)
    recent = (pl.col("hours") - hours).round(6) <= CARRIED_HOURS
    return pl.when(stay == pl.col("stay"), recent).then(pl.col(part).forward_fill())
