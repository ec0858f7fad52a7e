"""The variables that scores read but sources do not record, derived alike for tables and events."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats, Ints
from icurisk.clinical.dictionary import dictionary, urea_as_bun
from icurisk.scores.measurements import DAY_HOURS, Measurements, Readings

SUPPORT = ("MechVent", "CPAP")

_CUFF_PRESSURES = {"SysABP": "NISysABP", "MAP": "NIMAP"}
_SURGERY = {"ElectiveSurgery": "scheduled surgical", "EmergencySurgery": "unscheduled surgical"}
_DISEASES = {
    "MetastaticCancer": "metastatic cancer",
    "HaematologicMalignancy": "haematologic malignancy",
    "AIDS": "AIDS",
}
MADE_FROM: dict[str, tuple[str, ...]] = {
    **{name: (cuff,) for name, cuff in _CUFF_PRESSURES.items()},
    **dict.fromkeys(_SURGERY, ("AdmissionType",)),
    "BUN": ("Urea",),
    "DailyUrine": ("Urine", "UrineTotal", "UrineIrrigant", "UrineHours"),
    "PFRatio": ("PaO2", "FiO2"),
    "SupportedPFRatio": ("PFRatio", "PaO2", "FiO2", *SUPPORT),
    "RespiratorySupport": SUPPORT,
    "GradientOnHighFiO2": ("AaGradient", "PaO2", "PaCO2", "FiO2"),
    "PaO2OnLowFiO2": ("PaO2", "FiO2"),
    "ChronicDisease": tuple(_DISEASES),
}

_HIGH_FIO2 = 0.5
_DRY_AIR_MMHG = 713  # At sea level.
_RESPIRATORY_QUOTIENT = 0.8


class BloodGases(NamedTuple):
    """Values that belong to one moment: a row for each gas, a column for each recorded variable."""

    stay: Ints
    values: dict[str, Floats]


def with_inputs(names: Iterable[str]) -> set[str]:
    """These variables, and those that they can be derived from."""
    return {source for name in names for source in (name, *MADE_FROM.get(name, ()))}


def derive(found: Measurements, gases: BloodGases) -> None:
    """Add every variable of `MADE_FROM` whose inputs were found."""
    given = found.readings
    for name, cuff in _CUFF_PRESSURES.items():
        if cuff in given:
            found.add(name, given[cuff])
    if "Urea" in given:
        stay, urea = given["Urea"]
        found.add("BUN", Readings(stay, urea_as_bun(pl.Series(urea)).to_numpy()))
    if "AdmissionType" in given:
        stay, level = given["AdmissionType"]
        for flag, name in _SURGERY.items():
            found.add(flag, Readings(stay, 1.0 * (level == _position("AdmissionType", name))))
    # With only some of the flags, a patient with one of the other diseases would seem to have none.
    if _DISEASES.keys() <= given.keys():
        for flag, name in _DISEASES.items():
            stay, present = given[flag]
            found.add("ChronicDisease", Readings(stay, present * _position("ChronicDisease", name)))
    if given.keys() & SUPPORT:
        found.add("RespiratorySupport", Readings.of(np.fmax(*map(found.highest, SUPPORT))))
    _add_daily_urine(found)
    _add_oxygenation(found, gases)


def _position(category: str, level: str) -> int:
    return list(dictionary()[category].levels).index(level)


def _add_daily_urine(found: Measurements) -> None:
    """The total less irrigant, never below zero, as a rate a day."""
    if "Urine" in found.readings:
        found.add("UrineTotal", Readings.of(found.total("Urine")))
    if "UrineTotal" in found.readings:
        stay, total = found.readings["UrineTotal"]
        net = np.maximum(total - np.nan_to_num(found.total("UrineIrrigant"))[stay], 0)
        hours = np.nan_to_num(found.highest("UrineHours"), nan=DAY_HOURS)[stay]
        timed = hours > 0
        daily = np.round(net[timed] * DAY_HOURS / hours[timed], 6)
        found.add("DailyUrine", Readings(stay[timed], daily))


def _add_oxygenation(found: Measurements, gases: BloodGases) -> None:
    gas = dict(gases.values)

    def add(name: str, values: Floats, applies: Bools | bool = True) -> None:
        known = np.logical_and(applies, ~np.isnan(values))
        found.add(name, Readings(gases.stay[known], values[known]))

    if "PaO2" in gas and "FiO2" in gas:
        if "PFRatio" not in gas:
            # Rounded, or 55 / 0.55 would fall just short of a cut-off at 100.
            gas["PFRatio"] = np.round(gas["PaO2"] / gas["FiO2"], 5)
            found.units["PFRatio"] = found.units.get("PaO2", "mmHg")
            add("PFRatio", gas["PFRatio"])
        if "PaCO2" in gas and "AaGradient" not in gas:
            alveolar = _DRY_AIR_MMHG * gas["FiO2"] - gas["PaCO2"] / _RESPIRATORY_QUOTIENT
            gas["AaGradient"] = np.round(alveolar - gas["PaO2"], 6)
    if "AaGradient" in gas and "FiO2" in gas:
        high = gas["FiO2"] >= _HIGH_FIO2
        add("GradientOnHighFiO2", gas["AaGradient"], high)
        if "PaO2" in gas:
            add("PaO2OnLowFiO2", gas["PaO2"], ~high)
    if "PFRatio" in gas and "RespiratorySupport" in found.readings:
        add("SupportedPFRatio", gas["PFRatio"], gas["supported"] == 1)
        found.units.setdefault("SupportedPFRatio", found.units["PFRatio"])
