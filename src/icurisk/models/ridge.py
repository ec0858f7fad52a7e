"""Ridge logistic regression on a large centred matrix, with a prior in place of a tuned penalty."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from icurisk.arrays import Floats


def total_variance(centred: Floats) -> float:
    """As a penalty, this expects the log odds to vary between rows with a variance of 1.

    That holds for few rows or many, and for few columns or many.
    """
    return max(float(np.einsum("ij,ij->j", centred, centred).sum()) / len(centred), 1.0)


def fit_ridge(centred: Floats, target: Floats, penalty: float) -> tuple[float, Floats]:
    """The intercept and slopes. scikit-learn's solvers take no fractional target."""
    # The intercept is stretched to match the curvature of the slopes, which speeds the search.
    stretch = (1 + 8 * penalty / len(target)) ** 0.5

    def loss(weights: Floats) -> tuple[float, Floats]:
        slopes = weights[1:]
        odds = weights[0] * stretch + (centred @ slopes.astype(np.float32)).astype(np.float64)
        error = expit(odds) - target
        value = np.sum(np.logaddexp(0, odds) - target * odds) + penalty * (slopes @ slopes) / 2
        gradient = error.astype(np.float32) @ centred + penalty * slopes
        return float(value), np.append(error.sum() * stretch, gradient)

    start = np.append(logit(target.mean()) / stretch, np.zeros(centred.shape[1]))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 2e-6}).x
    return float(best[0] * stretch), best[1:]
