"""The summaries of each signal. Time scales are shares of the window, so any window works."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.rich.organs import organ_scores
from icurisk.feature_sets.rich.signals import Kind, Signal
from icurisk.feature_sets.rich.timeline import STEPS, Timeline, average, carried_forward
from icurisk.feature_sets.series import Series

LOOK_BACK_HOURS = 24.0

_PARTS = tuple(f"part{number}" for number in range(1, 9))
_LEVELS = ("mean", "min", "max", "first", "last", "late_mean", "recent_mean", "change")
_PATTERN = ("q25", "q75", "sd", "late_sd", "jitter", "skew", "persistence", "late_trend")
_RATES = ("rate", "early_rate", "late_rate", "rate_per_kg", "late_rate_per_kg")
_ENTRIES = ("q25", "q75", "max", "recent_mean", "skew", "persistence")
SUMMARIES: dict[Kind, tuple[str, ...]] = {
    "bedside": (*_LEVELS, "late_min", "late_max", *_PATTERN, *_PARTS, "coverage"),
    "lab": (*_LEVELS, "sd", "coverage", "before"),
    "body": ("first", "last", "change"),
    "support": ("share", "start", "end", *_PARTS),
    "urine": (*_RATES, *_ENTRIES, *_PARTS, "coverage"),
    "organ": ("mean", "min", "max", "last", "early_mean", "late_mean", "change"),
}

_FEWEST_SIGNALS = 10
_USUAL_KG = 80.0
_LARGEST = 1e30
_STAYS_AT_ONCE = 256

Tables = dict[str, Floats]
"""Summaries by name, each as stays by signals."""


def summarise(
    series: Series, signals: tuple[Signal, ...], hours: float, look_back: bool
) -> tuple[tuple[Column, ...], Floats]:
    """The columns, and their values as stays by columns."""
    columns, places = _layout(signals, look_back)
    values = np.empty((series.stays, len(columns)), dtype=np.float32)
    for start in range(0, series.stays, _STAYS_AT_ONCE):
        rows = values[start : start + _STAYS_AT_ONCE]
        tables = _tables(_some_stays(series, start, len(rows)), signals, hours)
        for (kind, summary), (source, target) in places.items():
            rows[:, target] = tables[kind][summary][:, source].clip(-_LARGEST, _LARGEST)
    # In so bare a record, "never measured" and "not ventilated" are not facts about the patient.
    absent = series.count() == 0
    bare = np.flatnonzero((~absent).sum(axis=1) < min(_FEWEST_SIGNALS, len(signals) / 4))
    if len(bare):
        signal_of_column = [series.variables.index(column.variable) for column in columns]
        values[bare] = np.where(absent[bare][:, signal_of_column], np.nan, values[bare])
    return columns, values


@lru_cache(maxsize=8)
def _layout(
    signals: tuple[Signal, ...], look_back: bool
) -> tuple[tuple[Column, ...], dict[tuple[Kind, str], Ints]]:
    """The columns, and for each summary where its signals stand in their kind and among these."""
    columns: list[Column] = []
    places: dict[tuple[Kind, str], list[tuple[int, int]]] = {}
    for kind, summaries in SUMMARIES.items():
        for position, name in enumerate(s.name for s in signals if s.kind == kind):
            for summary in (s for s in summaries if look_back or s != "before"):
                places.setdefault((kind, summary), []).append((position, len(columns)))
                columns.append(Column(f"{name}.{summary}", name))
    return tuple(columns), {key: np.array(pairs).T for key, pairs in places.items()}


def _some_stays(series: Series, first: int, count: int) -> Series:
    cells = np.array([first, first + count]) * len(series.variables)
    part = slice(*np.searchsorted(series.cell, cells))
    hours, value = series.hours[part], series.value[part].clip(-_LARGEST, _LARGEST)
    return replace(series, stays=count, cell=series.cell[part] - cells[0], hours=hours, value=value)


def _tables(series: Series, signals: tuple[Signal, ...], hours: float) -> dict[Kind, Tables]:
    window = series.between(0, hours)
    timeline = Timeline.of(window, hours)
    shared = _of_readings(window, hours) | {
        "before": series.where((series.hours < 0) & (series.hours >= -LOOK_BACK_HOURS)).last(),
        # Unlike a count, this has a ceiling, however often a monitor is read.
        "coverage": np.count_nonzero(timeline.counts, axis=-1) / STEPS,
    }
    tables: dict[Kind, Tables] = {}
    names: dict[Kind, list[str]] = {}
    for kind in SUMMARIES:
        own = [position for position, signal in enumerate(signals) if signal.kind == kind]
        tables[kind] = {name: shared[name][:, own] for name in SUMMARIES[kind] if name in shared}
        names[kind] = [signals[position].name for position in own]

    weights = shared["first"][:, [signal.name == "Weight" for signal in signals]]
    kg = np.fmax.reduce(weights, axis=1, keepdims=True, initial=np.nan)
    tables["bedside"] |= _of_course(timeline.means(*names["bedside"]))
    tables["support"] |= _of_support(timeline.in_use(*names["support"]))
    tables["organ"] |= _of_scores(organ_scores(timeline))
    if names["urine"]:
        tables["urine"] |= _of_urine(timeline, np.nan_to_num(kg, nan=_USUAL_KG))
        # Irrigant can be taken from a total, but not from the single entries that drained it.
        irrigated = shared["min"][:, series.variables.index("Urine")] < 0
        for summary in _ENTRIES:
            tables["urine"][summary][irrigated] = np.nan
    return tables


def _of_readings(window: Series, hours: float) -> Tables:
    late = window.between(hours / 2, hours)
    first, last = window.first(), window.last()
    jumps = np.abs(np.diff(window.value, prepend=0))
    jumps[window.starts] = 0
    return {
        "mean": window.mean(),
        "min": window.minimum(),
        "max": window.maximum(),
        "first": first,
        "last": last,
        "change": np.where(window.count() > 1, last - first, np.nan),
        "q25": window.quantile(0.25),
        "q75": window.quantile(0.75),
        "sd": window.deviation(),
        "jitter": window.with_values(jumps).mean(),
        "recent_mean": window.mean(np.exp(window.hours * (8 / hours))),
        "late_mean": late.mean(),
        "late_min": late.minimum(),
        "late_max": late.maximum(),
        "late_sd": late.deviation(),
    }


def _of_course(means: Floats) -> Tables:
    held = carried_forward(means)
    trend = average(held[..., STEPS * 7 // 8 :]) - average(held[..., STEPS // 2 : STEPS * 3 // 4])
    return _shape(means) | _by_part(held) | {"late_trend": trend}


def _shape(means: Floats) -> Tables:
    """Skewness, and the correlation of each step with the next. A flat course has neither."""
    level = average(means)
    centred = means - level[..., None]
    squares = centred * centred
    variance = average(squares)
    # Rounding leaves a flat course some variance, which must not pass for a shape.
    variance = np.where(variance > 1e-18 * level**2 + 1e-100, variance, np.nan)
    return {
        "skew": average(squares * centred) / variance**1.5,
        "persistence": average(centred[..., 1:] * centred[..., :-1]) / variance,
    }


def _by_part(steps: Floats) -> Tables:
    parts = average(steps.reshape(*steps.shape[:2], len(_PARTS), STEPS // len(_PARTS)))
    return {name: parts[..., index] for index, name in enumerate(_PARTS)}


def _of_support(in_use: Floats) -> Tables:
    """When it began and ended, as shares of the window."""
    share = in_use.mean(axis=-1)
    start, end = in_use.argmax(axis=-1), STEPS - in_use[..., ::-1].argmax(axis=-1)
    times = np.where(share > 0, np.stack([start, end]) / STEPS, np.nan)
    return {"share": share, "start": times[0], "end": times[1]} | _by_part(in_use)


def _of_scores(scores: Floats) -> Tables:
    early = average(scores[..., : STEPS // 2])
    return {
        "mean": average(scores),
        "min": np.fmin.reduce(scores, axis=-1),
        "max": np.fmax.reduce(scores, axis=-1),
        "last": scores[..., -1],
        "early_mean": early,
        "late_mean": average(scores[..., STEPS // 2 :]),
        "change": average(scores[..., STEPS * 3 // 4 :]) - early,
    }


def _of_urine(timeline: Timeline, kg: Floats) -> Tables:
    """Millilitres an hour, net of irrigant and never negative."""
    whole, half, part = (
        timeline.rate("Urine", timeline.hours / count) for count in (1, 2, len(_PARTS))
    )
    size = STEPS // len(_PARTS)
    return _shape(timeline.means("Urine")) | {
        "rate": whole[..., -1],
        "early_rate": half[..., STEPS // 2 - 1],
        "late_rate": half[..., -1],
        "rate_per_kg": whole[..., -1] / kg,
        "late_rate_per_kg": half[..., -1] / kg,
        **{name: part[..., size * number - 1] for number, name in enumerate(_PARTS, start=1)},
    }
