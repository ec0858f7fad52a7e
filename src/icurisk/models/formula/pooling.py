"""One fit, or one for each imputation joined by Rubin's rules: intervals and Wald tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from icurisk.arrays import Bools, Floats, Ints
from icurisk.models.gam.inference import Test, penalised_wald_test
from icurisk.models.gam.solver import Fit


@dataclass(frozen=True)
class Pooled:
    coefficients: Floats
    within: Floats
    between: Floats
    """Times 1 + 1/m, so that the total covariance is `within + between`."""
    information: Floats
    penalties: Floats
    aliased: Bools
    separated: Bools
    fits: int
    residual_df: int

    @classmethod
    def of(cls, fits: Sequence[Fit], rows: int) -> Pooled:
        count, estimates = len(fits), np.array([fit.coefficients for fit in fits])
        apart = estimates - estimates.mean(axis=0)
        aliased = np.all([fit.aliased for fit in fits], axis=0)
        return cls(
            estimates.mean(axis=0),
            np.mean([fit.covariance for fit in fits], axis=0),
            apart.T @ apart / max(count - 1, 1) * (1 + 1 / count),
            np.mean([fit.information for fit in fits], axis=0),
            np.exp(np.mean([np.log(fit.penalties + 1e-300) for fit in fits], axis=0)),
            aliased,
            np.any([fit.separated for fit in fits], axis=0),
            count,
            max(rows - int((~aliased).sum()), 1),
        )

    def contrasts(self, rows: Floats) -> Floats:
        """For each row of weights: the estimate, its error, 95 % limits and p-value, as 5 rows.

        After imputation these use Student's t with Barnard and Rubin's degrees of freedom.
        """
        estimate = rows @ self.coefficients
        within, between = ((rows @ each * rows).sum(axis=1) for each in (self.within, self.between))
        total = np.maximum(within + between, 1e-300)
        df = np.full(len(rows), np.inf)
        if self.fits > 1:
            lost, complete = np.clip(between / total, 0, 1 - 1e-9), self.residual_df
            observed = (complete + 1) / (complete + 3) * complete * (1 - lost)
            df = 1 / (lost**2 / (self.fits - 1) + 1 / observed)
        error = np.sqrt(total)
        margin, p = stdtrit(df, 0.975) * error, 2 * stdtr(df, -np.abs(estimate) / error)
        return np.array([estimate, error, estimate - margin, estimate + margin, p])

    def test(self, columns: Ints, penalised: bool) -> Test:
        """That these coefficients are all 0. After imputation, by D1 (Li et al. 1991)."""
        own, count = np.ix_(columns, columns), len(columns)
        estimate, within = self.coefficients[columns], self.within[own]
        increase = float(np.trace(np.linalg.solve(within, self.between[own]))) / count
        if penalised:
            shrinkage = self.within * self.penalties
            ranks = 1 - (shrinkage * shrinkage.T).sum(axis=1)
            rank = float(np.clip(ranks[columns].sum().round(6), 1, count))
            # Directions that the penalty has removed vary little, and would hide the increase.
            weights = self.information[own]
            increase = float(np.sum(weights * self.between[own]) / np.sum(weights * within))
            return penalised_wald_test(estimate, within * (1 + increase), weights, rank)
        statistic = float(estimate @ np.linalg.solve(within, estimate)) / (1 + increase)
        if increase < 1e-12:
            return statistic, count, float(chdtrc(count, statistic))
        t = count * (self.fits - 1)
        df = t * (1 + 1 / count) * (1 + 1 / increase) ** 2 / 2
        if t > 4:
            df = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2
        return statistic, count, float(fdtrc(count, df, statistic / count))
