"""What the severity scores read from a cohort's events, for any window."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.derived import (
    FIO2_HOLDS_HOURS,
    net_urine,
    readings,
    renamed,
    with_latest,
)
from icurisk.feature_sets.series import Series
from icurisk.scores.diseases import chronic_disease
from icurisk.scores.measurements import (
    SUPPORT,
    Measurements,
    Readings,
    daily_urine,
    level_codes,
    oxygen_variables,
)
from icurisk.scores.points_table import PointsTable, points_table
from icurisk.scores.scorer import award_points
from icurisk.sources.cohort import Cohort

_DRUGS = ("Dopamine", "Dobutamine", "Epinephrine", "Norepinephrine")
# The charted variables behind those that a rule reads.
_CHARTED = {
    "SysABP": ("SysABP", "NISysABP"),
    "MAP": ("MAP", "NIMAP"),
    "Urine": ("Urine", "UrineIrrigant"),
    "RespiratorySupport": SUPPORT,
    "PFRatio": ("PaO2", "FiO2"),
    "SupportedPFRatio": ("PaO2", "FiO2", *SUPPORT),
    "GradientOnHighFiO2": ("PaO2", "PaCO2", "FiO2"),
    "PaO2OnLowFiO2": ("PaO2", "FiO2"),
}
# Support is charted now and then, so a gas counts as supported for a while around each entry.
_SUPPORT_HOLDS_HOURS = {"MechVent": 8.0, "CPAP": 4.0}
_CHARTING_DELAY_HOURS = 1.0
_SAME_GAS_HOURS = 1.0


def charted_variables(table: PointsTable) -> tuple[str, ...]:
    """The event variables that a score reads."""
    ruled = {name for item in table.items for name in table.variables(item)}
    charted = {source for name in ruled for source in _CHARTED.get(name, (name,))}
    return tuple(sorted((charted & plausible_bounds().keys()) - {"Age"}))


def event_measurements(
    cohort: Cohort, table: PointsTable, hours: float, familiar: bool = False
) -> Measurements:
    """The admission's data, and the plausible readings of its first `hours`.

    A `familiar` export is one like a model's training data: if a few of its stays lack a variable,
    it is taken to have gone unmeasured, and not to be absent from the source.
    """
    lead_in = max(FIO2_HOLDS_HOURS, *_SUPPORT_HOLDS_HOURS.values())
    near = cohort.events.filter(pl.col("hours").is_between(-lead_in, hours))
    events, dropped = clean(readings(near, *charted_variables(table)), plausible_bounds())
    end = hours if table.includes_last_minute else math.nextafter(hours, 0)
    found = _Timeline(replace(cohort, events=events), table, familiar).window(0, end)
    found.dropped = dropped

    stays = cohort.stays
    age = stays["age"].to_numpy()
    low, high = plausible_bounds()["Age"]
    found.add("Age", Readings.of(np.where((age >= low) & (age <= high), age, np.nan)))
    if stays["hours_before_icu"].is_not_null().any():
        found.add("HoursBeforeICU", Readings.of(stays["hours_before_icu"].to_numpy()))
    if stays["admission_type"].is_not_null().any():
        found.add_admission_type(level_codes("AdmissionType", stays["admission_type"]))
    if cohort.diagnoses is not None and "chronic_disease" in table.items:
        found.add("ChronicDisease", Readings.of(chronic_disease(cohort.diagnoses, stays.height)))
    return found


def sofa_by_organ(
    cohort: Cohort, windows: Sequence[tuple[float, float]]
) -> list[dict[str, Floats]]:
    """Each organ's grade in each window, NaN where it was not measured. Clean the events first."""
    table = points_table("sofa")
    timeline = _Timeline(cohort, table, familiar=True)
    return [award_points(table, timeline.window(start, end)).by_item for start, end in windows]


class _Timeline:
    """A score's variables over time, derived once for all windows."""

    def __init__(self, cohort: Cohort, table: PointsTable, familiar: bool) -> None:
        self.stays = cohort.stays
        charted = charted_variables(table)
        events = readings(cohort.events, *charted)
        held = set(charted) - set(_DRUGS if cohort.layout == "physionet2012" else ())
        if cohort.layout == "export" and not familiar:
            held = set(events["variable"].unique().cast(pl.String))
        pooled = renamed(net_urine(events), {"NISysABP": "SysABP", "NIMAP": "MAP"})
        # Irrigant alone is no record of urine.
        self.urine_out = _columns(readings(events, "Urine"))
        self.runs = {
            name: _columns(readings(pooled, name))
            for name in {*charted} - {"NISysABP", "NIMAP", "UrineIrrigant"}
            if held.intersection(_CHARTED.get(name, (name,)))
        }
        if {"PaO2", "FiO2"} <= held:
            gases = _gases(events)
            stay, hours, pao2 = _columns(gases)
            others = (gases[name].to_numpy() for name in ("FiO2", "PaCO2", "supported"))
            for name, value in oxygen_variables(pao2, *others).items():
                known = ~np.isnan(value)
                if name != "SupportedPFRatio" or held.intersection(SUPPORT):
                    self.runs[name] = (stay[known], hours[known], value[known])

    def window(self, start: float, end: float) -> Measurements:
        """After `start`, up to and including `end`. A start of 0 includes hour 0."""
        count = self.stays.height
        found = Measurements(count)
        for name, (stay, hours, value) in self.runs.items():
            series = Series(count, (name,), stay, hours, value).between(start, end)
            found.readings[name] = Readings(series.cell, series.value)
        if "Urine" in self.runs:
            stay, value = found.readings["Urine"]
            total = np.bincount(stay, value, count).astype(float)
            charted = Series(count, ("Urine",), *self.urine_out).between(start, end)
            total[np.bincount(charted.cell, minlength=count) == 0] = np.nan
            hours = np.fmin(self.stays["hours_observed"].to_numpy(), end) - start
            found.readings["Urine"] = Readings.of(daily_urine(total, hours))
        # Only support is charted, never its absence.
        support = {n: np.nan_to_num(found.highest(n)) for n in SUPPORT if found.holds(n)}
        if support:
            support["RespiratorySupport"] = np.maximum.reduce(list(support.values()))
        found.readings |= {name: Readings.of(flag) for name, flag in support.items()}
        return found


def _columns(events: pl.DataFrame) -> tuple[Ints, Floats, Floats]:
    stay = events["stay"].cast(pl.Int64).to_numpy()
    return stay, events["hours"].to_numpy(), events["value"].to_numpy()


def _gases(events: pl.DataFrame) -> pl.DataFrame:
    """Each PaO2, with the FiO2, PaCO2 and support of its time."""
    gases = readings(events, "PaO2").select("stay", "hours", "value")
    for name, within in (("FiO2", FIO2_HOLDS_HOURS), ("PaCO2", _SAME_GAS_HOURS)):
        gases = with_latest(gases, readings(events, name), within).rename({"latest": name})
    for name, holds in _SUPPORT_HOLDS_HOURS.items():
        early = pl.col("hours") - _CHARTING_DELAY_HOURS * pl.col("value")
        entries = readings(events, name).with_columns(early)
        gases = with_latest(gases, entries, holds + _CHARTING_DELAY_HOURS).rename({"latest": name})
    return gases.with_columns(supported=pl.max_horizontal(SUPPORT))
