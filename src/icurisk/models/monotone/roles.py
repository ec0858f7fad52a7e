"""The role of each column of the hourly set, for the monotone learners."""

from collections.abc import Sequence

from icurisk.clinical.harm import Feed
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.hourly.signals import signals_of
from icurisk.feature_sets.hourly.summaries import FEEDS, Summary, feed_column, summaries_of
from icurisk.models.monotone.design import Role

_COPIES = {"Age": 10, "ICUType": 10, "AdmissionType": 10, "Weight": 3, "Height": 3}
# Each sum of harm, and the summaries that it takes: the first that a signal has.
_TOTALS = {
    "now": ("latest",),
    "6 hours": ("mean_6h", "latest"),
    "24 hours": ("mean_24h",),
    "48 hours": ("mean_48h",),
    "recovery": ("recovery",),
}
_HARMLESS_POINTS = 0.4


def hourly_roles(
    columns: Sequence[Column], inputs: tuple[str, ...], without: Feed | None = None
) -> tuple[Role, ...]:
    """For a learner that sees every column but those of the feed `without`."""
    summaries = {summary.column.name: summary for summary in summaries_of(signals_of(inputs))}
    roles = []
    for index, column in enumerate(columns):
        summary, copies = summaries.get(column.name), _COPIES.get(column.variable, 1)
        if column.helper or (summary and summary.signal.feed == without):
            continue
        if summary and summary.side:
            roles.append(_of_harm(index, summary))
        else:
            direction, category = int(column.name == "Age"), column.levels is not None
            roles.append(Role(index, direction, category, copies))
    return tuple(roles)


def feed_roles(columns: Sequence[Column]) -> tuple[Role, ...]:
    """For a learner that must allow for how complete each feed is."""
    feeds = set(map(feed_column, FEEDS))
    return tuple(Role(i, copies=2, presence=0) for i, one in enumerate(columns) if one in feeds)


def _of_harm(index: int, summary: Summary) -> Role:
    """Neither more harm nor a first lab result lowers the risk. Recovery never raises it."""
    harm, name = summary.signal.harm, summary.name
    assert harm is not None
    lab, recovery = summary.signal.feed == "labs", name == "recovery"
    totals = [total for total, names in _TOTALS.items() if name == names[-1 if lab else 0]]
    # Both sides hold a grossly abnormal reading alike, so one of them stands for the signal.
    leads = name == "latest" and summary.side == next(iter(harm.scales))
    return Role(
        index,
        direction=-1 if recovery else 1,
        presence=1 if leads and lab else None,
        totals=dict.fromkeys(totals, harm.weight) if harm.weight else {},
        floor=0.0 if recovery else _HARMLESS_POINTS,
        danger=leads and any(len(scale) > 3 for scale in harm.scales.values()),
    )
