"""What the severity scores read from a cohort's events, for any window."""

import math

import numpy as np
import polars as pl

from icurisk.arrays import Ints
from icurisk.clinical.dictionary import variables
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.derived import FIO2_HOLDS_HOURS, readings, with_latest
from icurisk.scores.derivation import SUPPORT, BloodGases, with_inputs
from icurisk.scores.diseases import chronic_disease
from icurisk.scores.measurements import Measurements, Readings, level_codes
from icurisk.scores.points_table import PointsTable
from icurisk.sources.cohort import Cohort

# Support is charted now and then, so a gas counts as supported for a while around each entry.
_SUPPORT_HOLDS_HOURS = {"MechVent": 8.0, "CPAP": 4.0}
_CHARTING_DELAY_HOURS = 1.0
_SAME_GAS_HOURS = 1.0


def charted_variables(table: PointsTable) -> tuple[str, ...]:
    """The event variables that a score reads."""
    return tuple(sorted((with_inputs(table.variables()) & variables().keys()) - {"Age"}))


def add_events(
    found: Measurements, cohort: Cohort, table: PointsTable, hours: float, assume_recorded: bool
) -> BloodGases:
    """Add the admission's data and the plausible readings until `hours`; return the blood gases."""
    start = table.window[0]
    lead_in = max(FIO2_HOLDS_HOURS, *_SUPPORT_HOLDS_HOURS.values())
    near = cohort.events.filter(pl.col("hours").is_between(start - lead_in, hours))
    events, dropped = clean(readings(near, *charted_variables(table)), plausible_bounds())
    found.dropped |= dropped
    recorded = set(charted_variables(table)) - cohort.source.unrecorded
    if cohort.source.user_columns and not assume_recorded:
        recorded = set(events["variable"].unique().cast(pl.String))

    end = hours if table.includes_last_minute else math.nextafter(hours, 0)
    in_window = pl.col("hours").is_between(start, end)
    window = events.filter(in_window)
    for name in sorted(recorded):
        rows = readings(window, name)
        found.add(name, Readings(_stay_rows(rows), rows["value"].to_numpy()))
    # Only support is charted, never its absence.
    for name in filter(found.holds, SUPPORT):
        found.readings[name] = Readings.of(np.nan_to_num(found.highest(name)))
    observed = np.fmin(cohort.stays["hours_observed"].to_numpy(), end) - max(start, 0)
    found.add("UrineHours", Readings.of(observed))
    _add_admission(found, cohort, table)

    gases = _blood_gases(events).filter(in_window)
    names = ("PaO2", "FiO2", "PaCO2", "supported") if {"PaO2", "FiO2"} <= recorded else ()
    return BloodGases(_stay_rows(gases), {name: gases[name].to_numpy() for name in names})


def _add_admission(found: Measurements, cohort: Cohort, table: PointsTable) -> None:
    stays = cohort.stays
    impossible = ~stays["age"].is_between(*plausible_bounds()["Age"])
    found.add("Age", Readings.of(stays["age"].set(impossible, None).to_numpy()))
    if stays["hours_before_icu"].count():
        found.add("HoursBeforeICU", Readings.of(stays["hours_before_icu"].to_numpy()))
    if stays["admission_type"].count():
        found.readings.pop("ElectiveSurgery", None)  # The type of admission decides.
        levels = level_codes("AdmissionType", stays["admission_type"])
        found.add("AdmissionType", Readings.of(levels))
    if cohort.diagnoses is not None and "ChronicDisease" in table.variables():
        found.add("ChronicDisease", Readings.of(chronic_disease(cohort.diagnoses, stays.height)))


def _stay_rows(events: pl.DataFrame) -> Ints:
    return events["stay"].cast(pl.Int64).to_numpy()


def _blood_gases(events: pl.DataFrame) -> pl.DataFrame:
    """Each PaO2, with the FiO2, PaCO2 and support of its time."""
    gases = readings(events, "PaO2").select("stay", "hours", PaO2="value")
    for name, within in (("FiO2", FIO2_HOLDS_HOURS), ("PaCO2", _SAME_GAS_HOURS)):
        gases = with_latest(gases, readings(events, name), within).rename({"latest": name})
    for name, holds in _SUPPORT_HOLDS_HOURS.items():
        early = pl.col("hours") - _CHARTING_DELAY_HOURS * pl.col("value")
        entries = readings(events, name).with_columns(early)
        gases = with_latest(gases, entries, holds + _CHARTING_DELAY_HOURS).rename({"latest": name})
    return gases.with_columns(supported=pl.max_horizontal(SUPPORT))
