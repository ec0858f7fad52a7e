"""`Timeline`: signals binned into equal time steps, so that charting frequency matters less."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.series import Series

STEPS = 48

# The challenge charts ventilation about every four hours, and never charts its end.
_SUPPORT_HOLDS_HOURS = 6.0


@dataclass(frozen=True)
class Timeline:
    """Each array, and each method's result, has the shape (stays, names, steps)."""

    names: tuple[str, ...]
    hours: float
    counts: Ints
    totals: NDArray[Any]

    @classmethod
    def of(cls, window: Series, hours: float) -> Timeline:
        step = np.minimum(window.hours * (STEPS / hours), STEPS - 1).astype(np.int64)
        place = window.cell * STEPS + step
        shape = (window.stays, len(window.variables), STEPS)
        counts = np.bincount(place, minlength=np.prod(shape)).reshape(shape)
        totals = np.bincount(place, window.value, minlength=counts.size).reshape(shape)
        return cls(window.variables, hours, counts, totals)

    @property
    def step_ends(self) -> Floats:
        return np.arange(1, STEPS + 1) * (self.hours / STEPS)

    def means(self, *names: str) -> Floats:
        """NaN in a step without a reading."""
        counts = self._of(self.counts, names)
        return self._of(self.totals, names) / np.where(counts > 0, counts, np.nan)

    def in_use(self, *names: str) -> Floats:
        """1 while a support is on: from a positive reading until a zero, for six hours at most."""
        means = self.means(*names)
        age = np.arange(STEPS) - _latest_step(means)
        fresh = age * (self.hours / STEPS) < _SUPPORT_HOLDS_HOURS
        return ((carried_forward(means) > 0) & fresh).astype(np.float64)

    def rate(self, name: str, span_hours: float) -> Floats:
        """The amount an hour over the span before each step's end; NaN until the first reading."""
        steps = int(np.clip(round(span_hours * STEPS / self.hours), 1, STEPS))
        amount = self._of(self.totals, (name,)).cumsum(axis=-1)
        amount[..., steps:] -= amount[..., : STEPS - steps].copy()
        hours = np.minimum(self.step_ends, self.step_ends[steps - 1])
        begun = self._of(self.counts, (name,)).cumsum(axis=-1) > 0
        return np.where(begun, amount.clip(min=0) / hours, np.nan)

    def _of(self, table: NDArray[Any], names: tuple[str, ...]) -> Floats:
        """A name that the timeline lacks has no readings."""
        chosen = np.zeros((len(table), len(names), STEPS))
        for position, name in enumerate(names):
            if name in self.names:
                chosen[:, position] = table[:, self.names.index(name)]
        return chosen


def carried_forward(means: Floats) -> Floats:
    """Each gap filled with the value before it."""
    return np.take_along_axis(means, _latest_step(means), axis=-1)


def average(values: Floats) -> Floats:
    """The mean of the steps that have a value."""
    present = ~np.isnan(values)
    count = present.sum(axis=-1)
    mean: Floats = np.where(present, values, 0).sum(axis=-1) / np.where(count > 0, count, np.nan)
    return mean


def _latest_step(means: Floats) -> Ints:
    return np.maximum.accumulate(~np.isnan(means) * np.arange(STEPS, dtype=np.int8), axis=-1)
