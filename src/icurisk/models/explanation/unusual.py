"""Notes on stays whose risk is less reliable: little data, or values the model never saw."""

import numpy as np

from icurisk.arrays import Floats
from icurisk.errors import listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.explanation.variables import Variables
from icurisk.models.risk_model import RiskModel
from icurisk.models.usual_values import lacking_usual

# Summaries of spread and trend have such long tails that ordinary stays would be flagged.
_LEVELS = ("mean", "min", "max")


def unusual_notes(model: RiskModel, data: Dataset) -> dict[int, list[str]]:
    """Notes by row of the features. `data` is as `model.dataset` gives it."""
    variables, values = Variables.of(model), data.features.values
    notes = {row: [note] for row, note in _sparse(variables, values).items()}
    for row, note in _far_outside(variables, values).items():
        notes.setdefault(row, []).append(note)
    lacking: dict[int, list[str]] = {}
    for name, stays in lacking_usual(model, data).items():
        for row in np.flatnonzero(stays).tolist():
            lacking.setdefault(row, []).append(name)
    for row, names in lacking.items():
        notes.setdefault(row, []).append(f"missing, so taken as usual: {listing(names, most=3)}")
    return notes


def _sparse(variables: Variables, values: Floats) -> dict[int, str]:
    """Stays that have less than half of the variables which most training stays had."""
    common, of_column = variables.model.profile.missing < 0.5, variables.of_column
    # Counts are never missing, so a variable is present only where most of its columns are.
    usual = np.flatnonzero(common & (np.bincount(of_column, common - 0.5) > 0)[of_column])
    belongs = of_column[usual, None] == np.unique(of_column[usual])
    filled = (~np.isnan(values[:, usual])).astype(np.float32) @ belongs.astype(np.float32)
    present, wanted = (2 * filled > belongs.sum(axis=0)).sum(axis=1), belongs.shape[1]
    return {
        row: f"{'almost no' if 3 * present[row] <= wanted else 'little'} data: "
        f"{present[row]} of the {wanted} usual variables"
        for row in np.flatnonzero(2 * present < wanted).tolist()
    }


def _far_outside(variables: Variables, values: Floats) -> dict[int, str]:
    """Values beyond the middle 99 % of training stays by more than the width of that range."""
    model = variables.model
    alone = np.bincount(variables.of_column)[variables.of_column] == 1
    low, high = model.profile.quantiles[[0, -1]]
    checked = np.flatnonzero(
        (alone | [column.name.lower().endswith(_LEVELS) for column in model.columns])
        & [column.levels is None for column in model.columns]
        & (high > low)
        & ~variables.derived
    )
    low, high, levels = low[checked], high[checked], values[:, checked]
    outside = (levels > 2 * high - low) | (levels < 2 * low - high)
    notes = {}
    for row in np.flatnonzero(outside.any(axis=1)).tolist():
        positions = np.unique(variables.of_column[checked[outside[row]]])
        labels = [variables.described(position).label for position in positions]
        notes[row] = f"far outside the training range: {listing(labels, most=3)}"
    return notes
