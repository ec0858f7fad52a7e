"""The summaries of each signal. Time scales are shares of the window, so any window works."""

from functools import lru_cache

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.rich.signals import Kind, Signal
from icurisk.feature_sets.series import Series

LOOK_BACK_HOURS = 24.0

_LEVELS = ("mean", "min", "max", "first", "last", "early_mean", "late_mean", "recent_mean")
_COURSE = ("change", "slope", "sd", "coverage", "first_time", "last_time")
_SPREAD = (
    "q25",
    "median",
    "q75",
    "late_min",
    "late_max",
    "final_mean",
    "late_sd",
    "jitter",
    "below",
    "above",
    "late_below",
    "late_above",
)
_SUMMARIES: dict[Kind, tuple[str, ...]] = {
    "bedside": (*_LEVELS, *_COURSE, *_SPREAD),
    "lab": (*_LEVELS, *_COURSE, "before"),
    "body": ("first", "last", "change"),
    "support": ("on_first_time", "on_last_time", "on_coverage"),
    "urine": (
        "rate",
        "early_rate",
        "late_rate",
        "final_rate",
        "rate_per_kg",
        "late_rate_per_kg",
        "median",
        "q25",
        "q75",
        "max",
        "recent_mean",
        "coverage",
        "last_time",
        "first_time",
    ),
}
_STEPS = 24
_USUAL_KG = 80.0
_LARGEST = 1e30


def summarise(
    series: Series, signals: tuple[Signal, ...], hours: float, look_back: bool
) -> tuple[tuple[Column, ...], Floats]:
    """The columns, and their values as stays by columns."""
    tables = _tables(series, signals, hours)
    columns, places = _layout(signals, look_back)
    values = np.empty((series.stays, len(columns)), dtype=np.float32)
    for summary, (source, target) in places.items():
        values[:, target] = tables[summary][:, source].clip(-_LARGEST, _LARGEST)
    return columns, values


@lru_cache(maxsize=8)
def _layout(
    signals: tuple[Signal, ...], look_back: bool
) -> tuple[tuple[Column, ...], dict[str, Ints]]:
    """The columns, and for each summary its signals' positions and their columns'."""
    columns: list[Column] = []
    places: dict[str, list[tuple[int, int]]] = {}
    for position, signal in enumerate(signals):
        for summary in _SUMMARIES[signal.kind]:
            if summary == "before" and not look_back:
                continue
            if summary.endswith(("below", "above")) and signal.normal is None:
                continue
            places.setdefault(summary, []).append((position, len(columns)))
            columns.append(Column(f"{signal.name}.{summary}", signal.name))
    return tuple(columns), {summary: np.array(pairs).T for summary, pairs in places.items()}


def _tables(series: Series, signals: tuple[Signal, ...], hours: float) -> dict[str, Floats]:
    """Each summary of every signal, as stays by signals."""
    before = series.where((series.hours < 0) & (series.hours >= -LOOK_BACK_HOURS))
    whole = series.between(0, hours)
    early, late = whole.between(0, hours / 2), whole.between(hours / 2, hours)
    final = late.between(hours * 3 / 4, hours)
    times = whole.with_values(whole.hours)
    ranges = np.array([s.normal or (-np.inf, np.inf) for s in signals]).reshape(-1, 2)
    tables = {
        "before": before.last(),
        "mean": whole.mean(),
        "min": whole.minimum(),
        "max": whole.maximum(),
        "first": whole.first(),
        "last": whole.last(),
        "q25": whole.quantile(0.25),
        "median": whole.quantile(0.5),
        "q75": whole.quantile(0.75),
        "sd": whole.deviation(),
        "slope": whole.slope(),
        "early_mean": early.mean(),
        "late_mean": late.mean(),
        "final_mean": final.mean(),
        "late_min": late.minimum(),
        "late_max": late.maximum(),
        "late_sd": late.deviation(),
        "recent_mean": whole.mean(np.exp((whole.hours - hours) * 8 / hours)),
        "first_time": times.first(),
        "last_time": times.last(),
        "coverage": _coverage(whole, hours),
    }
    tables["change"] = np.where(whole.count() > 1, tables["last"] - tables["first"], np.nan)
    steps = np.abs(np.diff(whole.value, prepend=0))
    steps[whole.starts] = 0
    tables["jitter"] = whole.with_values(steps).mean()
    for prefix, part in (("", whole), ("late_", late)):
        low, high = ranges[part.cell % max(len(signals), 1)].T
        tables[prefix + "below"] = part.with_values(np.maximum(low - part.value, 0)).mean()
        tables[prefix + "above"] = part.with_values(np.maximum(part.value - high, 0)).mean()
    on = times.where(whole.value > 0)
    tables |= {
        "on_first_time": on.first(),
        "on_last_time": on.last(),
        "on_coverage": _coverage(on, hours),
    }
    for prefix, part, share in (
        ("", whole, 1),
        ("early_", early, 0.5),
        ("late_", late, 0.5),
        ("final_", final, 0.25),
    ):
        tables[prefix + "rate"] = part.total().clip(min=0) / (hours * share)
    kg = np.full((series.stays, 1), _USUAL_KG)
    if "Weight" in series.variables:
        kg = np.nan_to_num(tables["first"][:, [series.variables.index("Weight")]], nan=_USUAL_KG)
    return tables | {f"{name}_per_kg": tables[name] / kg for name in ("rate", "late_rate")}


def _coverage(series: Series, hours: float) -> Floats:
    """The share of the window's steps that hold a reading. Unlike a count, it has a ceiling."""
    step = np.minimum(series.hours * (_STEPS / hours), _STEPS - 1).astype(int)
    fresh = np.diff(series.cell * _STEPS + step, prepend=-1) != 0
    return np.nan_to_num(series.with_values(fresh / _STEPS).total())
