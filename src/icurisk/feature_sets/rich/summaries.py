"""The summaries of each signal. Time scales are shares of the window, so any window works."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.rich.organs import organ_scores
from icurisk.feature_sets.rich.signals import Signal, SignalType
from icurisk.feature_sets.rich.timeline import STEPS, Timeline, average, carried_forward
from icurisk.feature_sets.series import Series

LOOK_BACK_HOURS = 24.0
BEFORE = "before"
"""The last value within `LOOK_BACK_HOURS` before ICU admission."""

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
_DEFAULT_KG = 80.0
_LARGEST = 1e30
_BATCH_STAYS = 256

Tables = dict[str, Floats]
"""Summaries by name, each with a row for each stay and a column for each signal."""


def summarise(
    series: Series, signals: tuple[Signal, ...], hours: float, look_back: bool
) -> tuple[tuple[Column, ...], Floats]:
    """The columns, and their values as stays by columns."""
    columns, places = _column_positions(signals, look_back)
    values = np.empty((series.stays, len(columns)), dtype=np.float32)
    for start in range(0, series.stays, _BATCH_STAYS):
        rows = values[start : start + _BATCH_STAYS]
        tables = _tables(_slice_stays(series, start, len(rows)), signals, hours)
        for (kind, summary), (source, target) in places.items():
            rows[:, target] = tables[kind][summary][:, source].clip(-_LARGEST, _LARGEST)
    # In a nearly empty record, "never measured" and "not ventilated" say nothing of the patient.
    absent = series.count() == 0
    sparse = np.flatnonzero((~absent).sum(axis=1) < min(_MIN_SIGNALS, len(signals) / 4))
    if len(sparse):
        signal_of_column = [series.variables.index(column.variable) for column in columns]
        values[sparse] = np.where(absent[sparse][:, signal_of_column], np.nan, values[sparse])
    return columns, values


@lru_cache(maxsize=8)
def _column_positions(
    signals: tuple[Signal, ...], look_back: bool
) -> tuple[tuple[Column, ...], dict[tuple[SignalType, str], Ints]]:
    """The columns, and for each summary two rows: positions in its table, and among the columns."""
    columns: list[Column] = []
    places: dict[tuple[SignalType, str], list[tuple[int, int]]] = {}
    for kind, summaries in SUMMARIES.items():
        for position, name in enumerate(s.name for s in signals if s.kind == kind):
            for summary in (s for s in summaries if look_back or s != BEFORE):
                places.setdefault((kind, summary), []).append((position, len(columns)))
                columns.append(Column(f"{name}.{summary}", name))
    return tuple(columns), {key: np.array(pairs).T for key, pairs in places.items()}


def _slice_stays(series: Series, first: int, count: int) -> Series:
    cells = np.array([first, first + count]) * len(series.variables)
    part = slice(*np.searchsorted(series.cell, cells))
    hours, value = series.hours[part], series.value[part].clip(-_LARGEST, _LARGEST)
    return replace(series, stays=count, cell=series.cell[part] - cells[0], hours=hours, value=value)


def _tables(series: Series, signals: tuple[Signal, ...], hours: float) -> dict[SignalType, Tables]:
    window = series.between(0, hours)
    timeline = Timeline.of(window, hours)
    shared = _reading_summaries(window, hours) | {
        BEFORE: series.where((series.hours < 0) & (series.hours >= -LOOK_BACK_HOURS)).last(),
        # Unlike a count, this has a ceiling, however often a monitor is read.
        "coverage": np.count_nonzero(timeline.counts, axis=-1) / STEPS,
    }
    tables: dict[SignalType, Tables] = {}
    names: dict[SignalType, list[str]] = {}
    for kind in SUMMARIES:
        own = [position for position, signal in enumerate(signals) if signal.kind == kind]
        tables[kind] = {name: shared[name][:, own] for name in SUMMARIES[kind] if name in shared}
        names[kind] = [signals[position].name for position in own]

    weights = shared["first"][:, [signal.name == "Weight" for signal in signals]]
    kg = np.fmax.reduce(weights, axis=1, keepdims=True, initial=np.nan)
    tables["bedside"] |= _trajectory_summaries(timeline.means(*names["bedside"]))
    tables["support"] |= _support_summaries(timeline.in_use(*names["support"]))
    tables["organ"] |= _organ_summaries(organ_scores(timeline))
    if names["urine"]:
        tables["urine"] |= _urine_summaries(timeline, np.nan_to_num(kg, nan=_DEFAULT_KG))
        # Irrigant can be subtracted from a total, but not from single urine readings.
        irrigated = shared["min"][:, series.variables.index("Urine")] < 0
        for summary in _OF_SINGLE_READINGS:
            tables["urine"][summary][irrigated] = np.nan
    return tables


def _reading_summaries(window: Series, hours: float) -> Tables:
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
        "jitter": replace(window, value=jumps).mean(),
        "recent_mean": window.mean(np.exp(window.hours * (8 / hours))),
        "late_mean": late.mean(),
        "late_min": late.minimum(),
        "late_max": late.maximum(),
        "late_sd": late.deviation(),
    }


def _trajectory_summaries(means: Floats) -> Tables:
    filled = carried_forward(means)
    trend = average(filled[..., STEPS * 7 // 8 :]) - average(
        filled[..., STEPS // 2 : STEPS * 3 // 4]
    )
    return _shape(means) | _by_part(filled) | {"late_trend": trend}


def _shape(means: Floats) -> Tables:
    """Skewness, and the correlation of each step with the next. A constant series has neither."""
    level = average(means)
    centred = means - level[..., None]
    squares = centred * centred
    variance = average(squares)
    # Rounding leaves a constant series a tiny variance, which must count as none.
    variance = np.where(variance > 1e-18 * level**2 + 1e-100, variance, np.nan)
    return {
        "skew": average(squares * centred) / variance**1.5,
        "persistence": average(centred[..., 1:] * centred[..., :-1]) / variance,
    }


def _by_part(steps: Floats) -> Tables:
    parts = average(steps.reshape(*steps.shape[:2], len(_PARTS), STEPS // len(_PARTS)))
    return {name: parts[..., index] for index, name in enumerate(_PARTS)}


def _support_summaries(in_use: Floats) -> Tables:
    """When it began and ended, as shares of the window."""
    share = in_use.mean(axis=-1)
    start, end = in_use.argmax(axis=-1), STEPS - in_use[..., ::-1].argmax(axis=-1)
    times = np.where(share > 0, np.stack([start, end]) / STEPS, np.nan)
    return {"share": share, "start": times[0], "end": times[1]} | _by_part(in_use)


def _organ_summaries(scores: Floats) -> Tables:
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


def _urine_summaries(timeline: Timeline, kg: Floats) -> Tables:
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
