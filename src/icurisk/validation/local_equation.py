"""A logistic equation that turns a score, or existing risks, into local risks in that order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from icurisk.arrays import Floats, Ints
from icurisk.validation.performance import intervals
from icurisk.validation.splits import Split
from icurisk.validation.statistics.assessment import Assessment
from icurisk.validation.statistics.logistic import fit_logistic
from icurisk.validation.statistics.ranking import Ranking


@dataclass(frozen=True)
class LocalEquation:
    """Log odds = intercept + slope x value + log_slope x ln(value + 1)."""

    intercept: float
    slope: float = 0.0
    log_slope: float = 0.0

    def risk(self, values: Floats) -> Floats:
        curve = self.log_slope * np.log1p(values) if self.log_slope else 0.0
        return expit(self.intercept + self.slope * values + curve)


def fit_equation(
    values: Floats, died: Ints, rows: Ints, direction: int, curved: bool
) -> LocalEquation | None:
    """The richest form, fitted to `rows`, whose risk moves only in `direction` over all `values`.

    The curved form is that of SAPS II's own equation, and of Papoila et al.'s customisation.
    """
    rows = rows[np.isfinite(values[rows])]
    own, outcomes = values[rows], died[rows]
    if outcomes.sum() in (0, len(outcomes)):
        return None
    ends, ones = np.array([np.nanmin(values), np.nanmax(values)]), np.ones(len(own))
    if curved and ends[0] >= 0 and len(np.unique(own)) > 2:
        fit = fit_logistic(np.column_stack([ones, own, np.log1p(own)]), outcomes)
        if fit is not None and (direction * (fit[1] + fit[2] / (ends + 1)) >= 0).all():
            return LocalEquation(*fit.tolist())
    fit = fit_logistic(np.column_stack([ones, own]), outcomes)
    if fit is None:
        return None
    if direction * fit[1] < 0:
        return LocalEquation(float(logit(outcomes.mean())))
    return LocalEquation(*fit.tolist())


def ranked_by(
    assessment: Assessment, died: Ints, ranks: Floats, patients: Ints | None
) -> Assessment:
    """An assessment of risks that an equation made from `ranks`, with their own discrimination.

    Each fold has its own equation, so pooled risks would blur an order that no equation changes.
    """
    ranking = Ranking(died, ranks)
    own = intervals({"auroc": ranking.auroc(), "auprc": ranking.auprc()}, patients)
    return {**assessment, **ranking.curves(), "metrics": assessment["metrics"] | own}


def cross_fitted_risks(
    values: Floats, died: Ints, splits: Sequence[Split], direction: int, curved: bool
) -> Floats | None:
    """Repeats by stays, or None if the fit fails on some split's training stays."""
    if not splits:
        return None
    risks = np.full((splits[-1].repeat + 1, len(values)), np.nan)
    for split in splits:
        equation = fit_equation(values, died, split.train, direction, curved)
        if equation is None:
            return None
        risks[split.repeat, split.test] = equation.risk(values[split.test])
    return risks
