"""The value that stands in for a missing one, where too few training stays lacked it.

A learner would otherwise take the effect of a missing value from those few outcomes, or guess it.
"""

from collections.abc import Sequence

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.columns import MIN_MISSING, Column
from icurisk.feature_sets.dataset import Dataset
lazy from icurisk.models.risk_model import RiskModel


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


def lacking_usual(model: RiskModel, data: Dataset) -> dict[str, Bools]:
    """By variable, the stays that get its usual value. A new level has a note of its own."""
    usual, found = model.blend.usual_, dict[str, Bools]()
    for index in () if usual is None else np.flatnonzero(~np.isnan(usual)):
        column = model.columns[index]
        gaps = np.isnan(data.features.values[:, index])
        if column.name in data.new_levels:
            gaps &= data.new_levels[column.name].is_null().to_numpy()
        if gaps.any():
            found[column.variable] = found.get(column.variable, gaps) | gaps
    return found
