"""The value that stands in for a missing one, where too few training stays lacked it.

A learner would otherwise take the effect of a missing value from those few outcomes, or guess it.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.columns import MIN_MISSING, Column
from icurisk.feature_sets.dataset import Dataset

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

# Format 1 stored no usual values, and the trees of these models had no such rule of their own.
_TREES_OF_FORMAT_1 = ("ensemble", "boosting")


def usual_values(values: Floats, columns: Sequence[Column], patients: Ints) -> Floats:
    """Each column's median or most common level; NaN where its missing values are left alone."""
    usual = np.full(len(columns), np.nan)
    for index, column in enumerate(columns):
        missing = np.isnan(values[:, index])
        if column.helper or missing.all() or len(np.unique(patients[missing])) >= MIN_MISSING:
            continue
        present = values[~missing, index]
        if column.levels is None:
            usual[index] = np.quantile(present, 0.5, method="lower")
        else:
            usual[index] = np.bincount(present.astype(int)).argmax()
    return usual


def filled(values: Floats, usual: Floats | None) -> Floats:
    if usual is None:
        return values
    gaps = np.isnan(values) & ~np.isnan(usual)
    return np.where(gaps, usual, values) if gaps.any() else values


def usual_of(model: "RiskModel") -> Floats | None:
    trees_on_a_table = model.feature_set == "table" and model.name in _TREES_OF_FORMAT_1
    if model.blend.usual_ is not None or not trees_on_a_table:
        return model.blend.usual_
    lacked = np.round(model.profile.missing * model.training["stays"])
    return np.where(lacked < MIN_MISSING, model.profile.typical(model.columns), np.nan)


def lacking_usual(model: "RiskModel", data: Dataset) -> dict[str, Bools]:
    """By variable, the stays that get its usual value. A new level has a note of its own."""
    usual, found = usual_of(model), dict[str, Bools]()
    for index in () if usual is None else np.flatnonzero(~np.isnan(usual)):
        column = model.columns[index]
        gaps = np.isnan(data.features.values[:, index])
        if column.name in data.new_levels:
            gaps &= data.new_levels[column.name].is_null().to_numpy()
        if gaps.any():
            found[column.variable] = found.get(column.variable, gaps) | gaps
    return found
