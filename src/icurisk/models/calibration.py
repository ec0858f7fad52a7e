"""What is learnt from out-of-fold predictions: weights, calibration and the threshold."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from icurisk.arrays import Floats, Ints

# Half a squared unit of weight costs this much log likelihood: enough to keep separable data
# finite and near-identical learners stable, too little to move a calibration slope.
_RIDGE = 0.05


def blend_weights(logits: Floats, died: Ints) -> tuple[Floats, float]:
    """Non-negative weights and an intercept by maximum likelihood: for one learner, Platt's."""
    design = np.column_stack([logits, np.ones(len(died))])
    penalty = np.append(np.full(logits.shape[1], _RIDGE), 0.0)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logit = design @ coefficients
        value = np.sum(np.logaddexp(0, logit) - died * logit) + penalty @ coefficients**2 / 2
        return float(value), design.T @ (expit(logit) - died) + penalty * coefficients

    start = np.append(np.full(logits.shape[1], 1 / logits.shape[1]), 0.0)
    bounds = [(0.0, np.inf)] * logits.shape[1] + [(-np.inf, np.inf)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return best[:-1], float(best[-1])


def balanced_threshold(risks: Floats, died: Ints) -> float:
    """The risk at which sensitivity equals precision: where alerts are as many as deaths."""
    distinct, counts = np.unique(risks, return_counts=True)
    alerts = np.cumsum(counts[::-1])[::-1]
    return float(distinct[np.argmin(np.abs(alerts - died.sum()))])
