"""Calibration: slope, intercept, observed over expected deaths, and the Hosmer-Lemeshow test."""

from typing import TypedDict

import numpy as np
from scipy.special import chdtrc, logit

from icurisk.arrays import Floats, Ints
from icurisk.validation.statistics.estimates import Estimate, Statistic, share
from icurisk.validation.statistics.logistic import fit_logistic, influences

# A risk printed to two decimals as 0.00 is below this.
_ROUNDS_TO_ZERO = 0.005
_SMALLEST_RISK = 1e-15


class RiskGroup(TypedDict):
    stays: int
    deaths: int
    expected: float
    risk: float
    observed: Estimate


class HosmerLemeshow(TypedDict):
    statistic: float
    design_effect: float
    df: int
    p: float | None
    groups: list[RiskGroup]


def logit_of(risks: Floats) -> Floats:
    """Finite log odds. A risk of exactly 0 or 1 is treated as rounded.

    It moves halfway to the nearest other risk, and by no more than 0.005.
    """
    inside = risks[(risks > 0) & (risks < 1)]
    low = float(inside.min(initial=2 * _ROUNDS_TO_ZERO)) / 2
    high = float((1 - inside).min(initial=2 * _ROUNDS_TO_ZERO)) / 2
    logits: Floats = logit(risks.clip(max(low, _SMALLEST_RISK), 1 - max(high, _SMALLEST_RISK)))
    return logits


def calibration_line(died: Ints, logits: Floats) -> tuple[float, float] | None:
    """Intercept and slope of the outcome on the log odds; None if constant or separating."""
    fit = fit_logistic(_line(logits), died, logits)
    return None if fit is None else (float(fit[0]), float(fit[1]) + 1)


def calibration_intercept(died: Ints, logits: Floats) -> float:
    """The shift in log odds that makes expected deaths equal observed ones; NaN for one class."""
    fit = fit_logistic(np.ones((len(died), 1)), died, logits)
    return np.nan if fit is None else float(fit[0])


def slope_statistic(died: Ints, logits: Floats) -> Statistic:
    line = calibration_line(died, logits)
    if line is None:
        return Statistic.undefined(len(died))
    intercept, slope = line
    return Statistic(slope, influences(_line(logits), died, intercept + slope * logits)[:, 1])


def intercept_statistic(died: Ints, logits: Floats) -> Statistic:
    shift = calibration_intercept(died, logits)
    if np.isnan(shift):
        return Statistic.undefined(len(died))
    return Statistic(shift, influences(np.ones((len(died), 1)), died, logits + shift)[:, 0])


def observed_expected(died: Ints, risks: Floats) -> Statistic:
    expected = float(risks.sum())
    if expected == 0:
        return Statistic.undefined(len(died))
    ratio = float(died.sum()) / expected
    return Statistic(ratio, (died - ratio * risks) / expected, "log")


def _line(logits: Floats) -> Floats:
    return np.stack([np.ones(len(logits)), logits]).T


def risk_groups(risks: Floats, groups: int) -> Ints:
    """Each stay's group of risk, from 0: cut at quantiles, with tied risks kept together."""
    cuts = np.quantile(risks, np.arange(1, groups) / groups)
    # Where many share the highest risk, a cut falls on it and would merge them with those below.
    group = np.searchsorted(cuts, risks) + (risks == risks.max()) * (cuts[-1] == risks.max())
    renumbered: Ints = (np.cumsum(np.bincount(group) > 0) - 1)[group]
    return renumbered


def hosmer_lemeshow(
    died: Ints,
    risks: Floats,
    patients: Ints | None = None,
    groups: int = 10,
    fitted: bool = False,
) -> HosmerLemeshow:
    """The C statistic, with as many degrees of freedom as there are non-empty groups.

    Risks that were `fitted` to these outcomes have two fewer. With repeated patients, `p` is that
    of the statistic divided by its design effect (Rao and Scott's first-order correction).
    """
    group = risk_groups(risks, groups)
    stays, deaths, expected = (np.bincount(group, weights) for weights in (None, died, risks))
    risk = expected / stays
    bounded = np.where((risk == 0) | (risk == 1), np.abs(risk - _ROUNDS_TO_ZERO), risk)
    variance = stays * bounded * (1 - bounded)
    statistic = float(np.sum((deaths - expected) ** 2 / variance))
    freedom = len(stays) - 2 * fitted
    residual = (died - (deaths / stays)[group]) / np.sqrt(variance)[group]
    effect = 1.0 if patients is None else _design_effect(residual, patients * len(stays) + group)

    def row(index: int) -> RiskGroup:
        among = np.flatnonzero(group == index)
        observed = share(died[among] > 0).interval(None if patients is None else patients[among])
        return RiskGroup(
            stays=int(stays[index]),
            deaths=int(deaths[index]),
            expected=float(expected[index]),
            risk=float(risk[index]),
            observed=observed,
        )

    return {
        "statistic": statistic,
        "design_effect": effect,
        "df": max(freedom, 0),
        "p": float(chdtrc(freedom, statistic / effect)) if freedom > 0 else None,
        "groups": [row(index) for index in range(len(stays))],
    }


def _design_effect(residual: Floats, cell: Ints) -> float:
    independent = np.square(residual).sum()
    clustered = np.square(np.bincount(np.unique(cell, return_inverse=True)[1], residual)).sum()
    return max(float(clustered / independent), 1.0) if independent > 0 else 1.0
