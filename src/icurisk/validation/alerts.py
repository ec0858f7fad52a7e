"""Alerts over whole stays: how many there are, how many deaths they catch, and how early."""

from typing import TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.validation.statistics.estimates import Estimate, Statistic, Z, estimate, share


class Alerts(TypedDict):
    threshold: float | None
    """None for the model's own, which changes with the hour."""
    alerts: int
    per_100_days: Estimate
    """Of patients in the unit: the alerts in a day of a unit with 100 patients."""
    stays_alerted: Estimate
    deaths_caught: Estimate
    survivors_alerted: Estimate
    died_after_alert: Estimate
    warning_hours: Estimate
    """The median time from a stay's first alert to its death."""


def alert_results(course: pl.DataFrame, stays: pl.DataFrame, threshold: float | None) -> Alerts:
    """An alert starts when a risk reaches the threshold, and ends when a later one is below it.

    `course` has `stay`, `hour`, `risk` and `threshold`, in order of stay and hour. `stays` has
    `stay`, `died`, `patient` (a number), the `hours` that were watched, and `death_hours`.
    """
    high = pl.col("risk") >= (pl.col("threshold") if threshold is None else threshold)
    starts = high & ~high.shift(fill_value=False).over("stay")
    counted = course.filter(starts).group_by("stay").agg(alerts=pl.len(), first=pl.min("hour"))
    found = stays.join(counted, "stay", "left", maintain_order="left")
    alerts, died = found["alerts"].fill_null(0).to_numpy(), found["died"].to_numpy()
    alerted, patients = alerts > 0, found["patient"].to_numpy()
    warning = (found["death_hours"] - found["first"]).clip(lower_bound=0).to_numpy()
    timed = died & ~np.isnan(warning)
    return {
        "threshold": threshold,
        "alerts": int(alerts.sum()),
        "per_100_days": _rate(alerts * 1.0, found["hours"].to_numpy() / 2400).interval(patients),
        "stays_alerted": share(alerted).interval(patients),
        "deaths_caught": share(alerted, died).interval(patients),
        "survivors_alerted": share(alerted, ~died).interval(patients),
        "died_after_alert": share(died, alerted).interval(patients),
        "warning_hours": _median(warning[timed], patients[timed]),
    }


def _rate(counts: Floats, exposures: Floats) -> Statistic:
    rate = float(counts.sum() / exposures.sum())
    return Statistic(rate, (counts - rate * exposures) / exposures.sum(), "log")


def _median(values: Floats, patients: Ints) -> Estimate:
    """With Woodruff's interval: that of the share below the median, mapped back to values."""
    if not len(values):
        return estimate(None)
    median = float(np.median(values))
    below = Statistic(0.5, np.where(values <= median, 0.5, -0.5) / len(values))
    if (margin := Z * below.standard_error(patients)) >= 0.5:
        return estimate(median)
    return estimate(median, *np.quantile(values, (0.5 - margin, 0.5 + margin)))
