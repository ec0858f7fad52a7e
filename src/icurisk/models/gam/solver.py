"""Penalised logistic regression by iteratively reweighted least squares, with REML at each step.

Each iteration passes over the rows once or twice. The search for penalties then works on the
small matrix X'WX, so that its cost does not grow with the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import expit, logit

from icurisk.arrays import Bools, Floats
from icurisk.errors import InputError
from icurisk.models.gam.smoothness import PenaltyGroups, Posterior, WorkingModel, update_penalties

PRIOR_SD = 2.5
"""Of the prior under separation, on the log odds ratio of a level or between outer deciles."""

_MAX_ITERATIONS = 60
# After this many, the penalties' steps shrink, which ends any cycle between weights and penalties.
_FREE_ITERATIONS = 15
_ROWS_IN_CACHE = 512
_PILOT_ROWS = 8000
# Single precision errs by 1e-7 times the variance inflation. Only X'WX has it, never the gradient.
_MOST_INFLATION = 3000
_FEW_ROWS = 0.2
# On fewer rows REML is so flat that a small error can lead to another optimum.
_MANY_ROWS = 2000
# `log_det_gradient` matters as coefficients / events. Past this ratio it is left out.
_EVENTS_PER_COEFFICIENT = 50
# No sound model of death puts this share of its stays beyond these log odds.
_CERTAIN_SHARE, _CERTAIN_LOGIT = 0.1, 15.0


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    covariance: Floats
    information: Floats
    penalties: Floats
    aliased: Bools
    """Columns collinear with earlier ones. Their coefficients and covariances are 0."""
    separated: Bools
    iterations: int
    converged: bool


class _DivergenceError(InputError):
    """The fit diverges to risks of 0 and 1. It reaches the user if the restart fails too."""

    def __init__(self, coefficients: Floats, diverged: Bools) -> None:
        super().__init__(
            "The model cannot be fitted. Look for extreme values, or use fewer predictors."
        )
        self.coefficients, self.diverged = coefficients, diverged


def fit_penalised(design: Floats, died: Floats, groups: PenaltyGroups) -> Fit:
    """Fit `design` (columns by rows, the intercept first), whose aliased columns are zeroed."""
    none = np.zeros(len(design), dtype=bool)
    try:
        return _iterate(design, died, groups, none, _pilot(design, died, groups))
    except _DivergenceError as error:
        # Curves, or many predictors together, separate the outcomes. REML rewards that without
        # limit, so start again with the weak prior on everything.
        sizes = error.coefficients**2 * np.einsum("ij,ij->i", design, design)
        separated = error.diverged.copy()
        separated[1 + np.argmax(sizes[1:])] = True
        return replace(_iterate(design, died, groups, ~none), separated=separated)


def _pilot(design: Floats, died: Floats, groups: PenaltyGroups) -> Fit | None:
    """A fit to a sample of many rows, which saves most of the passes over them all."""
    every = len(died) // _PILOT_ROWS
    if every < 4 or not len(groups.start):
        return None
    rows = np.concatenate([np.flatnonzero(died == outcome)[::every] for outcome in (0, 1)])
    try:
        return _iterate(design.take(rows, axis=1), died[rows], groups, groups.unpenalised)
    except _DivergenceError:
        return None


def _iterate(
    design: Floats, died: Floats, groups: PenaltyGroups, with_prior: Bools, pilot: Fit | None = None
) -> Fit:
    """`with_prior` marks the coefficients that are under the weak prior from the start."""
    width, rate = len(design), died.mean()
    coefficients = pilot.coefficients if pilot else np.append(logit(rate), np.zeros(width - 1))
    logits = coefficients @ design
    logs, log_det_gradient = groups.start, np.zeros(width)
    diverged = np.append(False, with_prior[1:])
    exact_reml = len(logs) and min(rate, 1 - rate) * len(died) < _EVENTS_PER_COEFFICIENT * width
    # The more rows, the less each one's weight matters to the penalties.
    outdated = min(len(died) * 1e-5, 0.05) if len(logs) and len(died) >= _MANY_ROWS else 0.0
    tolerance = max(2e-3, outdated / 5) if len(logs) else 1e-8
    information = _Information(design, outdated)
    posterior, leverages = None, None
    # Without the weak prior, which would hide collinear columns from the test of precision.
    penalties = groups.priors + np.exp(logs) @ groups.members

    for count in range(1, _MAX_ITERATIONS + 1):
        risks = expit(logits)
        weights = risks * (1 - risks)
        afresh = information.update(logits, weights, penalties)
        if exact_reml and posterior and (count > 2 or pilot):
            if afresh or leverages is None:
                leverages = _leverages(design, posterior, information.precision)
            log_det_gradient = design @ (leverages * weights * (1 - 2 * risks))
        matrix = information.matrix
        if count == 1:
            aliased = _aliased(matrix, groups.unpenalised)
            design[aliased] = matrix[aliased] = matrix[:, aliased] = 0.0
        target = matrix @ coefficients + design @ (died - risks)
        fixed = groups.priors + aliased + diverged / PRIOR_SD**2
        # Without a pilot, the first weights are too rough to choose penalties by.
        max_step = 3 * min(1 if pilot else (count - 1) / 2, 0.5 ** max(count - _FREE_ITERATIONS, 0))
        model, before = WorkingModel(matrix, target, log_det_gradient), logs
        try:
            logs, posterior = update_penalties(
                model, groups, logs, fixed, max_step, 10 if pilot else 2
            )
        except np.linalg.LinAlgError:
            raise _DivergenceError(coefficients, diverged) from None
        penalties = fixed + np.exp(logs) @ groups.members

        step = posterior.coefficients - coefficients
        change = step @ design
        moved = np.max(np.abs(change) / (1 + np.abs(logits)))
        length = _step_length(died, penalties, coefficients, logits, step, change)
        coefficients, logits = coefficients + length * step, logits + length * change

        variances = np.diag(posterior.covariance)
        if count == 1:
            suspect = np.append(np.inf, 100 * np.maximum(variances[1:], 1.0))
        diverging = _diverging(coefficients, groups.unpenalised & ~diverged & (variances > suspect))
        diverged |= diverging
        # A penalty on its way back from near infinity does not move the fit yet.
        changing = diverging.any() or (logs < before - 0.5).any()
        if converged := count > 2 and moved < tolerance and not changing:
            break
        certain = len(logs) and np.mean(np.abs(logits) > _CERTAIN_LOGIT) > _CERTAIN_SHARE
        if (certain or count == _MAX_ITERATIONS) and not with_prior.all():
            raise _DivergenceError(coefficients, diverged)

    assert posterior is not None
    covariance = posterior.covariance * np.outer(~aliased, ~aliased)
    return Fit(
        coefficients, covariance, matrix, penalties, aliased, diverged, count, bool(converged)
    )


def _chunks(design: Floats) -> Iterator[slice]:
    for start in range(0, design.shape[1], _ROWS_IN_CACHE):
        yield slice(start, start + _ROWS_IN_CACHE)


class _Information:
    """X'WX. A row keeps its weight until its log odds have moved by `outdated`.

    Where that is allowed at all, the sums are also in single precision for as long as that is safe.
    """

    def __init__(self, design: Floats, outdated: float) -> None:
        self.design, self.outdated = design, outdated
        self.precision: type = np.float32 if outdated else np.float64
        self.logits = np.full(design.shape[1], np.inf)

    def update(self, logits: Floats, weights: Floats, penalties: Floats) -> bool:
        """Gives whether the matrix was made afresh."""
        rows = np.flatnonzero(np.abs(logits - self.logits) >= self.outdated)
        if not len(rows):
            return False
        if afresh := len(rows) > _FEW_ROWS * len(logits):
            self._sum(logits, weights)
        else:
            for part in np.array_split(rows, len(rows) // _ROWS_IN_CACHE + 1):
                moved = self.design[:, part]
                self.matrix += moved * (weights[part] - self.weights[part]) @ moved.T
            self.logits[rows], self.weights[rows] = logits[rows], weights[rows]
        if self.precision is np.float32 and not self._inflation(penalties) < _MOST_INFLATION:
            self.precision, afresh = np.float64, True
            self._sum(logits, weights)
        return afresh

    @np.errstate(over="ignore", invalid="ignore")
    def _sum(self, logits: Floats, weights: Floats) -> None:
        self.logits, self.weights = logits.copy(), weights.copy()
        roots: Floats = np.sqrt(weights).astype(self.precision)
        self.matrix: Floats = np.zeros((len(self.design), len(self.design)))
        for rows in _chunks(self.design):
            weighted: Floats = self.design[:, rows].astype(self.precision)
            weighted *= roots[rows]
            self.matrix += weighted @ weighted.T

    def _inflation(self, penalties: Floats) -> float:
        """The largest variance inflation factor."""
        factor, failed = dpotrf(np.add(self.matrix, np.diag(penalties)), lower=True)
        if failed or not np.isfinite(factor).all():
            return np.inf
        return float(np.max((dtrtri(factor, lower=True)[0] ** 2).sum(0) * np.diag(self.matrix)))


def _leverages(design: Floats, posterior: Posterior, precision: type) -> Floats:
    """The variance of each row's log odds."""
    variances = np.empty(design.shape[1])
    root: Floats = posterior.root.astype(precision)
    for rows in _chunks(design):
        whitened = root @ design[:, rows].astype(precision, copy=False)
        variances[rows] = np.einsum("ij,ij->j", whitened, whitened)
    return variances


def _aliased(information: Floats, among: Bools) -> Bools:
    """Of the columns marked, those that earlier ones explain to within rounding."""
    block = information[np.ix_(among, among)]
    scale = np.sqrt(np.maximum(np.diag(block), 1e-300))
    correlation = block / scale / scale[:, None] + 1e-11 * np.eye(len(scale))
    aliased = np.zeros(len(among), dtype=bool)
    aliased[among] = np.diag(np.linalg.cholesky(correlation)) ** 2 < 1e-8
    return aliased


def _diverging(coefficients: Floats, uncertain: Bools) -> Bools:
    """Which of the coefficients whose variance has exploded are on their way to infinity.

    Where one predictor splits the outcomes, all weights vanish and every variance explodes. The
    one that separates has by far the largest coefficient.
    """
    sizes = np.abs(coefficients) * uncertain
    diverging: Bools = uncertain & (sizes >= max(sizes.max() / 2, PRIOR_SD))
    return diverging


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
