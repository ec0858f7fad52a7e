"""The stays that are now in the unit, each with its risk, its explanation and its feeds."""

from datetime import datetime
from typing import TypedDict
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from icurisk.errors import InputError
from icurisk.feature_sets.feeds import feeds_of_inputs, with_last_readings
from icurisk.models.explanation.stay import StayExplanation, explain_stays
from icurisk.models.moments import hours_in_unit, progress_of
from icurisk.models.prediction import predict_cohort
from icurisk.models.risk_model import RiskModel
from icurisk.sources.cohort import Cohort
from icurisk.spec import ModelOptions

MOST_STAYS = 1000


class FeedAge(TypedDict):
    feed: str
    age_hours: float | None
    """Of its latest reading, at the time of the data. None if it has had none."""


class WardStay(TypedDict):
    stay_id: str
    age: float | None
    sex: str | None
    site: str | None
    hours_in_unit: float | None
    silent_hours: float | None
    feeds: list[FeedAge]
    risk: float | None
    hour: float | None
    note: str | None
    explanation: StayExplanation | None


class Ward(TypedDict):
    model: str
    outcome: str
    source: str
    made_at: str
    data_at: str | None
    """The time of the export, or else of its newest reading. Both times are in ISO 8601."""
    stays: list[WardStay]
    """The highest risk first."""
    notices: list[str]
    simulated: bool


def ward_of(model: RiskModel, cohort: Cohort, options: ModelOptions) -> tuple[Ward, pl.DataFrame]:
    """The ward, and the table that `predict` gives for its stays."""
    present = np.flatnonzero(progress_of(model, cohort)["going_on"])
    if len(present) > MOST_STAYS:
        raise InputError(
            f"{cohort.name}: {len(present):,} stays have no discharge, and a page holds at most "
            f"{MOST_STAYS:,}. Give the stays' discharge times, or one unit's stays at a time."
        )
    newest, zone = cohort.newest_at, ZoneInfo(cohort.time_zone) if cohort.time_zone else None
    unit = cohort.take(present)
    prediction = predict_cohort(model, unit, options)
    scored = prediction.dataset.rows
    explained = dict(zip(scored.tolist(), explain_stays(model, prediction, scored), strict=True))
    feeds = feeds_of_inputs(model.inputs)
    asked = unit.stays.with_row_index("stay").with_columns(hour=hours_in_unit(unit))
    ages = with_last_readings(unit, asked, feeds, -np.inf).with_columns(
        pl.col("hour").sub(pl.col(feed)).alias(feed) for feed in feeds
    )
    stays: list[WardStay] = [
        {
            "stay_id": stay["stay_id"],
            "age": stay["age"],
            "sex": stay["sex"],
            "site": stay["site"] if unit.stays["site"].n_unique() > 1 else None,
            "hours_in_unit": stay["hour"],
            "silent_hours": None if judged["hour"] is None else stay["hour"] - judged["hour"],
            "feeds": [{"feed": feed, "age_hours": stay[feed]} for feed in feeds],
            "risk": judged["risk"],
            "hour": judged["hour"],
            "note": judged["note"],
            "explanation": explained.get(stay["stay"]),
        }
        for stay, judged in zip(ages.to_dicts(), prediction.moments.to_dicts(), strict=True)
    ]
    ward: Ward = {
        **empty_ward(model),
        "source": cohort.name,
        "data_at": newest.replace(tzinfo=zone).isoformat() if newest else None,
        "stays": sorted(stays, key=lambda stay: -(stay["risk"] or 0)),
        "notices": [*_notices(model, cohort), *map(str, prediction.findings)],
        "simulated": cohort.simulated,
    }
    return ward, prediction.table


def empty_ward(model: RiskModel) -> Ward:
    return {
        "model": model.name,
        "outcome": model.outcome,
        "source": "an export without stays",
        "made_at": datetime.now().astimezone().isoformat(timespec="seconds"),
        "data_at": None,
        "stays": [],
        "notices": ["The table of stays has no rows. If the unit is not empty, check the export."],
        "simulated": False,
    }


def _notices(model: RiskModel, cohort: Cohort) -> list[str]:
    notices = []
    if not model.any_hour:
        notices.append(
            f"This model gives a risk only at hour {model.hours:g}. Train the default model for a "
            "risk at any hour."
        )
    if not cohort.has_ends:
        notices.append(
            "The data has no times of discharge, so this page may show stays that have ended."
        )
    return notices
