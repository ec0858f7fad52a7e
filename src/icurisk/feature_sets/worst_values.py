"""What the severity scores read from a cohort's events, for any window."""

import math

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.clinical.dictionary import variables
from icurisk.feature_sets.cleaning import clean, outside, plausible_bounds
from icurisk.feature_sets.derived import FIO2_HOLDS_HOURS, net_urine, readings, with_latest
from icurisk.scores.derivation import NORMAL_GCS
from icurisk.scores.diseases import chronic_disease
from icurisk.scores.inputs import SUPPORT, with_inputs
from icurisk.scores.measurements import Measurements, Readings, Samples, level_codes
from icurisk.scores.points_table import PointsTable
from icurisk.sources.cohort import Cohort
from icurisk.sources.coma_scale import GCS_PARTS, gcs_part
from icurisk.sources.event_rules import DAILY_RATE

# Support is charted now and then, so a gas counts as supported for a while around each entry.
_SUPPORT_HOLDS_HOURS = {"MechVent": 8.0, "CPAP": 4.0}
_CHARTING_DELAY_HOURS = 1.0
_SAME_GAS_HOURS = 1.0
_BEFORE_SEDATION_HOURS = 24.0
_SHIFT_HOURS = 8


def charted_variables(table: PointsTable) -> tuple[str, ...]:
    """The event variables that a score reads."""
    never_events = {"Age", "GCSUntestable", *GCS_PARTS}
    return tuple(sorted((with_inputs(table.variables()) & variables().keys()) - never_events))


def add_events(found: Measurements, cohort: Cohort, table: PointsTable, hours: float) -> Samples:
    """Add the plausible readings until `hours`, and return the blood gases."""
    start, names = table.window[0], charted_variables(table)
    lead_in = max(FIO2_HOLDS_HOURS, *_SUPPORT_HOLDS_HOURS.values())
    lead = pl.when(pl.col("variable") == "GCS").then(_BEFORE_SEDATION_HOURS).otherwise(lead_in)
    near = cohort.events_where(
        pl.col("variable").is_in(names), pl.col("hours").is_between(start - lead, hours)
    )
    events, dropped = clean(near, plausible_bounds())
    found.dropped |= dropped
    recorded = set(names) - cohort.source.unrecorded
    if not found.assume_recorded:
        recorded = set(events["variable"].unique().cast(pl.String))

    end = hours if table.includes_last_minute else math.nextafter(hours, 0)
    in_window = pl.col("hours").is_between(start, end)
    window = events.filter(in_window)
    impossible = near.filter(outside(near, plausible_bounds())).filter(in_window)
    for name in sorted(recorded - {"GCS"}):
        rows = readings(window, name)
        found.add(name, _readings(rows), _unit_codes(rows))
    found.impossible += [(name, _readings(readings(impossible, name))) for name in names]
    if "GCS" in recorded:
        _add_coma_scale(found, readings(events, "GCS"), in_window, table.gcs_as_charted)
    # Only support is charted, never its absence.
    for name in filter(found.holds, SUPPORT):
        found.replace(name, np.nan_to_num(found.highest(name)))
    observed = np.fmin(cohort.stays["hours_observed"].to_numpy(), end) - max(start, 0)
    if "Urine" in recorded:
        _add_urine(found, readings(window, "Urine", "UrineIrrigant"), observed)
    if {"pH", "PaCO2"} <= recorded:
        pairs = with_latest(readings(window, "pH"), readings(events, "PaCO2"), _SAME_GAS_HOURS)
        found.samples.append(_samples(pairs.select("stay", pH="value", PaCO2="latest")))

    gases = _blood_gases(events).filter(in_window)
    known = {"PaO2", "FiO2"} <= recorded
    return _samples(gases.drop("hours") if known else gases.select("stay"))


def _add_coma_scale(
    found: Measurements, totals: pl.DataFrame, in_window: pl.Expr, as_charted: bool
) -> None:
    """One that could not be tested gives way to the last that could, or else to a normal one."""
    hindered = pl.col("untestable").fill_null(False) & (not as_charted)
    scale = totals.sort("stay", "hours", "value").with_columns(
        *(gcs_part(part).cast(pl.Float64).alias(part) for part in GCS_PARTS), GCS="value"
    )
    tested = pl.when(~hindered)
    is_own = tested.then("stay").forward_fill() == pl.col("stay")
    last = tested.then(pl.int_range(pl.len())).forward_fill()
    scale = scale.with_columns(
        *(
            pl.when(is_own).then(pl.col(name).gather(last)).otherwise(normal).alias(name)
            for name, normal in NORMAL_GCS.items()
        ),
        never_tested=~is_own.fill_null(False),
    ).filter(in_window)
    found.add("GCS", _readings(scale, "GCS"))
    for part in GCS_PARTS if found.shows(scale["gcs_parts"].count()) else ():
        found.add(part, _readings(scale.drop_nulls(part), part))
    found.samples.append(_samples(scale.select("stay", *GCS_PARTS)))
    found.replace("GCSUntestable", _readings(scale, "never_tested").lowest(found.stays))
    if scale.height and not as_charted and not scale["untestable"].count():
        found.remarks.append(
            "The data does not say when sedation or a tube hindered the Glasgow Coma Scale, so "
            "each total is taken to be the patient's own."
        )


def _add_urine(found: Measurements, volumes: pl.DataFrame, observed: Floats) -> None:
    """The hours over which it was collected, and its least in any whole shift of eight."""
    # Volumes that come from rates reach only as far as the last rate.
    rated = _readings(volumes.filter(pl.col("unit") == DAILY_RATE), "hours").highest(found.stays)
    found.add("UrineHours", Readings.of(np.fmin(observed, rated)))
    shifts = (
        net_urine(volumes)
        .group_by("stay", end=(pl.col("hours") / _SHIFT_HOURS).ceil().clip(1) * _SHIFT_HOURS)
        .agg(pl.col("value").sum().round(6).clip(0), has_urine=(pl.col("value") >= 0).any())
        .filter("has_urine")
    )
    whole = shifts["end"].to_numpy() <= np.fmin(observed, rated)[_stay_rows(shifts)]
    found.add("UrineIn8Hours", _readings(shifts.filter(whole)))


def add_admission(found: Measurements, cohort: Cohort, table: PointsTable) -> None:
    """Add what a source of time series knows of each stay's admission."""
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


def _readings(rows: pl.DataFrame, column: str = "value") -> Readings:
    return Readings(_stay_rows(rows), rows[column].cast(pl.Float64).to_numpy())


def _unit_codes(events: pl.DataFrame) -> Floats:
    return events["unit"].to_physical().cast(pl.Float64).to_numpy()


def _samples(rows: pl.DataFrame) -> Samples:
    values = {column.name: column.cast(pl.Float64).to_numpy() for column in rows.drop("stay")}
    return Samples(_stay_rows(rows), values)


def _blood_gases(events: pl.DataFrame) -> pl.DataFrame:
    """Each PaO2, with the FiO2, PaCO2 and support of its time."""
    gases = readings(events, "PaO2").select(
        "stay", "hours", pl.col("unit").to_physical(), PaO2="value"
    )
    for name, within in (("FiO2", FIO2_HOLDS_HOURS), ("PaCO2", _SAME_GAS_HOURS)):
        gases = with_latest(gases, readings(events, name), within).rename({"latest": name})
    for name, holds in _SUPPORT_HOLDS_HOURS.items():
        early = pl.col("hours") - _CHARTING_DELAY_HOURS * pl.col("value")
        entries = readings(events, name).with_columns(early)
        gases = with_latest(gases, entries, holds + _CHARTING_DELAY_HOURS).rename({"latest": name})
    return gases.with_columns(supported=pl.max_horizontal(SUPPORT), intubated="MechVent")
