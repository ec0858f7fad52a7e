"""What is learnt from out-of-fold predictions: weights, calibration and the threshold."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from icurisk.arrays import Floats, Ints

# Half a squared unit of weight costs this much log likelihood: enough to keep separable data
# finite and near-identical learners stable, too little to move a calibration slope.
_RIDGE = 0.05
# Learners agree so closely that few stays cannot tell their weights apart. This prior, with a
# standard deviation of about 0.15 around equal weights, gives way as the stays grow in number.
_TOWARDS_EQUAL = 40.0


def blend_weights(logits: Floats, died: Ints) -> tuple[Floats, float]:
    """Non-negative weights and an intercept by maximum likelihood: for one learner, Platt's."""
    design = np.column_stack([logits, np.ones(len(died))])
    count = logits.shape[1]
    penalty = np.zeros((count + 1, count + 1))
    penalty[:count, :count] = _RIDGE * np.eye(count) + _TOWARDS_EQUAL * (np.eye(count) - 1 / count)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logit = design @ coefficients
        pull = penalty @ coefficients
        value = np.sum(np.logaddexp(0, logit) - died * logit) + pull @ coefficients / 2
        return float(value), design.T @ (expit(logit) - died) + pull

    start = np.append(np.full(count, 1 / count), 0.0)
    bounds = [(0.0, np.inf)] * count + [(-np.inf, np.inf)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return best[:-1], float(best[-1])


def log_probabilities(logit: Floats) -> Floats:
    """The columns of beta calibration (Kull et al. 2017): log p and -log(1 - p).

    They add up to the logit, so unequal weights bend it, and can never reorder it.
    """
    return np.column_stack([-np.logaddexp(0, -logit), np.logaddexp(0, logit)])


def balanced_threshold(risks: Floats, died: Ints) -> float:
    """The risk at which sensitivity equals precision: where alerts are as many as deaths."""
    distinct, counts = np.unique(risks, return_counts=True)
    alerts = np.cumsum(counts[::-1])[::-1]
    return float(distinct[np.argmin(np.abs(alerts - died.sum()))])
