"""What the ensemble's learners share: scikit-learn's contract for two classes, and categories."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from icurisk.arrays import Floats


class LogitClassifier(ClassifierMixin, BaseEstimator):
    """A subclass gives `_learn` and `_logit`, which see a 0/1 column for each level of a category."""

    categorical: Sequence[int]

    def _learn(self, values: Floats, target: Floats) -> None:
        raise NotImplementedError

    def _logit(self, values: Floats) -> Floats:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, severity: Any = None) -> Self:
        """`severity` grades each outcome from 0 to 1, and is learnt in place of `y` if given."""
        values, labels = validate_data(self, X, y, dtype=np.float32, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, died = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported; y has {len(self.classes_)} class(es)."
            )
        self.levels_ = [np.unique(c[~np.isnan(c)]) for c in values[:, list(self.categorical)].T]
        self._learn(
            self._flagged(values), np.asarray(died if severity is None else severity, float)
        )
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class."""
        check_is_fitted(self)
        values = validate_data(
            self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=False
        )
        return self._logit(self._flagged(values))

    def predict_proba(self, X: Any) -> Floats:
        logit = self.decision_function(X)
        return expit(np.column_stack([-logit, logit]))

    def predict(self, X: Any) -> Any:
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def _flagged(self, values: Floats) -> Floats:
        if not self.levels_:
            return values
        flags = []
        for index, levels in zip(self.categorical, self.levels_, strict=True):
            matches = values[:, index, None] == levels
            flags.append(np.where(matches.any(axis=1, keepdims=True), matches, np.float32(np.nan)))
        return np.hstack([np.delete(values, list(self.categorical), axis=1), *flags])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags
