"""The paper's 112 features of a challenge record: 7 general + 9 low + 15 med + 9 x 9 high."""

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import variables
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.columns import Column, Features, Request, stack
from icurisk.feature_sets.derived import INVASIVE_PRESSURES, POOLED_PRESSURES, readings
from icurisk.feature_sets.series import Series
from icurisk.feature_sets.steinmeyer import summaries
from icurisk.feature_sets.steinmeyer.summaries import CLEARANCE, CLEARANCE_PER_KG, NamedColumns
from icurisk.sources.cohort import Cohort

# The classes are fixed, not derived in each fold: GCS and Lactate lie too near the limits.
LOW = ("Albumin", "ALP", "ALT", "AST", "Bilirubin", "Cholesterol", "RespRate", "SaO2", "Troponin")
MED = (
    *("BUN", CLEARANCE, "FiO2", "Glucose", "HCO3", "HCT", "K", "Lactate", "Mg", "Na"),
    *("PaCO2", "PaO2", "pH", "Platelets", "WBC"),
)
HIGH = ("GCS", "HR", "Temp", "SysBP", "DiasBP", "MeanBP", "Urine", "Urine.Sum", "Weight")

INPUTS = (
    *(name for name in (*LOW, *MED, *HIGH) if name in variables()),
    *("Creatinine", "TroponinI", "TroponinT", "Height", "MechVent", *POOLED_PRESSURES),
)

_PAPER_BOUNDS = {"Height": (100.0, 300.0), "Weight": (10.0, np.inf)}


def build(cohort: Cohort, request: Request) -> Features:
    used = readings(cohort.events, *INPUTS, "UrineIrrigant").filter(pl.col("hours") >= 0)
    events, dropped = clean(used, {**plausible_bounds(), **_PAPER_BOUNDS})
    values, columns = stack(list(_columns(cohort.stays, events, request.hours)))
    return Features(values, columns, INPUTS, dropped)


def _columns(stays: pl.DataFrame, events: pl.DataFrame, hours: float) -> NamedColumns:
    yield from summaries.descriptors(stays, events)
    yield Column("InvasivePressure", "InvasivePressure"), _mostly_invasive(events, stays.height)
    events = summaries.transformed(events, stays)

    low = Series.of(events, stays.height, LOW)
    below, above = np.array([_normal_range(name) for name in LOW]).T
    abnormal = (low.minimum() < below) | (low.maximum() > above)
    # 0: not measured; 1: all normal; 2: any abnormal.
    for name, grade in zip(LOW, np.add(low.count() > 0, abnormal, dtype=float).T, strict=True):
        yield Column(name, name), grade

    med = Series.of(events, stays.height, (*MED, CLEARANCE_PER_KG))
    for name, mean in zip(med.variables, med.mean().T, strict=True):
        yield summaries.variable_column(name), mean

    high = Series.of(events, stays.height, HIGH)
    yield from summaries.statistic_columns(HIGH, summaries.nine_statistics(high, hours))


def _mostly_invasive(events: pl.DataFrame, stays: int) -> Floats:
    pressures = readings(events, *POOLED_PRESSURES)
    votes = np.where(pressures["variable"].is_in(INVASIVE_PRESSURES).to_numpy(), 1, -1)
    return (np.bincount(pressures["stay"].to_numpy(), votes, minlength=stays) > 0).astype(float)


def _normal_range(name: str) -> tuple[float, float]:
    source, factor = ("TroponinT", summaries.TROPONIN_T_FACTOR) if name == "Troponin" else (name, 1)
    low, high = variables()[source].normal or (-np.inf, np.inf)
    return low * factor, high * factor
