"""Monitoring a site over time: the VLAD and the CUSUM, day by day."""

from typing import NotRequired, TypedDict

import numpy as np
import polars as pl

from icurisk.validation.audit.cusum import cusum, cusum_limit, log_likelihood_ratios

_CHART_POINTS = 300


class Chart(TypedDict):
    day: list[str]
    vlad: list[float]
    cusum: list[float]


class Cusum(TypedDict):
    limit: float
    peak: float
    alarm: str | None
    """The first day on which it reached the control limit."""
    chart: NotRequired[Chart]
    site: NotRequired[str]


def daily_course(stays: pl.DataFrame) -> pl.DataFrame:
    """From stays with `day`, `died` and `benchmark` risk, both statistics at the end of each day.

    Adding up a day's admissions first makes the result independent of their order in the file.
    """
    ratios = log_likelihood_ratios(stays["died"].to_numpy(), stays["benchmark"].to_numpy())
    days = (
        stays.select("day", saved=pl.col("benchmark") - pl.col("died"), ratio=ratios)
        .group_by("day")
        .sum()
        .sort("day")
    )
    return days.select("day", vlad=pl.col("saved").cum_sum(), cusum=cusum(days["ratio"].to_numpy()))


def monitor(stays: pl.DataFrame, false_alarms: float) -> Cusum:
    course = daily_course(stays)
    limit = cusum_limit(stays["benchmark"].to_numpy(), false_alarms)
    alarms = course["day"].filter(course["cusum"] >= limit)
    return {
        "limit": limit,
        "peak": float(course["cusum"].to_numpy().max()),
        "alarm": alarms[0].isoformat() if len(alarms) else None,
    }


def chart(stays: pl.DataFrame) -> Chart:
    """The daily course, thinned for drawing in a way that keeps the CUSUM's peaks."""
    course = daily_course(stays)
    sums = course["cusum"].to_numpy()
    spans = np.array_split(np.arange(len(sums)), min(_CHART_POINTS, len(sums)))
    kept = np.unique([0, *(span[sums[span].argmax()] for span in spans), len(sums) - 1])
    day, vlad, heights = course[kept].cast({"day": pl.String})
    return {"day": day.to_list(), "vlad": vlad.to_list(), "cusum": heights.to_list()}
