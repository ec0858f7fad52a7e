"""`Measurements`: what the scorer is given, whether it came from events or from a table."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.sources.table.headers import table_variables

DAY_HOURS = 24.0
SUPPORT = ("MechVent", "CPAP")

# With fewer stays than this, nobody having a value may be chance, and not a gap in the source.
_STAYS_THAT_SHOW_A_GAP = 30

HIGH_FIO2 = 0.5
_DRY_AIR_MMHG = 713  # At sea level.
_RESPIRATORY_QUOTIENT = 0.8


class Readings(NamedTuple):
    """Any number a stay, in the standard unit. A category's are the positions of its levels."""

    stay: Ints
    value: Floats

    @classmethod
    def of(cls, per_stay: Floats) -> "Readings":
        stay = np.flatnonzero(~np.isnan(per_stay))
        return cls(stay, per_stay[stay])

    @classmethod
    def joined(cls, parts: Iterable["Readings"]) -> "Readings":
        stays, values = zip(*parts, strict=True)
        return cls(np.concatenate(stays), np.concatenate(values))

    def highest(self, stays: int) -> Floats:
        """For each stay; NaN where it has no reading."""
        highest = np.full(stays, np.nan)
        np.fmax.at(highest, self.stay, self.value)
        return highest

    def lowest(self, stays: int) -> Floats:
        return -Readings(self.stay, -self.value).highest(stays)


@dataclass
class Measurements:
    stays: int
    readings: dict[str, Readings] = field(default_factory=dict)
    """For each variable that the source has a place for."""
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
        if variable not in self.readings:
            return np.full(self.stays, np.nan)
        return self.readings[variable].highest(self.stays)

    def add(self, variable: str, readings: Readings) -> None:
        if variable in self.readings:
            readings = Readings.joined([self.readings[variable], readings])
        self.readings[variable] = readings

    def add_admission_type(self, codes: Floats) -> None:
        """With the two flags that other scores read from it."""
        known = Readings.of(codes)
        self.add("AdmissionType", known)
        levels = list(table_variables().categories["AdmissionType"].levels)
        for flag, level in (
            ("ElectiveSurgery", "scheduled surgical"),
            ("EmergencySurgery", "unscheduled surgical"),
        ):
            self.add(flag, Readings(known.stay, 1.0 * (known.value == levels.index(level))))


def level_codes(variable: str, labels: pl.Series) -> Floats:
    levels = list(table_variables().categories[variable].levels)
    return labels.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Float64).to_numpy()


def daily_urine(total: Floats, hours: Floats) -> Floats:
    """A total collected over `hours`, as a rate a day. Irrigant never makes it negative."""
    hours = np.where(hours > 0, hours, np.nan)
    return np.round(np.maximum(total, 0) * DAY_HOURS / hours, 6)


def oxygen_variables(
    pao2: Floats, fio2: Floats, paco2: Floats, supported: Floats
) -> dict[str, Floats]:
    """What the scores read from each blood gas; NaN where it does not apply."""
    # Rounded, or 55 / 0.55 would fall just short of a cut-off at 100.
    ratio = np.round(pao2 / fio2, 5)
    gradient = np.round(_DRY_AIR_MMHG * fio2 - paco2 / _RESPIRATORY_QUOTIENT - pao2, 6)
    return {
        "PFRatio": ratio,
        "SupportedPFRatio": np.where(supported == 1, ratio, np.nan),
        "GradientOnHighFiO2": np.where(fio2 >= HIGH_FIO2, gradient, np.nan),
        "PaO2OnLowFiO2": np.where(fio2 >= HIGH_FIO2, np.nan, pao2),
    }
