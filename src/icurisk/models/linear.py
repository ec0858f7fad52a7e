"""`PenalisedLogistic`: ridge logistic regression for many correlated columns."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from icurisk.arrays import Floats
from icurisk.feature_sets.encoding import Encoder
from icurisk.models.classifier import LogitClassifier
from icurisk.stored import stored


@stored
class PenalisedLogistic(LogitClassifier):
    def __init__(self, categorical: Sequence[int] = ()) -> None:
        self.categorical = categorical

    def _learn(self, values: Floats, target: Floats) -> None:
        self.encoder_ = Encoder().fit(values)
        design = self.encoder_.transform(values).astype(np.float32)
        penalty = design.shape[1] / 2

        def loss(weights: Floats) -> tuple[float, Floats]:
            slopes = weights[1:]
            logit = weights[0] + (design @ slopes.astype(np.float32)).astype(float)
            error = expit(logit) - target
            value = np.sum(np.logaddexp(0, logit) - target * logit) + penalty * slopes @ slopes / 2
            return float(value), np.append(
                error.sum(), error.astype(np.float32) @ design + penalty * slopes
            )

        best = minimize(
            loss, np.zeros(design.shape[1] + 1), jac=True, method="L-BFGS-B", tol=1e-6
        ).x
        self.intercept_, self.coef_ = float(best[0]), best[1:]

    def _logit(self, values: Floats) -> Floats:
        logit: Floats = (np.ascontiguousarray(self.encoder_.transform(values)) * self.coef_).sum(
            axis=1
        ) + self.intercept_
        return logit
