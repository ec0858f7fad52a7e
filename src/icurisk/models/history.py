"""What a model remembers of its training, of how its table was read, and of recalibrations."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

import numpy as np

from icurisk.arrays import Floats
from icurisk.feature_sets.flow import Flow
from icurisk.models.seen import SeenRows

UpdateKind = Literal["shrunk intercept", "intercept", "intercept and slope"]


class TableOptions(TypedDict, total=False):
    """The only options that a model file can set: those that say what a table's columns hold."""

    outcome: str
    outcome_name: str
    died: str
    survived: str
    missing: str
    id: str
    patient: str
    admission: str
    site: str
    predictors: Sequence[str]
    categorical: Sequence[str]
    confirm: Sequence[str]
    score: str
    variables: dict[str, object]


class TrainingRecord(Flow):
    seed: int
    icurisk: str
    """The version that trained the model."""


class ParentFile(TypedDict):
    """The model that was recalibrated. Both are None if it was never saved."""

    file: str | None
    sha256: str | None


class RecalibrationRecord(Flow):
    """The flow of the local data, and the update: log odds become intercept + slope x log odds."""

    kind: UpdateKind
    intercept: float
    slope: float
    parent: ParentFile
    seen: SeenRows
    hours: NotRequired[list[float]]
    shifts: NotRequired[list[float]]
    """For a model of any hour, what is also added to the log odds at each of `hours`."""


def shift_at(update: RecalibrationRecord, hours: Floats) -> Floats:
    """Between two of the update's hours, it is linear in the logarithm of the hour."""
    places = np.log(np.fmax(hours, 1.0, dtype=float))
    return np.interp(places, np.log(update["hours"]), update["shifts"])
