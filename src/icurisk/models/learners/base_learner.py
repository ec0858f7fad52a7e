"""What the ensemble's base learners share: categories, emphasis, and soft labels."""

from collections.abc import Sequence, Sized
from typing import Any, Self, TypedDict

import numpy as np

from icurisk.arrays import Floats
from icurisk.errors import InputError
from icurisk.feature_sets.columns import MIN_MISSING, Column, common_levels, one_hot
from icurisk.feature_sets.encoding import category_positions
from icurisk.models.learners.binary import BinaryClassifier, Columns
from icurisk.stored import Stored

MOST_NARROW_COLUMNS = 80

_BLOCK_ROWS = 4096
_COPIES = 8
_EMPTY_SHARE = 0.03
_CASE_MIX = ("Age", "ICUType", "AdmissionType")


def is_wide(columns: Sized) -> bool:
    """Whether there are too many columns for a regression without a penalty."""
    return len(columns) > MOST_NARROW_COLUMNS


class ColumnRoles(TypedDict):
    categorical: Columns
    emphasised: Columns


def column_roles(columns: Sequence[Column]) -> ColumnRoles:
    """The `categorical` and `emphasised` arguments of a learner that takes these columns."""
    summarised = len(columns) > 4 * len({column.variable for column in columns})
    emphasised = [i for i, column in enumerate(columns) if summarised and column.name in _CASE_MIX]
    return {"categorical": category_positions(columns), "emphasised": tuple(emphasised)}


class BaseLearner(BinaryClassifier):
    """A subclass gives `_learn` and `_logit`, which see each level of a category as a 0/1 column.

    The `emphasised` columns are the few that are known before anything is measured. A subclass
    sees each several times. Among hundreds of correlated summaries, a single column such as age
    would otherwise be shrunk too far, and too seldom drawn for a tree.
    """

    categorical: Stored[Columns]
    emphasised: Stored[Columns]
    levels_: Stored[list[Floats]]

    _dtype = np.float32

    def _learn(self, values: Floats, target: Floats) -> None:
        raise NotImplementedError

    def _logit(self, values: Floats) -> Floats:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, soft_labels: Any = None) -> Self:
        """`soft_labels`, from 0 to 1, are learnt in place of `y`.

        The log odds then rank the rows but are not those of `y`, until they are calibrated.
        """
        values, died = self._training_data(X, y)
        self.levels_ = [common_levels(values[:, index]) for index in self._category_positions()]
        target = (
            died.astype(float) if soft_labels is None else checked_labels(soft_labels, len(died))
        )
        if emphasised := self._positions(self.emphasised):
            values, target = _with_empty_records(values, target, emphasised)
        values = self._expanded(values)
        self._learn(values, target)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class."""
        values = self._new_data(X)
        return self._logit(self._expanded(values))

    def _expanded(self, values: Floats) -> Floats:
        if not self.levels_ and not len(self.emphasised):
            return values
        # Block by block, so that a large table needs no temporary copies.
        expanded = np.empty((len(values), self._block_expanded(values[:0]).shape[1]), values.dtype)
        for start in range(0, len(values), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            expanded[rows] = self._block_expanded(values[rows])
        return expanded

    def _block_expanded(self, values: Floats) -> Floats:
        indicators = {
            index: one_hot(values[:, index], levels, np.float32("nan"))
            for index, levels in zip(self._category_positions(), self.levels_, strict=True)
        }
        emphasised = self._positions(self.emphasised)
        copies = [indicators.get(index, values[:, index, None]) for index in emphasised] * _COPIES
        numbers = values.take(np.setdiff1d(np.arange(values.shape[1]), list(indicators)), axis=1)
        return np.hstack([numbers, *indicators.values(), *copies])


def checked_labels(soft_labels: Any, rows: int) -> Floats:
    labels = np.asarray(soft_labels, dtype=np.float64)
    if labels.shape != (rows,) or not ((labels >= 0) & (labels <= 1)).all():
        raise InputError(f"soft_labels must hold a number from 0 to 1 for each of {rows:,} rows.")
    return labels


def _with_empty_records(values: Floats, target: Floats, kept: list[int]) -> tuple[Floats, Floats]:
    """Add copies of some rows that hold only the `kept` columns.

    A test that was never ordered marks a patient who seemed well, so a record with nothing in it
    would otherwise get the lowest risk of all, not the usual risk for its age and unit.
    """
    count = max(round(_EMPTY_SHARE * len(values)), 2 * MIN_MISSING)
    # Evenly spaced in order of outcome, so that the copies keep the death rate.
    rows = np.argsort(target, kind="stable")[
        ((np.arange(count) + 0.5) * len(values) / count).astype(int)
    ]
    empty = np.full((count, values.shape[1]), np.nan, dtype=values.dtype)
    empty[:, kept] = values[np.ix_(rows, kept)]
    return np.vstack([values, empty]), np.concatenate([target, target[rows]])
