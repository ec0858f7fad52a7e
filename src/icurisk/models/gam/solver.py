"""Penalised logistic regression by reweighted least squares, with REML between reweightings.

Each reweighting passes over the rows once or twice. The search for penalties then works on the
small matrix X'WX, so that its cost does not grow with the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from icurisk.arrays import Bools, Floats
from icurisk.models.gam.smoothness import Groups, Posterior, WorkingModel, improve

PRIOR_SD = 2.5
"""Of the log odds ratio of a separating level, or of a number between its outer deciles."""

_MAX_REWEIGHTINGS = 60
# After this many, the penalties' steps shrink, which ends any cycle between weights and penalties.
_FREE_REWEIGHTINGS = 15
_ROWS_IN_CACHE = 512
# The drift's effect is of the order of coefficients / events. Past this ratio it is left out.
_EVENTS_A_COEFFICIENT = 50
# No sound model of death puts this share of its stays beyond these log odds.
_CERTAIN_SHARE, _CERTAIN_LOGIT = 0.1, 15.0


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    covariance: Floats
    information: Floats
    penalties: Floats
    aliased: Bools
    """Columns that repeat earlier ones. Their coefficients and covariances are 0."""
    separated: Bools
    reweightings: int
    converged: bool


class _BreakdownError(Exception):
    """The fit is running off to risks of 0 and 1."""

    def __init__(self, coefficients: Floats, runaway: Bools) -> None:
        self.coefficients, self.runaway = coefficients, runaway


def fit_penalised(design: Floats, died: Floats, groups: Groups) -> Fit:
    """Fit `design` (columns by rows, the intercept first), whose aliased columns are zeroed."""
    gram = _information(design, np.ones(len(died)))
    unpenalised = groups.members.sum(axis=0) == 0
    aliased = np.zeros(len(design), dtype=bool)
    aliased[unpenalised] = _aliased(gram[np.ix_(unpenalised, unpenalised)])
    design[aliased] = gram[aliased] = gram[:, aliased] = 0.0
    try:
        return _reweight(design, died, groups, gram, aliased, cautious=False)
    except _BreakdownError as error:
        # Curves, or many predictors together, separate the outcomes. REML rewards that without
        # limit, so start again with the weak prior on everything.
        blamed = error.runaway
        blamed[1 + np.argmax((error.coefficients**2 * np.diag(gram))[1:])] = True
        fit = _reweight(design, died, groups, gram, aliased, cautious=True)
        return replace(fit, separated=blamed)


def _reweight(
    design: Floats, died: Floats, groups: Groups, gram: Floats, aliased: Bools, cautious: bool
) -> Fit:
    width, rate = len(design), died.mean()
    coefficients = np.append(logit(rate), np.zeros(width - 1))
    logits = np.full(len(died), coefficients[0])
    logs, drift = groups.start, np.zeros(width)
    unpenalised = groups.members.sum(axis=0) == 0
    runaway = np.append(False, ~aliased[1:] & cautious)
    drifts = len(logs) and min(rate, 1 - rate) * len(died) < _EVENTS_A_COEFFICIENT * width
    tolerance = 2e-3 if len(logs) else 1e-8
    posterior, moved = None, np.inf

    for count in range(1, _MAX_REWEIGHTINGS + 1):
        risks = expit(logits)
        weights = risks * (1 - risks)
        information = gram * weights[0] if count == 1 else _information(design, weights)
        if posterior is not None and count > 2 and drifts and moved > 0.02:
            drift = design @ (_leverages(design, posterior) * weights * (1 - 2 * risks))
        model = WorkingModel(
            information, information @ coefficients + design @ (died - risks), drift
        )
        fixed = aliased + runaway / PRIOR_SD**2
        # The first weights are too rough to choose penalties by.
        reach = min(1.5 * (count - 1), 3 * 0.5 ** max(count - _FREE_REWEIGHTINGS, 0))
        try:
            logs, posterior = improve(model, groups, logs, fixed, reach)
        except np.linalg.LinAlgError:
            raise _BreakdownError(coefficients, runaway) from None
        penalties = fixed + np.exp(logs) @ groups.members

        step = posterior.coefficients - coefficients
        change = step @ design
        moved = np.max(np.abs(change) / (1 + np.abs(logits)))
        length = _step_length(died, penalties, coefficients, logits, step, change)
        coefficients, logits = coefficients + length * step, logits + length * change

        variances = np.diag(posterior.covariance)
        if count == 1:
            suspect = np.append(np.inf, 100 * np.maximum(variances[1:], 1.0))
        escaping = _escaping(coefficients, unpenalised & ~runaway & (variances > suspect))
        runaway |= escaping
        if converged := count > 2 and moved < tolerance and not escaping.any():
            break
        certain = len(logs) and np.mean(np.abs(logits) > _CERTAIN_LOGIT) > _CERTAIN_SHARE
        if not cautious and (certain or count == _MAX_REWEIGHTINGS):
            raise _BreakdownError(coefficients, runaway)

    assert posterior is not None
    covariance = posterior.covariance * np.outer(~aliased, ~aliased)
    return Fit(
        coefficients, covariance, information, penalties, aliased, runaway, count, bool(converged)
    )


def _chunks(design: Floats) -> Iterator[slice]:
    for start in range(0, design.shape[1], _ROWS_IN_CACHE):
        yield slice(start, start + _ROWS_IN_CACHE)


def _information(design: Floats, weights: Floats) -> Floats:
    roots = np.sqrt(weights)
    total = np.zeros((len(design), len(design)))
    for rows in _chunks(design):
        weighted = design[:, rows] * roots[rows]
        total += weighted @ weighted.T
    return total


def _leverages(design: Floats, posterior: Posterior) -> Floats:
    """The variance of each row's log odds."""
    variances = np.empty(design.shape[1])
    for rows in _chunks(design):
        whitened = posterior.root @ design[:, rows]
        variances[rows] = np.einsum("ij,ij->j", whitened, whitened)
    return variances


def _aliased(information: Floats) -> Bools:
    """The columns that those before them explain, to within rounding."""
    scale = np.sqrt(np.diag(information))
    correlation = information / np.outer(scale, scale) + 1e-11 * np.eye(len(scale))
    aliased: Bools = np.diag(np.linalg.cholesky(correlation)) ** 2 < 1e-8
    return aliased


def _escaping(coefficients: Floats, uncertain: Bools) -> Bools:
    """Which of the coefficients whose variance has exploded are on their way to infinity.

    Where one predictor splits the outcomes, all weights vanish and every variance explodes. The
    one to blame has by far the largest coefficient.
    """
    sizes = np.abs(coefficients) * uncertain
    escaping: Bools = uncertain & (sizes >= max(sizes.max() / 2, PRIOR_SD))
    return escaping


def _step_length(
    died: Floats,
    penalties: Floats,
    coefficients: Floats,
    logits: Floats,
    step: Floats,
    change: Floats,
) -> float:
    """The longest of 1, 1/2, 1/4... that does not raise the penalised deviance."""
    largest = np.abs(change).max()

    def loss(length: float) -> float:
        moved = logits + length * change
        deviance = (
            np.maximum(moved, 0).sum() + np.log1p(np.exp(-np.abs(moved))).sum() - died @ moved
        )
        return float(deviance + penalties @ (coefficients + length * step) ** 2 / 2)

    # No weight changes by more than a factor exp(change), so a short Newton step cannot overshoot.
    length, before = 1.0, loss(0.0) if largest > 0.5 else 0.0
    while length * largest > 0.5 and loss(length) > before:
        length /= 2
    return length
