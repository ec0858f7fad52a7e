"""A model for any hour, judged at each hour on the stays that are still in the unit then."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Ints
from icurisk.models.course import risks_at
from icurisk.models.moments import course_moments
from icurisk.sources.cohort import Cohort
from icurisk.validation.alerts import Alerts, alert_results
from icurisk.validation.subgroups import GroupResults, group_results
lazy from icurisk.models.risk_model import RiskModel

CHECKED_EVERY = 6
"""Hours between the risks that can raise an alert."""
LAST_CHECKED = 14 * 24

_SHOWN_HOURS = (1, 3, 6, 12, 24, 36, 48, 72, 96, 120, 168, 240, 336)
_OTHER_THRESHOLDS = (0.25, 0.5, 0.75)


class HourResults(GroupResults):
    hour: float
    threshold: float


class WholeStays(TypedDict):
    stays: int
    deaths: int
    checked_every: int
    last_hour: float
    hours: list[HourResults]
    alerts: list[Alerts]


def checked_course(
    model: RiskModel, cohort: Cohort, rows: Ints, threshold: float | None, jobs: int | None
) -> pl.DataFrame:
    """The `risks_at_checks` from which `whole_stay_results` are made."""
    hours = sorted({*_SHOWN_HOURS, *range(CHECKED_EVERY, LAST_CHECKED + 1, CHECKED_EVERY)})
    course = risks_at_checks(model, cohort, rows, hours, jobs)
    return course.with_columns(threshold=threshold) if threshold else course


def risks_at_checks(
    model: RiskModel, cohort: Cohort, rows: Ints, hours: Sequence[float], jobs: int | None = None
) -> pl.DataFrame:
    """`stay`, `hour`, `risk` and `threshold`, while the stays at `rows` are in the unit.

    A stay without an outcome is left out.
    """
    rows = rows[cohort.stays["died"].is_not_null().to_numpy()[rows]]
    part = cohort.take(rows)
    asked = course_moments(model, part, hours).filter(pl.col("reason").is_null())
    stays, at = asked["stay"].to_numpy().astype(np.int64), asked["hour"].to_numpy()
    return risks_at(model, part, stays, at, jobs).select(
        pl.Series("stay", rows[stays], pl.UInt32), asked["hour"], "risk", "threshold"
    )


def whole_stay_results(cohort: Cohort, course: pl.DataFrame) -> WholeStays | None:
    """From one `checked_course`, or those of all folds. A stay is in each hour's figures once."""
    if course.is_empty():
        return None
    course = course.sort("stay", "hour")
    described = cohort.stays.with_row_index("stay").select(
        "stay",
        "died",
        "hours_observed",
        patient=pl.col("patient_id").rank("dense").cast(pl.Int64),
        # Someone who dies in hospital leaves it then, and left the ICU no later.
        death_hours=pl.coalesce("death_hours", pl.col("hospital_days") * 24, "hours_observed"),
    )
    watched = course.group_by("stay", maintain_order=True).agg(last=pl.max("hour"))
    stays = watched.join(described, "stay", maintain_order="left").with_columns(
        hours=pl.min_horizontal(pl.col("last") + CHECKED_EVERY, "hours_observed")
    )
    shown = course.filter(pl.col("hour").is_in([float(hour) for hour in _SHOWN_HOURS]))
    by_hour = shown.join(stays, "stay", maintain_order="left").partition_by("hour", as_dict=True)
    return {
        "stays": stays.height,
        "deaths": int(stays["died"].sum()),
        "checked_every": CHECKED_EVERY,
        "last_hour": float(course["hour"].to_numpy().max()),
        "hours": [_at_hour(by_hour[key]) for key in sorted(by_hour)],
        "alerts": [alert_results(course, stays, each) for each in (None, *_OTHER_THRESHOLDS)],
    }


def _at_hour(stays: pl.DataFrame) -> HourResults:
    died, risks = stays["died"].cast(pl.Int64).to_numpy(), stays["risk"].to_numpy()
    return {
        "hour": stays["hour"][0],
        "threshold": float(stays["threshold"].to_numpy().mean()),
        **group_results(died, risks, stays["patient"].to_numpy()),
    }


def hours_to_read(model: RiskModel, at: float | None) -> float | None:
    """How much of each stay a validation needs, where that is more than the model's window."""
    if not model.any_hour:
        return None
    return max(model.hours, min(LAST_CHECKED, model.last_hour), at or 0)
