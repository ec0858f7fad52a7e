"""The Glasgow Coma Scale from its three parts, and whether it could be tested."""

from collections import Counter

import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.sources.cohort import EVENTS, conform

CARRIED_HOURS = 6
GCS_PARTS = ("GCSEyes", "GCSMotor", "GCSVerbal")

_MOMENT = ("stay", "hours")
# How long an entry of each variable shows that a tube or drugs are in the way.
_HINDERS_HOURS = {"MechVent": 8.0, "GCSUntestable": 1.0}


def with_gcs_totals(events: pl.DataFrame, unread: Counter[str]) -> pl.DataFrame:
    """The events with the parts replaced by their sum, wherever no total was charted with them.

    A part that was left out comes from the last few hours. None is ever assumed to be normal.
    Each total keeps its parts in `gcs_parts`. It is `untestable` if it or its verbal part is
    marked so, if `GCSUntestable` is charted with it, or if a ventilated patient gave no word.
    """
    name = pl.col("variable")
    if not events["variable"].is_in([*GCS_PARTS, "GCSUntestable"]).any():
        return events
    is_scale = name.is_in(["GCS", "GCSUntestable", *GCS_PARTS])
    scale = events.filter(is_scale | (name == "MechVent"))
    parts, totals = _parts_by_moment(scale), scale.filter(name == "GCS")
    sums = parts.join(totals, on=_MOMENT, how="anti", maintain_order="left")
    if lacking := sums["value"].null_count():
        unread["GCS chartings that lack a part"] += lacking
    charted = totals.join(parts, on=_MOMENT, how="left", suffix="_sum", maintain_order="left")
    charted = charted.with_columns(
        gcs_parts=pl.when(pl.col("value") == pl.col("value_sum")).then("gcs_parts_sum"),
        untestable=pl.any_horizontal(pl.col("untestable", "untestable_sum").fill_null(False)),
    )
    sums = sums.drop_nulls("value").with_columns(variable=pl.lit("GCS"))
    found = pl.concat([conform(charted, EVENTS), conform(sums, EVENTS)])
    marked = pl.col("untestable") | _hindered(found, scale, "GCSUntestable")
    return pl.concat([events.filter(~is_scale), found.with_columns(untestable=marked)])


def gcs_part(name: str) -> pl.Expr:
    """One of `GCS_PARTS`, from the events' column `gcs_parts`."""
    place: int = 10 ** GCS_PARTS.index(name)
    return pl.col("gcs_parts") // place % 10


def _parts_by_moment(scale: pl.DataFrame) -> pl.DataFrame:
    name, value = pl.col("variable"), pl.col("value")
    points = {
        part: pl.when(name == part, value.is_between(*variables()[part].plausible)).then(value)
        for part in GCS_PARTS
    }
    tested = pl.when(name == "GCSVerbal").then(~pl.col("untestable").fill_null(False))
    parts = (
        scale.filter(name.is_in(GCS_PARTS))
        .select(*_MOMENT, **points, tested=tested)
        .group_by(_MOMENT)
        .min()
        .sort(_MOMENT)
        .with_columns(_carried(part).alias(part) for part in (*GCS_PARTS, "tested"))
    )
    silenced = (pl.col("GCSVerbal") == 1) & _hindered(parts, scale, "MechVent")
    digits = (pl.col(part) * 10**place for place, part in enumerate(GCS_PARTS))
    return parts.select(
        *_MOMENT,
        value=pl.sum_horizontal(GCS_PARTS, ignore_nulls=False),
        gcs_parts=pl.sum_horizontal(digits, ignore_nulls=False),
        untestable=(~pl.col("tested") | silenced).fill_null(False),
    )


def _hindered(moments: pl.DataFrame, scale: pl.DataFrame, variable: str) -> pl.Series:
    """For each row, whether the variable was charted shortly before it."""
    entries = scale.filter(pl.col("variable") == variable, pl.col("value") == 1)
    rows = moments.select(_MOMENT).with_row_index().sort("hours")
    found = rows.join_asof(
        entries.select(*_MOMENT, "value").sort("hours"),
        on="hours",
        by="stay",
        tolerance=_HINDERS_HOURS[variable],
        check_sortedness=False,
    )
    return found.sort("index")["value"].is_not_null()


def _carried(part: str) -> pl.Expr:
    stay, hours = (pl.when(pl.col(part).is_not_null()).then(c).forward_fill() for c in _MOMENT)
    recent = (pl.col("hours") - hours).round(6) <= CARRIED_HOURS
    return pl.when(stay == pl.col("stay"), recent).then(pl.col(part).forward_fill())
