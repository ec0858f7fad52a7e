"""The summaries of each signal. Time scales are shares of the window, so any window works."""

from functools import lru_cache

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.rich.organs import SCALES, URINE_HOURS
from icurisk.feature_sets.rich.signals import VENTILATED_RATE, WAYS, Signal, SignalType, signal_runs
lazy from icurisk.feature_sets.rich import loop

BEFORE = "before"
"""The last value of the day before ICU admission."""

_PARTS = tuple(f"part{number}" for number in range(1, 9))
_LEVELS = ("mean", "min", "max", "first", "last", "late_mean", "recent_mean", "change")
_PATTERN = ("q25", "q75", "sd", "late_sd", "jitter", "skew", "persistence", "late_trend")
_RATES = ("rate", "early_rate", "late_rate", "rate_per_kg", "late_rate_per_kg")
_OF_SINGLE_READINGS = ("q25", "q75", "max", "recent_mean", "skew", "persistence")
SUMMARIES: dict[SignalType, tuple[str, ...]] = {
    "bedside": (*_LEVELS, "late_min", "late_max", *_PATTERN, *_PARTS, "coverage"),
    "lab": (*_LEVELS, "sd", "coverage", BEFORE),
    "body": ("first", "last", "change"),
    "support": ("share", "start", "end", *_PARTS),
    "urine": (*_RATES, *_OF_SINGLE_READINGS, *_PARTS, "coverage"),
    "organ": ("mean", "min", "max", "last", "early_mean", "late_mean", "change"),
}

_MIN_SIGNALS = 10


def summarise(
    events: pl.DataFrame, stays: int, signals: tuple[Signal, ...], hours: float, look_back: bool
) -> tuple[tuple[Column, ...], Floats]:
    """The columns, and their values as stays by columns. The events are clean."""
    columns, plan = _planned(signals, look_back)
    values, charted = loop.summarise_stays(*signal_runs(events, stays, signals), plan, float(hours))
    # In a nearly empty record, "never measured" and "not ventilated" say nothing of the patient.
    sparse = np.flatnonzero(charted.sum(axis=1) < min(_MIN_SIGNALS, len(signals) / 4))
    own = charted[sparse][:, plan.columns // len(loop.NAMES)]
    values[sparse] = np.where(own, values[sparse], np.nan)
    return columns, values


@lru_cache(maxsize=8)
def _planned(signals: tuple[Signal, ...], look_back: bool) -> tuple[tuple[Column, ...], loop.Plan]:
    place = {one.name: position for position, one in enumerate(signals)}
    wanted = [
        (one.name, summary)
        for kind, summaries in SUMMARIES.items()
        for one in signals
        for summary in summaries
        if one.kind == kind and (look_back or summary != BEFORE)
    ]
    ways = {one.name: (*WAYS.get(one.name, ("charted", 0.0)), one.needs) for one in signals}
    if VENTILATED_RATE in ways:
        ways["RespRate"] = ("unventilated", *ways[VENTILATED_RATE][1:])
    pairs = [needs or (name, name) for name, (_, _, needs) in ways.items()]
    width = max(map(len, SCALES.values()))
    plan = loop.Plan(
        kinds=np.array([loop.KINDS.index(one.kind) for one in signals]),
        ways=np.array([loop.WAYS.index(way) for way, _, _ in ways.values()]),
        leads=np.array([place[lead] for lead, _ in pairs]),
        partners=np.array([place[partner] for _, partner in pairs]),
        within_hours=np.array([hours for _, hours, _ in ways.values()]),
        weight=place.get("Weight", -1),
        ventilator=place.get("MechVent", -1),
        scaled=np.array([place.get(name, -1) for name in SCALES]),
        scales=np.array(
            [
                np.pad([[*scale], [*scale.values()]], [(0, 0), (0, width - len(scale))], "edge")
                for scale in SCALES.values()
            ]
        ),
        urine_hours=float(URINE_HOURS),
        columns=np.array([place[n] * len(loop.NAMES) + loop.NAMES.index(s) for n, s in wanted]),
    )
    return tuple(Column(f"{name}.{summary}", name) for name, summary in wanted), plan
