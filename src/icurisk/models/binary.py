"""scikit-learn's contract for a classifier of two classes, and checks on its settings."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError, UsageError
from icurisk.stored import Stored


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A subclass gives `fit`, and `decision_function`: the log odds of the second class."""

    n_features_in_: Stored[int]

    _dtype: ClassVar[type] = np.float64
    _allow_nan: ClassVar[bool] = True

    def _training_data(self, X: Any, y: Any) -> tuple[Floats, Ints]:
        """The checked matrix, and the outcomes as 0 and 1."""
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
        values: Floats = validate_data(self, X, reset=False, **self._checks())
        return values

    def _checks(self) -> dict[str, Any]:
        return {"dtype": self._dtype, "ensure_all_finite": "allow-nan" if self._allow_nan else True}

    def predict_proba(self, X: Any) -> Floats:
        logit = self.decision_function(X)
        return expit(np.column_stack([-logit, logit]))

    def predict(self, X: Any) -> Any:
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
