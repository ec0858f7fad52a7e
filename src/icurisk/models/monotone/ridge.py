"""Ridge logistic regression with signed slopes: one, or the soft maximum of several."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
lazy from scipy.optimize import Bounds, minimize

from icurisk.arrays import Bools, Floats
from icurisk.models.learners.logistic_fit import Design
from icurisk.models.learners.robust_scaling import relevance_scales

_SOFTNESS = 0.6
_ITERATIONS = 25


@dataclass(frozen=True)
class SignedRidge:
    """A ridge logistic regression on centred columns, whose `rising` slopes are not negative."""

    design: Design
    target: Floats
    offset: Floats
    rising: Bools

    def solved(
        self, slopes: Floats, intercept: Floats, shared: float, own: float = 0.0
    ) -> tuple[Floats, Floats]:
        """Slopes and intercepts of each cause, from this start and under these ridge penalties."""

        causes = slopes.shape[1]
        # With the same curvature for the intercepts as for the slopes, the fit converges sooner.
        stretch = (1 + 100 * shared / len(self.target)) ** 0.5

        def loss(point: Floats) -> tuple[float, Floats]:
            weights = point[causes:].reshape(-1, causes)
            linear = self.design @ weights.astype(np.float32) + np.float32(stretch * point[:causes])
            odds, shares = soft_maximum(linear)
            odds += self.offset
            errors = shares * (expit(odds) - self.target)[:, None]
            mean = weights.mean(axis=1, keepdims=True)
            pull = (shared * mean + own * (weights - mean)) / causes
            misfit = np.sum(np.logaddexp(0, odds) - self.target * odds, dtype=np.float64)
            gradient = np.append(stretch * errors.sum(axis=0), (errors.T @ self.design).T + pull)
            return float(misfit + np.vdot(pull, weights) / 2), gradient

        lowest = np.repeat(np.where(np.append(False, self.rising), 0, -np.inf), causes)
        best = minimize(
            loss,
            np.append(np.broadcast_to(intercept / stretch, causes), slopes),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lowest),
            options={"maxiter": _ITERATIONS, "ftol": 2e-6, "maxcor": 5},
        ).x
        return best[causes:].reshape(-1, causes), stretch * best[:causes]

    def relevance(self, slopes: Floats) -> Floats:
        """A scale for each column, from its first slope and its correlation with the target."""
        design, target = self.design, self.target
        spread = np.sqrt(np.einsum("ij,ij->j", design, design) / len(design))
        correlation = (target - target.mean()) @ design / (spread + 0.1)
        correlation[self.rising & (correlation < 0)] *= 0.3
        return relevance_scales(slopes, correlation)


def soft_maximum(causes: Floats) -> tuple[Floats, Floats]:
    """Along the last axis; and each cause's share in it."""
    most = causes.max(axis=-1, keepdims=True)
    weights = np.exp((causes - most) / _SOFTNESS)
    total = weights.sum(axis=-1, keepdims=True)
    return (most + _SOFTNESS * np.log(total / causes.shape[-1]))[..., 0], weights / total
