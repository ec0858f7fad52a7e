"""What was measured in a stay, as its explanation shows it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.hourly import signals as hourly
from icurisk.feature_sets.rich.signals import Signal, signal
from icurisk.feature_sets.series import Series
from icurisk.models.explanation.variables import Variables
from icurisk.sources.cohort import Cohort


class Shown(NamedTuple):
    signal: Signal
    hours: Floats
    values: Floats


class Readings:
    """The plausible readings of a cohort's stays."""

    def __init__(self, variables: Variables, cohort: Cohort) -> None:
        stays, positions = cohort.stays.height, range(len(variables.names))
        events = clean(cohort.events, plausible_bounds())[0]
        self._signals = [variables.described(position) for position in positions]
        self._sources = [
            (name,) if name == hourly.OXYGEN_RATIO else variables.sources(position)
            for position, name in enumerate(variables.names)
        ]
        every = dict.fromkeys(name for names in self._sources for name in names)
        self._cells = {name: cell for cell, name in enumerate(every)}
        ratio = hourly.signal_series(events, stays, (hourly.signal(hourly.OXYGEN_RATIO),))
        ratios = pl.DataFrame({"stay": ratio.cell, "hours": ratio.hours, "value": ratio.value})
        ratios = ratios.with_columns(variable=pl.lit(hourly.OXYGEN_RATIO, pl.Categorical))
        both = pl.concat([events.select(ratios.columns), ratios], how="vertical_relaxed")
        self._series = Series.of(both, stays, list(every))
        self._starts = np.searchsorted(self._series.cell, np.arange(stays * len(every) + 1))

    def of(self, stay: int, position: int, start: float, end: float) -> Shown:
        """A variable's readings. Where its sources differ in unit, those of the latest source."""
        shown = self._signals[position]
        found = {name: self._between(stay, name, start, end) for name in self._sources[position]}
        found = {name: pair for name, pair in found.items() if len(pair[0])}
        if not found:
            return Shown(shown, np.empty(0), np.empty(0))
        newest = signal(max(found, key=lambda name: found[name][0][-1]))
        if not shown.unit.startswith(newest.unit):
            shown = replace(newest, name=shown.name)
        alike = [pair for name, pair in found.items() if signal(name).unit == newest.unit]
        hours, values = map(np.concatenate, zip(*alike, strict=True))
        order = np.argsort(hours, kind="stable")
        return Shown(shown, hours[order], values[order])

    def _between(self, stay: int, name: str, start: float, end: float) -> tuple[Floats, Floats]:
        cell = stay * len(self._cells) + self._cells[name]
        run = slice(self._starts[cell], self._starts[cell + 1])
        hours, values = self._series.hours[run], self._series.value[run]
        inside = (hours >= start) & (hours <= end)
        return hours[inside], values[inside]
