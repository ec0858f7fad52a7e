"""Penalised logistic regression by L-BFGS. Unlike scikit-learn's, it takes soft labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, logit
lazy from scipy.linalg import cholesky, solve_triangular
lazy from scipy.optimize import Bounds, minimize
lazy from scipy.sparse.linalg import aslinearoperator

from icurisk.arrays import Floats, Ints

Design = Any
"""A matrix of rows by columns, or a SciPy `LinearOperator` that stands for one."""


def fit_lbfgs(
    design: Design,
    target: Floats | Ints,
    penalise: Callable[[Floats], Floats],
    start: Floats,
    *,
    non_negative: bool = False,
    intercept_scale: float = 1.0,
    tolerances: tuple[float, float] = (1e-12, 1e-12),
) -> tuple[float, Floats]:
    """The intercept and slopes that minimise the log loss plus a quadratic penalty.

    `penalise` multiplies the slopes by the penalty matrix. `start` holds the intercept, then the
    slopes. The `tolerances` are for the loss and for its gradient.
    """

    def loss(weights: Floats) -> tuple[float, Floats]:
        slopes, shrinkage = weights[1:], penalise(weights[1:])
        products = design @ slopes.astype(design.dtype)
        logits = weights[0] * intercept_scale + products.astype(np.float64)
        error = expit(logits) - target
        value = np.sum(np.logaddexp(0, logits) - target * logits) + shrinkage @ slopes / 2
        gradient = error.astype(design.dtype) @ design + shrinkage
        return float(value), np.append(error.sum() * intercept_scale, gradient)

    first = np.append(start[0] / intercept_scale, start[1:])
    bounds = Bounds(np.append(-np.inf, np.zeros(len(start) - 1))) if non_negative else None
    ftol, gtol = tolerances
    best = minimize(
        loss, first, jac=True, method="L-BFGS-B", bounds=bounds, tol=gtol, options={"ftol": ftol}
    ).x
    return float(best[0] * intercept_scale), best[1:]


def fit_ridge(design: Design, target: Floats, penalty: float) -> tuple[float, Floats]:
    """The intercept and slopes of a ridge logistic regression on centred columns."""
    start = np.append(logit(target.mean()), np.zeros(design.shape[1]))
    # With the same curvature for the intercept as for the slopes, the fit converges sooner.
    scale = (1 + 8 * penalty / len(target)) ** 0.5
    return fit_lbfgs(
        design, target, lambda b: penalty * b, start, intercept_scale=scale, tolerances=(2e-6, 1e-5)
    )


def fit_long_ridge(
    design: Design, target: Floats, penalty: float, sample: Floats
) -> tuple[float, Floats]:
    """`fit_ridge` in a fraction of the passes over the rows, given a `sample` of the design's rows.

    The search runs in coordinates in which the sample's curvature is the same in every direction.
    """

    rate, identity = target.mean(), np.eye(design.shape[1])
    total_weight = len(target) * rate * (1 - rate)
    curvature = (sample.T @ sample).astype(np.float64) * total_weight / len(sample)
    # The larger diagonal covers what single precision loses in collinear columns.
    curvature += identity * (penalty + 1e-3 * np.diag(curvature))
    axes = solve_triangular(cholesky(curvature), identity)
    intercept, along = fit_lbfgs(
        aslinearoperator(design) @ aslinearoperator(axes.astype(np.float32)),
        target,
        lambda along: penalty * (axes @ along) @ axes,
        np.append(logit(rate), np.zeros(len(axes))),
        intercept_scale=float(total_weight) ** -0.5,
        tolerances=(2e-6, 1e-5),
    )
    return intercept, axes @ along


def total_variance(centred: Floats) -> float:
    """A ridge penalty that needs no tuning: the prior that the log odds have a variance of 1.

    That holds for few rows or many, and for few columns or many.
    """
    return max(float(np.einsum("ij,ij->j", centred, centred).sum()) / len(centred), 1.0)
