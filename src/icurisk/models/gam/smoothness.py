"""Choosing the penalties by REML, on matrices no larger than the number of coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from icurisk.arrays import Bools, Floats

_STEP_TOLERANCE = 0.01
# A group whose effective degrees of freedom fall below this is not penalised any harder.
_NEGLIGIBLE_EDF = 1e-3


@dataclass(frozen=True)
class PenaltyGroups:
    """Sets of coefficients, each under a ridge penalty of its own."""

    members: Floats
    """PenaltyGroups by coefficients, 0 or 1."""
    start: Floats
    """The log of each penalty at the start."""
    priors: Floats
    """Fixed penalties on coefficients that are in no group."""

    @property
    def unpenalised(self) -> Bools:
        return np.asarray(~self.members.any(axis=0) & (self.priors == 0))


@dataclass(frozen=True)
class Posterior:
    """The Gaussian approximation at given weights and penalties."""

    coefficients: Floats
    covariance: Floats
    root: Floats
    """`root.T @ root` is the covariance."""
    criterion: float
    """Twice the negative log restricted likelihood, without the penalties' own determinant."""


@dataclass(frozen=True)
class WorkingModel:
    """The weighted least-squares problem of one iteration."""

    information: Floats
    """X'WX."""
    target: Floats
    """X'Wz."""
    log_det_gradient: Floats
    """How the log determinant of the penalised information moves with the coefficients, through
    the weights. With it the criterion has the gradient of the exact Laplace approximation."""

    def solve(self, penalties: Floats) -> Posterior:
        factor, failed = dpotrf(np.add(self.information, np.diag(penalties)), lower=True)
        if failed:
            raise np.linalg.LinAlgError("the penalised information is not positive definite")
        root = dtrtri(factor, lower=True)[0]
        coefficients = (root @ self.target) @ root
        fit = (self.log_det_gradient - self.target) @ coefficients
        return Posterior(coefficients, root.T @ root, root, fit + 2 * np.log(np.diag(factor)).sum())


def update_penalties(
    model: WorkingModel,
    groups: PenaltyGroups,
    logs: Floats,
    fixed: Floats,
    max_step: float,
    steps: int,
) -> tuple[Floats, Posterior]:
    """Newton steps on the log penalties, each at most `max_step` long. `fixed` adds to them."""
    sizes = groups.members.sum(axis=1)
    posterior = model.solve(fixed + np.exp(logs) @ groups.members)
    for _ in range(steps if len(logs) and max_step else 0):
        step = _newton_step(model, groups, logs, posterior, max_step)
        while np.abs(step).max() > _STEP_TOLERANCE:
            tried = logs + step
            result = model.solve(fixed + np.exp(tried) @ groups.members)
            if result.criterion - sizes @ tried <= posterior.criterion - sizes @ logs:
                logs, posterior = tried, result
                break
            step /= 3
        else:
            break
    return logs, posterior


def _newton_step(
    model: WorkingModel, groups: PenaltyGroups, logs: Floats, posterior: Posterior, max_step: float
) -> Floats:
    coefficients, covariance = posterior.coefficients, posterior.covariance
    penalties = np.exp(logs)[:, None] * groups.members
    shrinkage = penalties * coefficients
    corrections = penalties * (covariance @ model.log_det_gradient)
    sizes = groups.members.sum(axis=1)
    edf = sizes - penalties @ np.diag(covariance)
    gradient = (shrinkage - corrections) @ coefficients - edf
    coupling = (shrinkage - corrections) @ covariance @ shrinkage.T
    hessian = (
        np.diag(gradient + sizes) - coupling - coupling.T - penalties @ covariance**2 @ penalties.T
    )

    free = (gradient > 0) | (edf > _NEGLIGIBLE_EDF)
    curvature, axes = np.linalg.eigh(hessian[np.ix_(free, free)])
    step = np.zeros(len(logs))
    step[free] = -axes @ (gradient[free] @ axes / np.maximum(np.abs(curvature), 1e-7))
    # Towards an infinite penalty the criterion flattens like exp(-x), and Newton's steps stay
    # near 1 however far there is to go.
    step[(step > 0.85) & (edf < 0.5)] *= 3
    return np.clip(step, -max_step, max_step)
