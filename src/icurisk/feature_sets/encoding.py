"""`Encoder`: numbers, categories and missing values to the dense matrix that a network needs."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.columns import MIN_MISSING, Column, one_hot
from icurisk.stored import Stored, stored

_TAILS = (0.005, 0.995)


def category_positions(columns: Sequence[Column]) -> tuple[int, ...]:
    """The `categorical` argument of an estimator that takes these columns."""
    return tuple(index for index, column in enumerate(columns) if column.levels is not None)


@stored("encoder")
class Encoder(TransformerMixin, BaseEstimator):
    """Imputes, flags missing values, one-hot encodes the `categorical` columns and scales.

    A number is clipped to its training 0.5 % and 99.5 % quantiles, standardised, and takes the
    median where missing. A category that is missing or new takes each level's training share.

    The output holds the numbers, then the levels, then the flags.
    """

    n_features_in_: Stored[int]
    categorical: Stored[Sequence[int]]
    numeric_: Stored[Ints]
    low_: Stored[Floats]
    high_: Stored[Floats]
    median_: Stored[Floats]
    mean_: Stored[Floats]
    sd_: Stored[Floats]
    levels_: Stored[list[Floats]]
    shares_: Stored[list[Floats]]
    flagged_: Stored[Ints]

    def __init__(self, categorical: Sequence[int] = ()) -> None:
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> Self:
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        missing = np.isnan(values)
        self.numeric_ = np.setdiff1d(np.arange(values.shape[1]), self.categorical)
        summaries = [_summary(values[~missing[:, index], index]) for index in self.numeric_]
        self.low_, self.high_, self.median_, self.mean_, self.sd_ = np.reshape(summaries, (-1, 5)).T
        self.levels_, self.shares_ = [], []
        for index in self.categorical:
            levels, counts = np.unique(values[~missing[:, index], index], return_counts=True)
            self.levels_.append(levels)
            self.shares_.append(counts / counts.sum())
        self.flagged_ = np.flatnonzero((missing.sum(axis=0) >= MIN_MISSING) & ~missing.all(axis=0))
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        values = validate_data(
            self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False
        )
        numbers = np.clip(values[:, self.numeric_], self.low_, self.high_)
        filled = np.where(np.isnan(numbers), self.median_, numbers)
        blocks: list[Floats] = [(filled - self.mean_) / self.sd_]
        for index, levels, shares in zip(self.categorical, self.levels_, self.shares_, strict=True):
            blocks.append(one_hot(values[:, index], levels, shares))
        return np.hstack([*blocks, np.isnan(values[:, self.flagged_])])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _summary(present: Floats) -> tuple[float, ...]:
    """A numeric column's bounds, median, mean and standard deviation."""
    if len(present) == 0:
        return 0.0, 0.0, 0.0, 0.0, 1.0
    low, high, median = np.quantile(present, (*_TAILS, 0.5))
    if low == high:  # A rare flag, which the quantiles would erase. Its scale stays bounded.
        low, high = float(present.min()), float(present.max())
        return low, high, median, median, (high - low) or 1.0
    clipped = np.clip(present, low, high)
    return low, high, median, float(clipped.mean()), float(clipped.std())
