"""The role of each column of the hourly set, for the monotone learners."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from icurisk.arrays import Floats
from icurisk.clinical.harm import Feed
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.hourly.signals import signals_of
from icurisk.feature_sets.hourly.summaries import FEEDS, PATTERN, Summary, feed_column, summaries_of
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
_OXYGEN_GIVEN = "FiO2.high.latest"
_HARMLESS_POINTS = 0.4
# A vital sign that stays grossly abnormal for a day is as dangerous as one extreme reading.
_SUSTAINED_POINTS = 0.8
# The log odds that a point of harm adds at least, for each unit of its variable's weight.
_LEAST_SLOPE = 0.07
# Enough to outweigh the interactions of a variable with little effect of its own.
_LEAST_WEIGHT = 0.6
# The log odds of a point of harm in a vital sign that is not learnt.
_FIXED_SLOPES = {"latest": 0.15, "mean_48h": 0.25}


def seldom_recorded(
    values: Floats, columns: Sequence[Column], inputs: tuple[str, ...]
) -> frozenset[str]:
    """The vital signs that most stays lack, although they have others.

    Who has one is then somebody's choice, which may come from hindsight: the challenge withholds
    the respiratory rate from stays that are ventilated later. No learner may find that out.
    """
    recorded = {
        one.name: ~np.isnan(values[:, [c.variable == one.name for c in columns]]).all(axis=1)
        for one in signals_of(inputs)
        if one.feed == "vital signs"
    }
    monitored = np.any(list(recorded.values()), axis=0).sum()
    return frozenset(name for name, has in recorded.items() if has.sum() < monitored / 2)


def hourly_roles(
    columns: Sequence[Column],
    inputs: tuple[str, ...],
    seldom: Collection[str],
    without: Feed | None = None,
) -> tuple[Role, ...]:
    """For a learner that sees every column but those of the feed `without`."""
    summaries = {summary.column.name: summary for summary in summaries_of(signals_of(inputs))}
    roles = []
    for index, column in enumerate(columns):
        summary, copies = summaries.get(column.name), _COPIES.get(column.variable, 1)
        if column.helper or (summary and summary.signal.feed == without):
            continue
        if summary and summary.side:
            role = _of_harm(index, summary)
        else:
            direction, category = int(column.name == "Age"), column.levels is not None
            role = Role(index, direction, category, copies, interacts=True)
        if summary and column.variable in seldom:
            slope = _FIXED_SLOPES.get(summary.name, 0.0)
            role = Role(index, copies=0, danger=role.danger, slope=slope)
        roles.append(replace(role, variable=column.variable))
    return tuple(roles)


def sparse_roles(
    columns: Sequence[Column], inputs: tuple[str, ...], seldom: Collection[str]
) -> tuple[Role, ...]:
    """For a learner of sparse records, which show how fresh each feed is, but few patterns."""
    feeds = set(map(feed_column, FEEDS))
    patterns = {
        one.column
        for one in summaries_of(signals_of(inputs))
        if one.name in PATTERN and one.signal.feed != "vital signs"
    }
    return (
        *(
            replace(role, presence=1) if columns[role.column].name == _OXYGEN_GIVEN else role
            for role in hourly_roles(columns, inputs, seldom)
            if columns[role.column] not in patterns
        ),
        *(
            Role(index, copies=10, presence=0, interacts=True)
            for index, one in enumerate(columns)
            if one in feeds
        ),
    )


def _of_harm(index: int, summary: Summary) -> Role:
    """Neither more harm nor a first lab result lowers the risk. Recovery never raises it."""
    harm, name = summary.signal.harm, summary.name
    assert harm is not None
    lab, recovery = summary.signal.feed == "labs", name == "recovery"
    totals = [total for total, names in _TOTALS.items() if name == names[-1 if lab else 0]]
    # Both sides hold a grossly abnormal reading alike, so one of them stands for the signal.
    leads = summary.side == next(iter(harm.scales))
    danger = None
    if leads and name == "latest" and any(len(scale) > 3 for scale in harm.scales.values()):
        danger = 0.0
    elif leads and name == "mean_24h" and summary.signal.feed == "vital signs":
        danger = _SUSTAINED_POINTS
    interacts = harm.interacts or not lab
    return Role(
        index,
        direction=-1 if recovery else 1,
        presence=1 if leads and lab and name == "latest" else None,
        totals=dict.fromkeys(totals, harm.weight) if harm.weight else {},
        floor=0.0 if recovery else _HARMLESS_POINTS,
        danger=danger,
        slope=_LEAST_SLOPE * max(harm.weight, _LEAST_WEIGHT * interacts) * (name == "latest"),
        interacts=interacts,
    )
