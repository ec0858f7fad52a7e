"""Why one stay has its risk."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.columns import labels_of
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.rich.organs import organ_scores
from icurisk.feature_sets.rich.signals import ORGANS, Signal, signal_series
from icurisk.feature_sets.rich.timeline import Timeline
from icurisk.models.explanation.shapley import shapley_values
from icurisk.models.explanation.variables import Variables
from icurisk.models.risk_model import RiskModel


class Contribution(TypedDict):
    """What a variable adds to the log odds, with its readings as `hours` and `values`."""

    variable: str
    label: str
    unit: str
    normal: tuple[float, float] | None
    contribution: float
    measured: bool
    hours: list[float]
    values: list[float]
    value: NotRequired[float | str | None]
    typical: NotRequired[float | str | None]
    """`value` and `typical` are there for a variable that is a single feature."""


class StayExplanation(TypedDict):
    """`typical_logit` and the contributions of the `variables` add up to `logit`."""

    stay_id: str
    risk: float
    logit: float
    typical_risk: float
    typical_logit: float
    threshold: float
    hours: float | None
    variables: list[Contribution]
    model: str
    notices: list[str]
    simulated: bool


def explain_stay(model: RiskModel, data: Dataset, notices: Sequence[str] = ()) -> StayExplanation:
    """The risk of the dataset's one stay, and what each variable adds to a typical stay's logit."""
    variables = Variables.of(model)
    (row,), reference = data.features.values, variables.typical_stay()
    contributions = shapley_values(variables.logit, row, reference, variables.of_column)
    logit, typical = (float(variables.logit(values[None])[0]) for values in (row, reference))
    signals = tuple(map(variables.described, range(len(variables.names))))
    listed = []
    for position, (hours, values) in enumerate(_readings(data, signals)):
        signal, columns = signals[position], variables.columns(position)
        entry: Contribution = {
            "variable": signal.name,
            "label": signal.label,
            "unit": signal.unit,
            "normal": signal.normal,
            "contribution": float(contributions[position]),
            "measured": bool(np.nan_to_num(row[columns]).any()),
            "hours": hours.tolist(),
            "values": values.tolist(),
        }
        if len(columns) == 1:
            pair = np.append(row[columns], reference[columns]).astype(float)
            value, usual = labels_of(model.columns[columns[0]], pair)
            entry |= {"measured": value is not None, "value": value, "typical": usual}
        listed.append(entry)
    return {
        "stay_id": data.stays["stay_id"].item(),
        "risk": float(expit(logit)),
        "logit": logit,
        "typical_risk": float(expit(typical)),
        "typical_logit": typical,
        "threshold": model.threshold,
        "hours": model.hours if data.cohort.source.time_series else None,
        "variables": sorted(listed, key=lambda entry: -abs(entry["contribution"])),
        "model": model.name,
        "notices": list(notices),
        "simulated": data.cohort.simulated,
    }


def _readings(data: Dataset, signals: tuple[Signal, ...]) -> list[tuple[Floats, Floats]]:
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
    return list(courses.values())
