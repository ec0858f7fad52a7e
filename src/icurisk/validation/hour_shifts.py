"""Recalibration at other hours than the one of the main update.

The stays that last two days are a sicker group than those in the unit at hour 6, by a margin that
differs between hospitals. One intercept therefore cannot serve every hour.
"""

from typing import TypedDict

import numpy as np
import polars as pl
from scipy.special import logit

from icurisk.arrays import Ints
from icurisk.sources.cohort import Cohort
from icurisk.validation.by_hour import risks_at_checks
from icurisk.validation.statistics.calibration import calibration_intercept
lazy from icurisk.models.risk_model import RiskModel

_HOURS = (1.0, 3.0, 6.0, 12.0, 24.0, 48.0, 96.0, 168.0)
_NEAREST = 0.2


class HourShift(TypedDict):
    hour: float
    stays: int
    deaths: int
    expected_deaths: float
    """After the main update, and before the shift."""
    shift: float


def hour_shifts(
    updated: RiskModel, cohort: Cohort, rows: Ints, own_hour: float, fewest: int
) -> list[HourShift]:
    """What to add to the log odds, at each hour with the `fewest` deaths and survivors."""
    hours = [hour for hour in _HOURS if abs(np.log(hour / own_hour)) > _NEAREST]
    course = risks_at_checks(updated, cohort, rows, hours)
    course = course.with_columns(cohort.stays["died"].gather(course["stay"]).cast(pl.Int64))
    found: list[HourShift] = []
    for stays in course.sort("hour", "stay").partition_by("hour"):
        died, risks = stays["died"].to_numpy(), stays["risk"].to_numpy()
        deaths = int(died.sum())
        if min(deaths, len(died) - deaths) < fewest:
            continue
        if np.isfinite(shift := calibration_intercept(died, logit(risks))):
            found.append(
                HourShift(
                    hour=stays["hour"][0],
                    stays=len(died),
                    deaths=deaths,
                    expected_deaths=float(risks.sum()),
                    shift=float(shift),
                )
            )
    return found
