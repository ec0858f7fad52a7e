"""What is measured in simulated stays, when, and with which recording errors."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from scipy.special import ndtri

from icurisk.arrays import Bools, Floats, Ints
from icurisk.clinical.dictionary import load_data_file, variables
from icurisk.sources.cohort import EVENTS, conform

TREND_HOURS = 48.0
"""Severity moves by its `trend` over this time, and then holds."""

_ORGAN_CORRELATION = 0.85
_HEIGHT_KNOWN, _WEIGHT_KNOWN, _EMPTY_RECORDS = 0.52, 0.92, 0.001
_REPEATED_TIMES = {"MAP": 0.013, "Urine": 0.012, "Temp": 0.002}


@dataclass(frozen=True)
class _Series:
    typical: float
    between: float
    within: float
    severity: float = 0
    organ: str | None = None
    step: float = 1


@dataclass(frozen=True)
class _Panel:
    share: float
    rows: float
    variables: dict[str, _Series]
    sicker: float = 0
    unless: str | None = None
    lab: bool = False


@dataclass(frozen=True)
class _Error:
    share: float
    times: float = 0
    plus: float = 0


@dataclass(frozen=True)
class _Profile:
    panels: dict[str, _Panel]
    errors: dict[str, list[_Error]]


@cache
def _profile() -> _Profile:
    return load_data_file("icurisk.sources.simulation", "physiology.toml", _Profile)


class Physiology:
    """The hidden state of some stays, from which any number of measurements can be drawn."""

    def __init__(self, severity: Floats, trend: Floats, rng: np.random.Generator) -> None:
        self.severity, self.trend, self.rng = severity, trend, rng
        self._series: dict[str, _Series] = {}
        self._own_level: dict[str, Floats] = {}
        self.has_panel: dict[str, Bools] = {}
        organs: defaultdict[str, Floats] = defaultdict(self._noise)
        for panel_name, panel in _profile().panels.items():
            has = self._correlated(severity, panel.sicker) > ndtri(1 - panel.share)
            self.has_panel[panel_name] = has & ~self.has_panel.get(panel.unless or "", np.False_)
            for name, series in panel.variables.items():
                own = self._correlated(organs[series.organ or name], _ORGAN_CORRELATION)
                self._series[name] = series
                self._own_level[name] = own * math.sqrt(1 - series.severity**2)

    def measure(self, name: str, stay: Ints, hours: Floats) -> Floats:
        """A rounded, plausible value for each pair of a stay's row and a time."""
        series = self._series[name]
        elapsed = np.clip(hours / TREND_HOURS, 0, 1)
        severity = self.severity[stay] + self.trend[stay] * (elapsed - 0.5)
        level = series.severity * severity + self._own_level[name][stay]
        noise = self.rng.standard_normal(len(stay), dtype=np.float32)
        value = series.typical * np.exp(series.between * level + series.within * noise)
        rounded: Floats = np.round(np.rint(value / series.step) * series.step, 2)
        return rounded.clip(*variables()[name].plausible)

    def _noise(self) -> Floats:
        return self.rng.standard_normal(len(self.severity))

    def _correlated(self, standard: Floats, correlation: float) -> Floats:
        return correlation * standard + math.sqrt(1 - correlation**2) * self._noise()


def draw_events(body: Physiology, male: Bools, until: Floats, before: Floats) -> pl.DataFrame:
    """Each stay's events up to the hour `until`, and labs from up to `before` hours earlier."""
    rng, count = body.rng, len(male)
    recorded = rng.random(count) >= _EMPTY_RECORDS
    drawn: dict[str, tuple[Ints, Floats, Floats]] = {}
    for panel_name, panel in _profile().panels.items():
        stays = np.flatnonzero(body.has_panel[panel_name] & recorded)
        stay, hours = _times(stays, until[stays], panel.rows, rng)
        if panel.lab:
            early = stays[(before[stays] >= 1) & (rng.random(len(stays)) < 0.6)]
            earlier = np.minimum(before[early], 24) * rng.uniform(0.05, 0.95, len(early))
            stay, hours = np.append(stay, early), np.append(hours, -np.rint(earlier * 60) / 60)
        if "Weight" in panel.variables:
            admitted = np.flatnonzero(rng.random(count) < _WEIGHT_KNOWN)
            stay, hours = np.append(admitted, stay), np.append(np.zeros(len(admitted)), hours)
        for name in panel.variables:
            again = _some(len(stay), _REPEATED_TIMES.get(name, 0), rng)
            who, when = np.append(stay, stay[again]), np.append(hours, hours[again])
            drawn[name] = who, when, body.measure(name, who, when)
    measured = np.flatnonzero(rng.random(count) < _HEIGHT_KNOWN)
    inches = np.rint(rng.normal(np.where(male[measured], 69.5, 63.5), 3))
    drawn["Height"] = measured, np.zeros(len(measured)), np.round(inches * 2.54, 1)

    for name, errors in _profile().errors.items():
        value = drawn[name][2]
        for error in errors:
            wrong = _some(len(value), error.share, rng)
            value[wrong] = np.round(value[wrong] * error.times + error.plus, 1)
    stay, hours, value = (np.concatenate(column) for column in zip(*drawn.values(), strict=True))
    names = np.repeat(np.arange(len(drawn)), [len(rows[0]) for rows in drawn.values()])
    variable = pl.Series(list(drawn), dtype=pl.Categorical).gather(names)
    columns = {"stay": stay, "hours": hours, "variable": variable, "value": value}
    return conform(pl.DataFrame(columns), EVENTS)


def _times(
    stays: Ints, until: Floats, rows: float, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Roughly regular times on whole minutes, a little denser early in the stay."""
    counts = 1 + rng.poisson((rows - 1) * until / TREND_HOURS)
    position = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    share = (position + rng.random(len(position))) / np.repeat(counts, counts)
    minutes = np.rint(share * (0.8 + 0.2 * share) * np.repeat(until * 60, counts))
    return np.repeat(stays, counts), minutes / 60


def _some(rows: int, share: float, rng: np.random.Generator) -> Ints:
    """A random share of the rows, rounded up so that small cohorts hold every kind of error."""
    return rng.choice(rows, math.ceil(rows * share), replace=False)
