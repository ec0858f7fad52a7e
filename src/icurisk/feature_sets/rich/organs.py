"""Organ failure at each step of the window.

The scales follow SOFA and SAPS II, but are continuous and use the latest reading, not the worst
of a day. They are inputs to a learner; `icurisk score` gives the published scores.
"""

import numpy as np

from icurisk.arrays import Floats
from icurisk.feature_sets.rich.signals import ORGANS
from icurisk.feature_sets.rich.timeline import Timeline, carried_forward

# Points by value. Between two values, they are interpolated.
_SCALES: dict[str, dict[float, float]] = {
    "GCS": {3: 4, 15: 0},
    "PaO2/FiO2": {50: 3, 400: 0},
    "Platelets": {20: 4, 50: 3, 100: 2, 150: 1, 200: 0},
    "Bilirubin": {0.8: 0, 1.2: 1, 2: 2, 6: 3, 12: 4},
    "BUN": {15: 0, 28: 1.5, 50: 3, 84: 4},
    "MeanBP": {55: 2, 75: 0},
    "Lactate": {1.5: 0, 3: 1, 8: 4},
    "HR": {40: 2, 60: 0, 85: 0, 140: 3},
    "Temp": {34: 3, 36.8: 0, 38: 0, 40: 2},
    "Na": {120: 2, 135: 0, 143: 0, 155: 2},
    "HCO3": {12: 3, 23: 0, 29: 0, 40: 1.5},
    "WBC": {1: 2.5, 4: 0, 11: 0, 30: 2.5},
    "Glucose": {50: 1.5, 75: 0, 130: 0, 300: 2},
    "Albumin": {1.8: 2, 3.3: 0},
    "RespRate": {20: 0, 35: 2},
}
_URINE_AN_HOUR: dict[float, float] = {8: 4, 20: 3, 45: 0}
_URINE_HOURS = 12
_FAILED = 2


def organ_scores(timeline: Timeline) -> Floats:
    """Stays by `ORGANS` by steps. An unmeasured item is normal; with no item, there is no score."""
    latest = carried_forward(timeline.means(*_SCALES)).swapaxes(0, 1)
    points = {name: _points(v, _SCALES[name]) for name, v in zip(_SCALES, latest, strict=True)}
    every = sum(points.values())
    urine = _points(timeline.rate("Urine", _URINE_HOURS)[:, 0], _URINE_AN_HOUR)
    ventilated = timeline.in_use("MechVent")[:, 0]
    lungs = points["PaO2/FiO2"] + ventilated
    kidneys = np.maximum(points["BUN"], urine)
    circulation = points["MeanBP"] + points["Lactate"]
    six = [lungs, kidneys, circulation, points["GCS"], points["Platelets"], points["Bilirubin"]]
    scores = {
        "OrganFailure": sum(six),
        "FailedOrgans": sum(score > _FAILED for score in six),
        "AcutePhysiology": every + urine + ventilated,
        "Lungs": lungs,
        "Kidneys": kidneys,
        "Circulation": circulation,
    }
    stacked = np.stack([scores[organ.name] for organ in ORGANS], axis=1)
    return np.where(np.expand_dims(np.isnan(latest).all(axis=0), 1), np.nan, stacked)


def _points(values: Floats, scale: dict[float, float]) -> Floats:
    points: Floats = np.fmax(np.interp(values, list(scale), list(scale.values())), 0)
    return points
