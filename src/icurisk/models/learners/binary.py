"""scikit-learn's contract for a classifier of two classes, and checks on its settings."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from narwhals.dependencies import is_into_dataframe
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError, UsageError, suggestion
from icurisk.models.learners.frames import Levels, as_numbers, codes_of, find_categories
from icurisk.stored import Stored

Columns = Sequence[int | str]
"""Positions, or the names of a frame's columns."""


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A subclass gives `fit`, and `decision_function`: the log odds of the second class.

    Both take arrays or frames. A subclass sees a frame's text and categorical columns as codes.
    """

    n_features_in_: Stored[int]
    categorical: Columns = ()
    names: Sequence[str] | None = None
    categories_: Mapping[int, Levels] = MappingProxyType({})

    _dtype: ClassVar[type] = np.float64
    _allow_nan: ClassVar[bool] = True

    def _training_data(self, X: Any, y: Any) -> tuple[Floats, Ints]:
        """The checked matrix, and the outcomes as 0 and 1."""
        validate_data(self, X, y, skip_check_array=True)
        self.categories_ = {}
        if is_into_dataframe(X):
            self.categories_ = find_categories(X, self._positions(self.categorical))
            X = as_numbers(X, self.categories_)
        values, labels = validate_data(self, X, y, **self._checks())
        check_classification_targets(labels)
        self.classes_, died = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(
                "Only binary classification is supported. "
                f"The outcome has {len(self.classes_)} class(es)."
            )
        return values, died

    def _new_data(self, X: Any) -> Floats:
        check_is_fitted(self)
        if is_into_dataframe(X):
            # Columns are found by position, so their names must be checked first.
            validate_data(self, X, reset=False, skip_check_array=True)
            X = as_numbers(X, self.categories_)
        elif self.categories_:
            raise InputError("The model was fitted on a frame with categories. Give it a frame.")
        values: Floats = validate_data(self, X, reset=False, **self._checks())
        return values

    def _checks(self) -> dict[str, Any]:
        finite = "allow-nan" if self._allow_nan or self.categories_ else True
        return {"dtype": self._dtype, "ensure_all_finite": finite}

    def _names(self) -> list[str]:
        count = self.n_features_in_
        if self.names is None:
            return list(getattr(self, "feature_names_in_", (f"x{index}" for index in range(count))))
        if len(self.names) != count:
            raise UsageError(f"There are {len(self.names)} names for {count} columns.")
        return list(self.names)

    def _positions(self, columns: Columns) -> list[int]:
        if not isinstance(columns, list | tuple | range | np.ndarray):
            raise UsageError(f"Expected a list of columns, not {columns!r}.")
        names = self._names() if any(isinstance(column, str) for column in columns) else []
        for column in columns:
            known = column in (names if isinstance(column, str) else range(self.n_features_in_))
            if not known or isinstance(column, bool | np.bool_):
                hint = suggestion(str(column), self._names())
                raise UsageError(f"There is no column {column!r}. {hint}")
        return [names.index(c) if isinstance(c, str) else int(c) for c in columns]

    def _category_positions(self) -> list[int]:
        """The columns that hold codes: those named `categorical`, and a frame's categories."""
        return list(dict.fromkeys([*self._positions(self.categorical), *self.categories_]))

    def _column_values(self, column: int | str, values: Any) -> tuple[int, Floats]:
        """One column's position, and values of it as numbers or codes."""
        check_is_fitted(self)
        (position,) = self._positions([column])
        if position not in self.categories_:
            return position, np.asarray(values, dtype=float).ravel()
        levels = np.asarray(values, dtype=object).ravel().tolist()
        return position, codes_of(str(column), levels, self.categories_[position])

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, as rows by classes. Column 1 is the risk."""
        logit = self.decision_function(X)
        return expit(np.column_stack([-logit, logit]))

    def predict(self, X: Any) -> Any:
        """The more probable class of each row."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allow_nan
        tags.classifier_tags.multi_class = False
        return tags


def require_setting(fits: bool, name: str, value: object, expected: str) -> None:
    if not fits:
        raise UsageError(f"The setting '{name}' cannot be {value!r}. It must be {expected}.")


def require_whole(name: str, value: Any, least: int, most: int) -> None:
    fits = isinstance(value, Integral) and _is_within(value, least, most)
    require_setting(fits, name, value, f"a whole number from {least:,} to {most:,}")


def require_number(name: str, value: Any, least: float, most: float) -> None:
    fits = isinstance(value, Real) and _is_within(value, least, most)
    require_setting(fits, name, value, f"a number from {least:g} to {most:g}")


def _is_within(value: Any, least: float, most: float) -> bool:
    return not isinstance(value, bool) and bool(least <= value <= most)
