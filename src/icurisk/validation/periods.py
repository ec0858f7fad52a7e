"""Calendar periods, no finer than the dates that they are made from."""

from typing import Literal

import polars as pl

from icurisk.errors import UsageError

Resolution = Literal["day", "month", "quarter", "year"]

_DAY = pl.col("day").dt
_LABELS = {
    "month": _DAY.strftime("%Y-%m"),
    "quarter": pl.format("{} Q{}", _DAY.year(), _DAY.quarter()),
    "year": _DAY.strftime("%Y"),
}


def resolution(dates: pl.Series) -> Resolution:
    """A year or month is read as its first day, and anonymised files use any one fixed day."""
    days = dates.dt.date().drop_nulls().unique().dt
    if days.day().n_unique() > 1 and (days.day() != days.days_in_month()).any():
        return "day"
    if days.month().n_unique() == 1:
        return "year"
    return "quarter" if (days.month() % 3).n_unique() == 1 else "month"


def period_labels(
    dates: pl.Series, period: str = "auto", most: float = 36
) -> tuple[str, pl.Series]:
    """The kind of period, and a label for each date that sorts in time; null without a date.

    `auto` is the finest kind that gives at most `most` periods, or else the year.
    """
    finest, kinds = resolution(dates), list(_LABELS)
    possible = kinds if finest == "day" else kinds[kinds.index(finest) :]
    every = dates.dt.date().to_frame("day")
    days = every.drop_nulls().unique()
    if period == "auto":
        fitting = (kind for kind in possible if days.select(_LABELS[kind]).n_unique() <= most)
        period = next(fitting, "year")
    elif period not in possible:
        raise UsageError(
            f"The dates give only the {finest}, so there can be no result by {period}. "
            f"Use --period {finest}, or give full dates."
        )
    labelled = days.with_columns(period=_LABELS[period])
    return period, every.join(labelled, "day", "left", maintain_order="left")["period"]
