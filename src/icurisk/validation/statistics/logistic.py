"""Logistic regression on a few columns, for calibration: no penalty, and no heavy import."""

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats, Ints

_MAX_STEPS = 50


def fit_logistic(design: Floats, died: Ints, offset: Floats | float = 0.0) -> Floats | None:
    """Maximum likelihood by Newton's method, or None where there is no single finite maximum."""

    def loss(logit: Floats) -> float:
        return float((np.log1p(np.exp(-np.abs(logit))) + logit.clip(0) - died * logit).sum())

    coefficients = np.zeros(design.shape[1])
    logit = np.zeros(len(died)) + offset
    current = loss(logit)
    for _ in range(_MAX_STEPS):
        risk = expit(logit)
        information = _information(design, risk)
        if np.linalg.cond(information) > 1e13:
            return None
        step = np.linalg.solve(information, design.T @ (died - risk))
        change = design @ step
        largest = np.abs(change).max()
        # Convergence is quadratic, so the error after a step this small is near its square.
        if largest < 1e-5:
            return coefficients + step
        length = min(1.0, 20 / largest)
        while (trial := loss(logit + length * change)) > current * (1 + 1e-12):
            length /= 2
        coefficients, logit, current = coefficients + length * step, logit + length * change, trial
    return None


def influences(design: Floats, died: Ints, logit: Floats) -> Floats:
    """How much each stay moves each coefficient of the fit that gave these log odds."""
    return (design @ covariance(design, logit)) * (died - expit(logit))[:, None]


def covariance(design: Floats, logit: Floats) -> Floats:
    """The coefficients' covariance if stays are independent and these log odds are true."""
    return np.linalg.inv(_information(design, expit(logit)))


def _information(design: Floats, risk: Floats) -> Floats:
    return (design.T * (risk * (1 - risk))) @ design
