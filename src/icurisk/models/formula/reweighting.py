"""Bootstrap fits of a plain regression, as weights on the rows of one design matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.models.blend import Blend
from icurisk.models.equation.sums import filled, measured
from icurisk.models.formula.summary import Inference
from icurisk.models.recipes import FORMULA
from icurisk.models.usual_values import filled as with_usual

_MOST_STEPS = 12
_TOLERANCE = 1e-6
# Once no log odds move by more than this, the last information matrix serves the next step too.
_NEARLY_CONVERGED = 0.3


@dataclass(frozen=True)
class Reweighting:
    """As in R's `rms::validate`, the knots and fill-in values stay those of all the stays.

    No outcome has a part in them, so they add next to no optimism.
    """

    matrix: Floats
    """Rows by columns."""
    died: Ints
    start: Floats
    penalties: Floats

    @classmethod
    def of(cls, blend: object, values: Floats, died: Ints) -> Reweighting | None:
        """None unless the blend was just fitted to these stays, and learnt only coefficients."""
        learner = blend.learners_.get(FORMULA) if isinstance(blend, Blend) else None
        if not isinstance(blend, Blend) or learner is None or blend.calibrate:
            return None
        if learner.shrink or learner.imputations:
            return None
        fit: Inference = learner.inference_
        quantities, kept = fit.design.quantities, ~fit.pooled.aliased
        complete = filled(quantities, measured(quantities, with_usual(values, blend.usual_)))
        matrix = np.ascontiguousarray((fit.scaling[kept] @ fit.design.matrix(complete)).T)
        return cls(matrix, died, fit.pooled.coefficients[kept], fit.pooled.penalties[kept])

    def risks(self, counts: Ints) -> Floats | None:
        """Every stay's risk, by a fit to `counts` copies of each.

        None where Newton's method does not converge, as with separation or a missing level.
        """
        drawn = np.flatnonzero(counts)
        rows, died, copies = self.matrix[drawn], self.died[drawn], counts[drawn]
        coefficients, logits, moved = self.start, rows @ self.start, np.inf
        for _ in range(_MOST_STEPS):
            risks = expit(logits)
            if moved > _NEARLY_CONVERGED:
                weighted = rows * np.sqrt(copies * risks * (1 - risks))[:, None]
                sizes, axes = np.linalg.eigh(weighted.T @ weighted + np.diag(self.penalties))
                if sizes[0] < 1e-12 * sizes[-1]:
                    return None
            gradient = (copies * (died - risks)) @ rows - self.penalties * coefficients
            step = axes @ (gradient @ axes / sizes)
            change = rows @ step
            coefficients, logits, moved = coefficients + step, logits + change, np.abs(change).max()
            if moved < _TOLERANCE:
                return np.asarray(expit(self.matrix @ coefficients))
        return None
