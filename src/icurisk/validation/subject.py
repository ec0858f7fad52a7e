"""What was validated, as a record from which a methods section can be written."""

from typing import Literal, NotRequired, TypedDict

from icurisk.feature_sets.dataset import Dataset
from icurisk.models.history import TrainingRecord
lazy from icurisk.models.recipes.recipe import Method


class PastRecalibration(TypedDict):
    intercept: float
    slope: float
    stays: int
    source: str
    simulated: bool


class ModelSubject(TypedDict):
    kind: Literal["model"]
    name: str
    method: str
    settings: dict[str, object]
    learnt: bool
    """False for a published equation."""
    calibrated: bool
    feature_set: str
    day_one: bool
    hours: float | None
    features: int
    variables: list[str]
    training: NotRequired[TrainingRecord]
    """With `recalibrations`, the history of a finished model."""
    recalibrations: NotRequired[list[PastRecalibration]]


class ColumnSubject(TypedDict):
    kind: Literal["column"]
    name: str
    points: NotRequired[bool]
    """It holds a score, from which an equation made the risks."""


Subject = ModelSubject | ColumnSubject


def model_subject(method: Method, data: Dataset) -> ModelSubject:
    features = [column for column in data.features.columns if not column.helper]
    return {
        "kind": "model",
        "name": method.name,
        "method": method.description,
        "settings": dict(method.settings),
        "learnt": method.learnt,
        "calibrated": method.calibrated,
        "feature_set": data.feature_set.name,
        "day_one": data.feature_set.day_one,
        "hours": data.hours if data.cohort.source.time_series else None,
        "features": len(features),
        "variables": list(dict.fromkeys(column.variable for column in features)),
    }
