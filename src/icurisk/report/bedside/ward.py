"""The page of the stays that are now in the unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from icurisk.feature_sets.feeds import LATE_HOURS
from icurisk.models.moments import OLD_HOURS
from icurisk.models.ward import Ward, WardStay
from icurisk.report.bedside.charts import Chart, risk_chart
from icurisk.report.bedside.stay import NO_DEVICE, StayView, stay_view
from icurisk.report.bedside.values import duration
from icurisk.report.page import Page


@dataclass(frozen=True)
class FeedAge:
    feed: str
    age: str
    old: bool


@dataclass(frozen=True)
class Bed:
    stay_id: str
    about: str
    note: str | None
    old: str | None
    """The age of a risk that is no longer recent."""
    feeds: Sequence[FeedAge]
    view: StayView | None
    course: Chart | None


@dataclass(frozen=True, kw_only=True)
class WardPage(Page):
    template: ClassVar[str] = "ward.html"
    beds: Sequence[Bed]
    no_device: str = NO_DEVICE
    made: str
    made_at: str
    data_time: str | None
    data_at: str | None
    """The times ending in `_at` are in ISO 8601, for the script that keeps their ages current."""


def ward_page(ward: Ward) -> WardPage:
    beds = [_bed(stay) for stay in ward["stays"]]
    views = [bed.view for bed in beds if bed.view]
    summary = "No stay is in the unit."
    if beds:
        summary = (
            f"Stays in the unit: {len(beds):,}. At or above the threshold: "
            f"{sum(view.alert for view in views):,}. Without a risk: {len(beds) - len(views):,}."
        )
    return WardPage(
        title="Stays in the unit",
        subtitle=f"Risks of {ward['outcome']}, by the model {ward['model']}, from {ward['source']}",
        summary=[summary],
        sections=(),
        notices=ward["notices"],
        simulated=ward["simulated"],
        beds=beds,
        made=_clock(ward["made_at"]),
        made_at=ward["made_at"],
        data_time=ward["data_at"] and _clock(ward["data_at"]),
        data_at=ward["data_at"],
    )


def _clock(time: str) -> str:
    return datetime.fromisoformat(time).strftime("%Y-%m-%d %H:%M %Z").strip()


def _bed(stay: WardStay) -> Bed:
    found, age, hours = stay["explanation"], stay["age"], stay["hours_in_unit"]
    about = [
        None if age is None else f"{age:.0f}\u00a0y",
        stay["sex"],
        None if hours is None else f"day\u00a0{int(hours // 24) + 1}",
        stay["site"],
    ]
    feeds = [
        FeedAge(
            feed["feed"],
            "none" if feed["age_hours"] is None else duration(feed["age_hours"]),
            feed["age_hours"] is None or feed["age_hours"] > LATE_HOURS[feed["feed"]],
        )
        for feed in stay["feeds"]
    ]
    silent = stay["silent_hours"] or 0
    course = found and found["course"]
    return Bed(
        stay_id=stay["stay_id"],
        about=", ".join(filter(None, about)),
        note=stay["note"],
        old=duration(silent) if silent > OLD_HOURS else None,
        feeds=feeds,
        view=found and stay_view(found),
        # One scale for all, so that the stays can be compared at a glance.
        course=course and risk_chart(course["hours"], course["risks"], course["thresholds"], 1.0),
    )
