"""The smooth calibration curve with its band, and the integrated calibration index (ICI).

The curve is a logistic regression of death on a restricted cubic spline of the log odds. The ICI
is the mean distance between a stay's risk and the curve (Austin and Steyerberg 2019).
"""

import math
from typing import TypedDict

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.validation.statistics.calibration import logit_of
from icurisk.validation.statistics.estimates import Z
from icurisk.validation.statistics.logistic import covariance, fit_logistic, influences

MIN_EVENTS_FOR_CURVE = 20
"""Of deaths, and of survivors."""

# Harrell's quantiles for the knots, by the count of the rarer outcome from which each is used.
_KNOTS = {
    1000: (0.05, 0.275, 0.5, 0.725, 0.95),
    100: (0.05, 0.35, 0.65, 0.95),
    MIN_EVENTS_FOR_CURVE: (0.1, 0.5, 0.9),
}
_POINTS = 60
_SHOWN = (0.005, 0.995)


class CalibrationCurve(TypedDict):
    risk: list[float]
    observed: list[float]
    low: list[float]
    high: list[float]
    ici: float
    e90: float
    ici_by_chance: float
    """The ICI that perfectly calibrated risks would show in a sample of this size."""
    knots: int


def calibration_curve(
    died: Ints, risks: Floats, patients: Ints | None = None
) -> CalibrationCurve | None:
    """The curve over the middle 99 % of risks, or None where it cannot be estimated."""
    rarer = min(died.sum(), len(died) - died.sum())
    quantiles = next((knots for least, knots in _KNOTS.items() if rarer >= least), None)
    if quantiles is None:
        return None
    repeats = np.atleast_2d(risks)
    lowest, highest = np.quantile(logit_of(repeats.ravel()), _SHOWN)
    grid = np.linspace(lowest, highest, _POINTS)
    attempts = [_fit(died, repeat, patients, quantiles, grid) for repeat in repeats]
    fits = [fit for fit in attempts if fit is not None]
    if len(fits) < len(attempts):
        return None
    logit, error, indices = (np.mean(parts, axis=0) for parts in zip(*fits, strict=True))
    lines = np.array([grid, logit, logit - Z * error, logit + Z * error])
    risk, observed, low, high = expit(lines).round(6).tolist()
    ici, e90, by_chance = indices.tolist()
    return CalibrationCurve(
        risk=risk,
        observed=observed,
        low=low,
        high=high,
        ici=ici,
        e90=e90,
        ici_by_chance=by_chance,
        knots=len(quantiles),
    )


def _fit(
    died: Ints, risks: Floats, patients: Ints | None, quantiles: tuple[float, ...], grid: Floats
) -> tuple[Floats, Floats, Floats] | None:
    """The log odds and standard errors on `grid`; then the ICI, E90 and ICI by chance."""
    logits = logit_of(risks)
    knots = np.unique(np.quantile(logits, quantiles))
    design, shown = _basis(logits, knots), _basis(grid, knots)
    change = fit_logistic(design, died, logits)
    if change is None:
        return None
    fitted = logits + design @ change
    variance = _variances(shown, covariance(design, fitted))
    if patients is not None:
        # The sandwich by itself is too narrow in the tails, so it gives only the design effect.
        influence = influences(design, died, fitted)
        sums = np.column_stack([np.bincount(patients, column) for column in influence.T]).astype(
            float
        )
        effect = _variances(shown, sums.T @ sums) / _variances(shown, influence.T @ influence)
        variance = variance * effect.clip(min=1)
    observed = expit(fitted)
    gap = np.abs(observed - risks)
    noise = observed * (1 - observed) * np.sqrt(np.interp(logits, grid, variance))
    indices = [gap.mean(), np.quantile(gap, 0.9), noise.mean() * math.sqrt(2 / math.pi)]
    return grid + shown @ change, np.sqrt(variance), np.array(indices)


def _basis(logits: Floats, knots: Floats) -> Floats:
    """A constant, a line, and cubic terms that are straight beyond the outer knots."""
    columns = [np.ones(len(logits)), logits]
    if len(knots) > 2:
        beyond = [(logits - knot).clip(0) for knot in knots]
        cubes = [part * part * part for part in beyond]
        ramps = [(c - cubes[-1]) / (knots[-1] - k) for c, k in zip(cubes, knots[:-1], strict=False)]
        columns += [(ramp - ramps[-1]) / (knots[-1] - knots[0]) for ramp in ramps[:-1]]
    return np.stack(columns).T


def _variances(rows: Floats, coefficient_covariance: Floats) -> Floats:
    variances: Floats = ((rows @ coefficient_covariance) * rows).sum(axis=1)
    return variances
