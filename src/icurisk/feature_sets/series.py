"""The one windowed aggregation: every statistic of every variable of every stay at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats, Ints
lazy from icurisk.feature_sets.ordering import in_runs


def positions(variable: pl.Series, names: Sequence[str]) -> Ints:
    """Each event's position in `names`, or -1. Looking up category codes avoids any string work."""
    wanted = pl.Series(list(names), dtype=pl.Categorical)
    wanted_codes = wanted.to_physical().to_numpy()
    codes = variable.cast(pl.Categorical).to_physical().to_numpy()
    lookup = np.full(max(codes.max(initial=0), wanted_codes.max(initial=0)) + 1, -1, dtype=np.int32)
    lookup[wanted_codes] = np.arange(len(names))
    return lookup.take(codes)


def runs_of(
    events: pl.DataFrame, position: Ints, stays: int, variables: int
) -> tuple[Ints, Floats, Floats]:
    """Where each stay's run of each variable starts, and the sorted hours and values.

    `position` is each event's variable, or -1 to leave it out.
    """
    cell = events["stay"].to_numpy().astype(np.int64)
    cell *= variables
    cell += position
    cell[(position < 0) | events["value"].is_null().to_numpy()] = -1
    return _sorted(cell, events["hours"].to_numpy(), events["value"].to_numpy(), stays * variables)


def _sorted(cell: Ints, first: Floats, second: Floats, cells: int) -> tuple[Ints, Floats, Floats]:
    # Numba would compile the sort again for each mix of arrays that can and cannot be written to.
    keys = [np.ascontiguousarray(key, float).view() for key in (first, second)]
    for key in keys:
        key.flags.writeable = False
    return in_runs(cell, *keys, cells)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Series:
    """Readings in time order, with one contiguous run for each stay and variable.

    Each statistic is an array of stays by variables, NaN where there is no reading. A stay's
    statistics depend on its own readings alone.
    """

    stays: int
    variables: tuple[str, ...]
    cell: Ints
    """For each reading, its stay x the number of variables + its variable."""
    hours: Floats
    value: Floats

    @classmethod
    def of(cls, events: pl.DataFrame, stays: int, variables: Sequence[str]) -> Series:
        """The readings of these variables. Ties in time go by value, so row order never counts."""
        position = positions(events["variable"], variables)
        starts, hours, value = runs_of(events, position, stays, len(variables))
        cell = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        return cls(stays, tuple(variables), cell, hours, value)

    def where(self, keep: Bools) -> Series:
        if keep.all():
            return self
        return replace(self, cell=self.cell[keep], hours=self.hours[keep], value=self.value[keep])

    def between(self, start: float, end: float) -> Series:
        """The readings after `start`, up to and including `end`. A start of 0 includes hour 0."""
        after = self.hours >= 0 if start == 0 else self.hours > start
        return self.where(after & (self.hours <= end))

    @cached_property
    def starts(self) -> Ints:
        """Where each run begins."""
        return np.flatnonzero(np.diff(self.cell, prepend=-1))

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts, append=len(self.cell))

    def _to_table(self, per_run: Floats | Ints, absent: float = np.nan) -> Floats:
        """One number a run, as an array of stays by variables."""
        table = np.full(self.stays * len(self.variables), absent)
        table[self.cell[self.starts]] = per_run
        return table.reshape(self.stays, len(self.variables))

    def count(self) -> Floats:
        return self._to_table(self.lengths, absent=0.0)

    def total(self) -> Floats:
        return self._to_table(self._sums(self.value))

    def mean(self, weights: Floats | None = None) -> Floats:
        if weights is None:
            return self._to_table(self._sums(self.value) / self.lengths)
        return self._to_table(self._sums(self.value * weights) / self._sums(weights))

    def minimum(self) -> Floats:
        return self._to_table(np.minimum.reduceat(self.value, self.starts))

    def maximum(self) -> Floats:
        return self._to_table(np.maximum.reduceat(self.value, self.starts))

    def first(self) -> Floats:
        return self._to_table(self.value[self.starts])

    def last(self) -> Floats:
        return self._to_table(self.value[self.starts + self.lengths - 1])

    def quantile(self, share: float) -> Floats:
        """Interpolated linearly, as `numpy.quantile` does."""
        position = (self.lengths - 1) * share
        below = self._by_value[self.starts + np.floor(position).astype(int)]
        above = self._by_value[self.starts + np.ceil(position).astype(int)]
        return self._to_table(below + (above - below) * (position % 1))

    def deviation(self) -> Floats:
        """The sample standard deviation; NaN for a single reading."""
        squares = self._sums(self._centred(self.value) ** 2)
        return self._to_table(
            np.sqrt(squares / np.where(self.lengths > 1, self.lengths - 1, np.nan))
        )

    def slope(self) -> Floats:
        """The least-squares change an hour; NaN unless there are two distinct times."""
        hours = self._centred(self.hours)
        span = self.hours[self.starts + self.lengths - 1] - self.hours[self.starts]
        squares = np.where(span > 0, self._sums(hours**2), np.nan)
        return self._to_table(self._sums(hours * self._centred(self.value)) / squares)

    def _sums(self, per_reading: Floats) -> Floats:
        return np.add.reduceat(per_reading, self.starts)

    def _centred(self, per_reading: Floats) -> Floats:
        return per_reading - np.repeat(self._sums(per_reading) / self.lengths, self.lengths)

    @cached_property
    def _by_value(self) -> Floats:
        return _sorted(self.cell, self.value, self.value, self.stays * len(self.variables))[1]
