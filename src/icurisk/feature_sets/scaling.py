"""Min-max scaling that a model file can hold."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from icurisk.arrays import Floats
from icurisk.stored import Stored, stored


@stored("min_max_scaling")
class MinMaxScaling(TransformerMixin, BaseEstimator):
    """Scales the training range to 0 to 1. A later value outside it counts as the nearer end."""

    low_: Stored[Floats]
    span_: Stored[Floats]

    def fit(self, values: Floats, died: object = None) -> Self:
        self.low_ = values.min(axis=0)
        span = values.max(axis=0) - self.low_
        self.span_ = np.where(span > 0, span, np.inf)
        return self

    def transform(self, values: Floats) -> Floats:
        scaled: Floats = np.clip((values - self.low_) / self.span_, 0, 1)
        return scaled
