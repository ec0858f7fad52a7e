"""Following a site through time: the VLAD and the CUSUM, day by day."""

from typing import Any

import numpy as np
import polars as pl

from icurisk.validation.audit.cusum import cusum, cusum_limit, log_likelihood_ratios

_CHART_POINTS = 300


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


def monitor(stays: pl.DataFrame, false_alarms: float) -> dict[str, Any]:
    """The CUSUM's limit and peak, and the first day on which it reached the limit, if any."""
    course = daily_course(stays)
    limit = cusum_limit(stays["benchmark"].to_numpy(), false_alarms)
    alarms = course["day"].filter(course["cusum"] >= limit)
    return {
        "limit": limit,
        "peak": course["cusum"].max(),
        "alarm": alarms[0].isoformat() if len(alarms) else None,
    }


def chart(stays: pl.DataFrame) -> dict[str, list[Any]]:
    """The daily course, thinned for drawing in a way that keeps the CUSUM's peaks."""
    course = daily_course(stays)
    heights = course["cusum"].to_numpy()
    spans = np.array_split(np.arange(len(heights)), min(_CHART_POINTS, len(heights)))
    kept = np.unique([0, *(span[heights[span].argmax()] for span in spans), len(heights) - 1])
    return course[kept].cast({"day": pl.String}).to_dict(as_series=False)
