"""The smooth calibration curve with its band, and the integrated calibration index (ICI).

The curve is a logistic regression of death on a restricted cubic spline of the log odds. The ICI
is the mean distance between a stay's risk and the curve (Austin and Steyerberg 2019).
"""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.validation.calibration import logit_of
from icurisk.validation.estimates import Z
from icurisk.validation.logistic import covariance, fit_logistic, influences

FEWEST_FOR_A_CURVE = 20
"""Of deaths, and of survivors."""

# Harrell's quantiles for the knots, by the count of the rarer outcome from which each is used.
_KNOTS = {
    1000: (0.05, 0.275, 0.5, 0.725, 0.95),
    100: (0.05, 0.35, 0.65, 0.95),
    FEWEST_FOR_A_CURVE: (0.1, 0.5, 0.9),
}
_POINTS = 60
_SHOWN = (0.005, 0.995)


def calibration_curve(
    died: Ints, risks: Floats, patients: Ints | None = None
) -> dict[str, Any] | None:
    """The curve over the middle 99 % of risks, or None where the data cannot carry one.

    `ici_by_chance` is the ICI that perfectly calibrated risks would show in a sample this size.
    """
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
    mean = {name: np.mean([fit[name] for fit in fits], axis=0) for name in fits[0]}
    logit, error = mean.pop("logit"), mean.pop("error")
    lines = {"risk": grid, "observed": logit, "low": logit - Z * error, "high": logit + Z * error}
    return (
        {name: expit(line).round(6).tolist() for name, line in lines.items()}
        | {name: float(value) for name, value in mean.items()}
        | {"knots": len(quantiles)}
    )


def _fit(
    died: Ints, risks: Floats, patients: Ints | None, quantiles: tuple[float, ...], grid: Floats
) -> dict[str, Any] | None:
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
        moves = influences(design, died, fitted)
        sums = np.column_stack([np.bincount(patients, column) for column in moves.T]).astype(float)
        effect = _variances(shown, sums.T @ sums) / _variances(shown, moves.T @ moves)
        variance = variance * effect.clip(min=1)
    observed = expit(fitted)
    gap = np.abs(observed - risks)
    noise = observed * (1 - observed) * np.sqrt(np.interp(logits, grid, variance))
    return {
        "logit": grid + shown @ change,
        "error": np.sqrt(variance),
        "ici": gap.mean(),
        "e90": np.quantile(gap, 0.9),
        "ici_by_chance": noise.mean() * math.sqrt(2 / math.pi),
    }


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
