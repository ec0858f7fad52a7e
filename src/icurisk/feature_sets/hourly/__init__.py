"""The `hourly` feature set: the harm of each signal over the two days before any hour of a stay."""

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.clinical.dictionary import variables
from icurisk.clinical.harm import Side, harms
from icurisk.feature_sets import rich
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.columns import Column, Features, Request
from icurisk.feature_sets.derived import readings
from icurisk.feature_sets.hourly.signals import (
    Signal,
    signal,
    signal_series,
    signals_of,
    sources_of,
)
from icurisk.feature_sets.hourly.summaries import (
    HOUR,
    SILENT_HOURS,
    SUMMARIES,
    feed_column,
    feeds_of,
    summaries_of,
)
from icurisk.feature_sets.rich.admission import admission_columns
from icurisk.sources.cohort import Cohort
lazy from icurisk.feature_sets.hourly.windows import summarise

_BEDSIDE = ("vital signs", "GCS", "urine", "treatments")
_LARGEST = 1e30


def choose_inputs(usage: pl.DataFrame) -> tuple[str, ...]:
    """As for `rich`. A source's own variable may not take the name of a pooled signal."""
    return tuple(n for n in rich.choose_inputs(usage) if n in variables() or n not in harms())


def build(cohort: Cohort, request: Request) -> Features:
    inputs, stays = request.inputs or (), cohort.stays.height
    signals = signals_of(inputs)
    events, dropped = clean_events(cohort, signals)
    measured = Record(events, stays, signals).at(np.arange(stays), np.full(stays, request.hours))
    described, values, unrecorded = admission_columns(cohort)
    return Features(
        np.hstack([values, measured], dtype=np.float32),
        described + measured_columns(signals),
        inputs,
        dropped,
        unrecorded=frozenset(unrecorded),
    )


def clean_events(
    cohort: Cohort, signals: tuple[Signal, ...]
) -> tuple[pl.DataFrame, dict[str, int]]:
    return clean(readings(cohort.events, *sources_of(signals)), plausible_bounds())


def measured_columns(signals: tuple[Signal, ...]) -> tuple[Column, ...]:
    """The columns after those of the admission."""
    summaries = (summary.column for summary in summaries_of(signals))
    return (*summaries, HOUR, SILENT_HOURS, *map(feed_column, feeds_of(signals)))


class Record:
    """Some stays' readings as points of harm, ready to be summarised at any hour."""

    def __init__(self, events: pl.DataFrame, stays: int, signals: tuple[Signal, ...]) -> None:
        series = signal_series(events, stays, signals)
        self.signals = signals
        self.times = np.ascontiguousarray(series.hours, dtype=np.float64)
        self.starts = np.searchsorted(series.cell, np.arange(stays * len(signals) + 1))
        self.values = np.tile(series.value.clip(-_LARGEST, _LARGEST), (3, 1))
        of_signal = (series.cell % max(len(signals), 1)).astype(np.int16)
        for position, one in enumerate(signals):
            if one.harm is not None:
                own = np.flatnonzero(of_signal == position)
                for side, points in enumerate(one.harm.points(series.value[own])):
                    self.values[side, own] = points
                if one.harm.pattern:
                    self.values[-1, own] = series.value[own].clip(*one.harm.pattern)

    def at(self, stays: Ints, hours: Floats) -> Floats:
        """The `measured_columns` of each stay at its hour. Later readings have no part in them."""

        signals, summaries = self.signals, summaries_of(self.signals)
        channels = list(dict.fromkeys((s.signal.name, s.side) for s in summaries))
        names = [one.name for one in signals]
        layout = [_channel(names.index(name), signal(name), side) for name, side in channels]
        lasts = np.array([(one.harm and one.harm.lasts) or np.inf for one in signals], dtype=float)
        found, ends, silent = summarise(
            self.starts,
            self.times,
            self.values,
            np.array([one.feed in _BEDSIDE for one in signals], dtype=bool),
            np.array(layout, dtype=np.int64).reshape(-1, 5),
            lasts,
            np.array(stays, dtype=np.int64),
            np.array(hours, dtype=np.float64),
        )
        owners = [signals[position] for position, *_ in layout]
        # A drug or support that nobody charted was not given. Oxygen often is, without an entry.
        treatments = [one.feed == "treatments" and one.name != "FiO2" for one in owners]
        found[:, treatments] = np.nan_to_num(found[:, treatments])
        fresh = found[:, :, SUMMARIES.index("fresh")]
        feeds = [
            np.fmax.reduce(fresh[:, [one.feed == feed for one in owners]], axis=1)
            for feed in feeds_of(signals)
        ]
        places = [
            channels.index((s.signal.name, s.side)) * len(SUMMARIES) + SUMMARIES.index(s.name)
            for s in summaries
        ]
        flat = found.reshape(len(ends), len(channels) * len(SUMMARIES))
        state = np.column_stack([ends, silent, *feeds])
        return np.hstack([flat.take(np.array(places, dtype=int), axis=1), state], dtype=np.float32)


def _channel(position: int, one: Signal, side: Side | None) -> tuple[int, ...]:
    """As `summarise` takes it. The last row of values holds the readings themselves."""
    row = list(one.harm.scales).index(side) if one.harm and side else -1
    pattern = one.harm is not None and side is None
    return position, row, one.name == "Urine", one.feed == "labs", pattern
