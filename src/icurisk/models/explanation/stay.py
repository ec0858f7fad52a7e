"""Why one stay has its risk."""

from typing import Any

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.columns import labels_of
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.rich.organs import organ_scores
from icurisk.feature_sets.rich.signals import ORGANS, Signal, signal_series
from icurisk.feature_sets.rich.timeline import Timeline
from icurisk.models.explanation.shapley import shapley_values
from icurisk.models.explanation.variables import Variables
from icurisk.models.risk_model import RiskModel


def explain_stay(model: RiskModel, data: Dataset) -> dict[str, Any]:
    """The risk of the dataset's one stay, and what each variable adds to a typical stay's logit.

    `typical_logit` and the variables' `contribution`s add up to `logit`.
    """
    variables = Variables.of(model)
    (row,), reference = data.features.values, variables.typical_stay()
    contributions = shapley_values(variables.logit, row, reference, variables.of_column)
    logit, typical = (float(variables.logit(values[None])[0]) for values in (row, reference))
    signals = tuple(map(variables.described, range(len(variables.names))))
    readings = _readings(data, signals)
    listed = [
        {
            "variable": signal.name,
            "label": signal.label,
            "unit": signal.unit,
            "normal": signal.normal,
            "contribution": float(contributions[position]),
            **_single_value(model, variables.columns(position), row, reference),
            **readings[position],
        }
        for position, signal in enumerate(signals)
    ]
    return {
        "stay_id": data.stays["stay_id"].item(),
        "risk": float(expit(logit)),
        "logit": logit,
        "typical_risk": float(expit(typical)),
        "typical_logit": typical,
        "threshold": model.threshold,
        "hours": None if data.cohort.layout == "table" else model.hours,
        "variables": sorted(listed, key=lambda entry: -abs(entry["contribution"])),
    }


def _single_value(model: RiskModel, columns: Ints, row: Floats, typical: Floats) -> dict[str, Any]:
    """The stay's `value` and the `typical` one, for a variable that is a single column."""
    if len(columns) > 1:
        return {"measured": bool((np.nan_to_num(row[columns]) != 0).any())}
    pair = np.array([row[columns[0]], typical[columns[0]]], dtype=float)
    value, usual = labels_of(model.columns[columns[0]], pair)
    return {"measured": value is not None, "value": value, "typical": usual}


def _readings(data: Dataset, signals: tuple[Signal, ...]) -> list[dict[str, list[float]]]:
    """Each signal's plausible readings inside the window, or an organ's score at each step."""
    events = clean(data.cohort.take(data.rows).events, plausible_bounds())[0]
    series = signal_series(events, 1, signals).between(0, data.hours)
    courses = {
        signal.name: (series.hours[series.cell == cell], series.value[series.cell == cell])
        for cell, signal in enumerate(signals)
    }
    if data.feature_set.name == "rich":
        timeline = Timeline.of(series, data.hours)
        for organ, scores in zip(ORGANS, organ_scores(timeline)[0], strict=True):
            courses[organ.name] = (timeline.step_ends[scores >= 0], scores[scores >= 0])
    return [{"hours": hours.tolist(), "values": v.tolist()} for hours, v in courses.values()]
