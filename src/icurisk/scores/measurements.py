"""`Measurements`: what the scorer is given, whether it came from events or from a table."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats, Ints
from icurisk.clinical.dictionary import dictionary, unit_names
from icurisk.scores.inputs import with_inputs

DAY_HOURS = 24.0

# Fewer stays may all lack a bedside value by chance, and not through a gap in the source.
_STAYS_THAT_SHOW_A_GAP = 30


class Readings(NamedTuple):
    """Values in the standard unit, any number for each stay. A category's are level positions."""

    stay: Ints
    value: Floats

    @classmethod
    def of(cls, per_stay: Floats) -> Readings:
        stay = np.flatnonzero(~np.isnan(per_stay))
        return cls(stay, per_stay[stay])

    def highest(self, stays: int) -> Floats:
        """For each stay; NaN where it has no reading."""
        highest = np.full(stays, np.nan)
        np.fmax.at(highest, self.stay, self.value)
        return highest

    def total(self, stays: int) -> Floats:
        summed = np.bincount(self.stay, self.value, stays)
        return np.where(np.bincount(self.stay, minlength=stays) > 0, summed, np.nan)

    def lowest(self, stays: int) -> Floats:
        return -Readings(self.stay, -self.value).highest(stays)


_NO_READINGS = Readings.of(np.empty(0))


class Samples(NamedTuple):
    """Values that belong to one moment, such as a blood gas: a row for each moment."""

    stay: Ints
    values: dict[str, Floats]


@dataclass
class Measurements:
    stays: int
    assume_recorded: bool = False
    """A database or a model says what is recorded, so a few stays need not show it all."""
    readings: dict[str, Readings] = field(default_factory=dict)
    """For each variable that the source can record."""
    units: dict[str, Floats] = field(default_factory=dict)
    """Beside each reading, the `unit_code` in which it was given; NaN for the standard unit."""
    samples: list[Samples] = field(default_factory=list)
    points: dict[str, Floats] = field(default_factory=dict)
    """For each item whose points the source gives itself."""
    impossible: list[tuple[str, Readings]] = field(default_factory=list)
    """The values that were dropped, with their variable."""
    dropped: dict[str, int] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def holds(self, variable: str) -> bool:
        """Whether the source records it. A lab test may simply not have been ordered."""
        return variable in self.readings and (
            is_lab(variable) or self.shows(len(self.readings[variable].value))
        )

    def shows(self, count: int) -> bool:
        """Whether so many values are enough to say that the source records a thing."""
        return count > 0 or (self.assume_recorded and self.stays < _STAYS_THAT_SHOW_A_GAP)

    def highest(self, variable: str) -> Floats:
        return self.readings.get(variable, _NO_READINGS).highest(self.stays)

    def lowest(self, variable: str) -> Floats:
        return self.readings.get(variable, _NO_READINGS).lowest(self.stays)

    def total(self, variable: str) -> Floats:
        return self.readings.get(variable, _NO_READINGS).total(self.stays)

    def is_yes(self, variable: str) -> Bools:
        return np.equal(self.highest(variable), 1)

    def add(self, variable: str, readings: Readings, units: Floats | float = np.nan) -> None:
        stay, value = self.readings.get(variable, _NO_READINGS)
        own = np.broadcast_to(units, len(readings.stay))
        self.units[variable] = np.r_[self.units.get(variable, [])[: len(stay)], own]
        self.readings[variable] = Readings(np.r_[stay, readings.stay], np.r_[value, readings.value])

    def replace(self, variable: str, per_stay: Floats) -> None:
        self.readings.pop(variable, None)
        self.add(variable, Readings.of(per_stay))


def is_lab(variable: str) -> bool:
    return any(dictionary()[name].lab for name in with_inputs([variable]) if name in dictionary())


def unit_code(unit: str) -> int:
    """The number that stands for a unit, here and in the events' column `unit`."""
    return unit_names().index(unit)


def level_codes(variable: str, labels: pl.Series) -> Floats:
    levels = list(dictionary()[variable].levels)
    return labels.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Float64).to_numpy()
