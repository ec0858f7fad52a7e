"""The variables that scores read but sources do not record, derived alike for tables and events."""

import numpy as np
import polars as pl

from icurisk.arrays import Bools, Floats
from icurisk.clinical.dictionary import dictionary, urea_as_bun
from icurisk.scores.inputs import CUFF_PRESSURES, DISEASES, LEVEL_FLAGS, STAND_INS, SUPPORT
from icurisk.scores.measurements import DAY_HOURS, Measurements, Readings, Samples

NORMAL_GCS = {"GCS": 15, "GCSEyes": 4, "GCSMotor": 6, "GCSVerbal": 5}

_HIGH_FIO2 = 0.5
_DRY_AIR_MMHG = 713  # At sea level.
_RESPIRATORY_QUOTIENT = 0.8
_OLIGURIA_ML = 410


def derive(found: Measurements, gases: Samples) -> None:
    """Add every variable of `MADE_FROM` whose inputs were found."""
    given = found.readings
    for name, cuff in CUFF_PRESSURES.items():
        if cuff in given:
            found.add(name, given[cuff])
    for name, other in STAND_INS.items():
        if other in given and name not in given:
            found.add(name, given[other])
    if "Urea" in given:
        stay, urea = given["Urea"]
        found.add("BUN", Readings(stay, urea_as_bun(pl.Series(urea)).to_numpy()))
    if "GCS" in given:
        found.add("GCSPointsLost", Readings.of(NORMAL_GCS["GCS"] - found.lowest("GCS")))
    if "HoursBeforeICU" in given:
        days = found.highest("HoursBeforeICU") / DAY_HOURS
        found.add("RootDaysBeforeICU", Readings.of(np.sqrt(days)))
    if given.keys() & SUPPORT:
        found.add("RespiratorySupport", Readings.of(np.fmax(*map(found.highest, SUPPORT))))
    _add_categories(found)
    _add_daily_urine(found)
    _add_oxygenation(found, gases)


def _add_categories(found: Measurements) -> None:
    given = found.readings
    for category in LEVEL_FLAGS.keys() & given.keys():
        stay, level = given[category]
        for flag, start in LEVEL_FLAGS[category].items():
            is_it = np.array([name.startswith(start) for name in dictionary()[category].levels])
            found.add(flag, Readings(stay, 1.0 * is_it[level.astype(int)]))
    # With only some of the flags, a patient with one of the other diseases would seem to have none.
    if DISEASES.keys() <= given.keys():
        levels = list(dictionary()["ChronicDisease"].levels)
        for flag, name in DISEASES.items():
            stay, present = given[flag]
            found.add("ChronicDisease", Readings(stay, present * levels.index(name)))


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
        new = (found.lowest("DailyUrine") < _OLIGURIA_ML) & ~found.is_yes("ChronicDialysis")
        found.add("NewOliguria", Readings.of(1.0 * new))


def _add_oxygenation(found: Measurements, gases: Samples) -> None:
    """`gases` also has the columns `unit`, `supported` and `intubated`."""
    gas = dict(gases.values)
    unknown = np.full(len(gases.stay), np.nan)

    def add(name: str, values: Floats, applies: Bools | bool = True) -> None:
        known = np.logical_and(applies, ~np.isnan(values))
        found.add(name, Readings(gases.stay[known], values[known]), gas["unit"][known])

    def gradient(quotient: float) -> Floats:
        oxygen, fraction, carbon = (gas.get(name, unknown) for name in ("PaO2", "FiO2", "PaCO2"))
        worked_out = np.round(_DRY_AIR_MMHG * fraction - carbon / quotient - oxygen, 6)
        return gas.get("AaGradient", worked_out)

    if "PaO2" in gas and "FiO2" in gas and "PFRatio" not in gas:
        # Rounded, or 55 / 0.55 would fall just short of a cut-off at 100.
        gas["PFRatio"] = np.round(gas["PaO2"] / gas["FiO2"], 5)
        add("PFRatio", gas["PFRatio"])
    if "PFRatio" in gas and "RespiratorySupport" in found.readings:
        add("SupportedPFRatio", gas["PFRatio"], gas["supported"] == 1)
    if "FiO2" in gas and ("AaGradient" in gas or {"PaO2", "PaCO2"} <= gas.keys()):
        high = gas["FiO2"] >= _HIGH_FIO2
        add("GradientOnHighFiO2", gradient(_RESPIRATORY_QUOTIENT), high)
        # APACHE III, unlike APACHE II, leaves the respiratory quotient out.
        by_gradient, plain = high & (gas["intubated"] == 1), gradient(1)
        add("IntubatedGradient", plain, by_gradient)
        if "PaO2" in gas:
            add("PaO2OnLowFiO2", gas["PaO2"], ~high)
            has_gradient = "AaGradient" in gas or ~np.isnan(plain)
            add("PaO2WithoutGradient", gas["PaO2"], ~(by_gradient & has_gradient))
