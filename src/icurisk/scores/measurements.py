"""`Measurements`: what the scorer is given, whether it came from events or from a table."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.clinical.dictionary import dictionary

DAY_HOURS = 24.0

# With fewer stays than this, nobody having a value may be chance, and not a gap in the source.
_STAYS_THAT_SHOW_A_GAP = 30


class Readings(NamedTuple):
    """Values in the standard unit, any number for each stay. A category's are level positions."""

    stay: Ints
    value: Floats

    @classmethod
    def of(cls, per_stay: Floats) -> "Readings":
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


@dataclass
class Measurements:
    stays: int
    readings: dict[str, Readings] = field(default_factory=dict)
    """For each variable that the source can record."""
    points: dict[str, Floats] = field(default_factory=dict)
    """For each item whose points the source gives itself."""
    units: dict[str, str] = field(default_factory=dict)
    """The unit in which a variable was given."""
    dropped: dict[str, int] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def holds(self, variable: str) -> bool:
        return variable in self.readings and self.shows(len(self.readings[variable].value))

    def shows(self, count: int) -> bool:
        """Whether so many values are enough to say that the source records a thing."""
        return count > 0 or self.stays < _STAYS_THAT_SHOW_A_GAP

    def highest(self, variable: str) -> Floats:
        return self.readings.get(variable, _NO_READINGS).highest(self.stays)

    def total(self, variable: str) -> Floats:
        return self.readings.get(variable, _NO_READINGS).total(self.stays)

    def add(self, variable: str, readings: Readings) -> None:
        stay, value = self.readings.get(variable, _NO_READINGS)
        self.readings[variable] = Readings(np.r_[stay, readings.stay], np.r_[value, readings.value])


def level_codes(variable: str, labels: pl.Series) -> Floats:
    levels = list(dictionary()[variable].levels)
    return labels.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Float64).to_numpy()
