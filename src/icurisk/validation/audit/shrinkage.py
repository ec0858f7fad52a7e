"""Shrunken SMRs, from a logistic model with a normal random effect for each site.

A stay's true log odds are those of its risk plus its site's shift, and the shifts are normal. The
fit is that of lme4's `glmer(died ~ offset(qlogis(risk)) + (1 | site), family = binomial)` with
adaptive quadrature. The intervals also allow for what is unknown about the shifts' mean and SD.
Without that, they would have no width whenever the SD is estimated as zero.
"""

import math
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.special import expit, ndtr

from icurisk.arrays import Floats, Ints
from icurisk.validation.audit.funnel import root
from icurisk.validation.audit.ratios import Smr
from icurisk.validation.statistics.calibration import logit_of

MIN_SITES = 3

_BIN, _KNOT_STEP, _REACH = 0.02, 0.125, 12.0
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(11)
_SMALLEST_SD, _LARGEST_SD = 1e-4, 4.0
# The SD's prior is half-normal on this scale: wide, for 1 means odds that differ 50-fold.
_PRIOR_SCALE = 1.0
_GRID, _ZOOMS, _MAX_STEPS = 17, 3, 40
_NEGLIGIBLE_LOG_LIKELIHOOD = 8.0


class RandomEffects(TypedDict):
    """The distribution of the sites' shifts in log odds, by maximum likelihood."""

    mean: float
    sd: Smr
    p: float
    """Of the likelihood-ratio test that the SD is zero."""


class Shrunken(TypedDict):
    shrunk_smr: Smr
    shrunk_side: int
    """1 or -1 where the site's shift is above or below the sites' mean with 97.5 % probability."""


class _Likelihoods:
    """Each site's log likelihood as a cubic spline in its shift, so no step needs the stays."""

    def __init__(self, died: Ints, risks: Floats, site: Ints) -> None:
        logits = logit_of(risks)
        self.deaths = np.bincount(site, died)
        position = (logits - logits.min()) / _BIN
        lower, bins = position.astype(int), int(position.max()) + 2
        cells, size = site * bins + lower, len(self.deaths) * bins
        stays = np.bincount(cells, lower + 1 - position, size)
        stays = (stays + np.bincount(cells + 1, position - lower, size)).reshape(-1, bins)
        levels, pooled = logits.min() + _BIN * np.arange(bins), stays.sum(axis=0)
        self.centre = root(
            lambda shift: float(died.sum() - pooled @ expit(levels + shift)), -50, 50
        )
        shifted = levels + self.centre + np.arange(-_REACH, _REACH + 1e-9, _KNOT_STEP)[:, None]
        height, slope = np.logaddexp(0, shifted) @ stays.T, expit(shifted) @ stays.T
        rise = np.diff(height, axis=0) / _KNOT_STEP
        square = (3 * rise - 2 * slope[:-1] - slope[1:]) / _KNOT_STEP
        cube = (slope[:-1] + slope[1:] - 2 * rise) / _KNOT_STEP**2
        self._spline = np.array([height[:-1], slope[:-1], square, cube])

    def at(self, shift: Floats) -> tuple[Floats, Floats, Floats]:
        """The log likelihood, and the mean and variance of deaths. Sites are the last axis."""
        _, knots, sites = self._spline.shape
        offset = shift - self.centre + _REACH
        inside = offset.clip(0, knots * _KNOT_STEP - 1e-9)
        knot = (inside / _KNOT_STEP).astype(int)
        a, b, c, d = self._spline[:, knot, np.arange(sites)]
        x = inside - knot * _KNOT_STEP
        mean = b + x * (2 * c + 3 * d * x)
        height = a + x * (b + x * (c + x * d)) + mean * (offset - inside)
        return shift * self.deaths - height, mean, np.maximum(2 * c + 6 * d * x, 1e-12)


class _Fits(NamedTuple):
    """A row for each SD, at the mean that is best for it. Columns are sites."""

    sd: Floats
    log_likelihood: Floats
    mean: Floats
    mean_variance: Floats
    modes: Floats
    effect: Floats
    """Each site's expected distance from the mean."""
    effect_variance: Floats
    borrowed: Floats
    """The share of a site's shift that comes from the mean, and not from its own deaths."""


def shrink(died: Ints, risks: Floats, site: Ints) -> tuple[list[Shrunken], RandomEffects]:
    """Each site's SMR as the model estimates it, and the model."""
    sites = _Likelihoods(died, risks, site)
    coarse = _fits(sites, np.append(_SMALLEST_SD, np.geomspace(0.01, _LARGEST_SD, _GRID - 1)))
    fits = coarse
    for _ in range(_ZOOMS):
        best = int(fits.log_likelihood.argmax())
        fits = _fits(sites, np.linspace(*_neighbours(fits.sd, best, best), _GRID))
    best = int(fits.log_likelihood.argmax())

    likely = coarse.log_likelihood > coarse.log_likelihood.max() - _NEGLIGIBLE_LOG_LIKELIHOOD
    edges = np.linspace(*_neighbours(coarse.sd, *np.flatnonzero(likely)[[0, -1]]), 2 * _GRID)
    mixed = _fits(sites, (edges[1:] + edges[:-1]) / 2)
    log_weights = mixed.log_likelihood - (mixed.sd / _PRIOR_SCALE) ** 2 / 2
    weights = np.exp(log_weights - log_weights.max()) * np.sqrt(mixed.mean_variance[:, 0])
    weights /= weights.sum()
    centres = mixed.mean + mixed.effect
    errors = np.sqrt(mixed.effect_variance + mixed.borrowed**2 * mixed.mean_variance)
    low, high = (_quantile(weights, centres, errors, tail) for tail in (0.025, 0.975))
    modes = fits.modes[best]
    shifts = np.array([modes, np.minimum(low, modes), np.maximum(high, modes)])
    ratios = sites.at(shifts)[1] / np.bincount(site, risks).clip(min=1e-9)
    apart = np.sqrt(mixed.effect_variance + (1 - mixed.borrowed) ** 2 * mixed.mean_variance)
    above = weights @ ndtr(mixed.effect / apart)
    sides = (above > 0.975).astype(int) - (above < 0.025)
    rows: list[Shrunken] = [
        {"shrunk_smr": {"estimate": ratio, "low": lower, "high": upper}, "shrunk_side": side}
        for (ratio, lower, upper), side in zip(ratios.T.tolist(), sides.tolist(), strict=True)
    ]
    gain = max(fits.log_likelihood[best] - coarse.log_likelihood[0], 0)
    sd = float(fits.sd[best]) if gain > 1e-6 else 0.0
    least, most = np.interp([0.025, 0.975], np.append(0, weights.cumsum()), edges).tolist()
    return rows, {
        "mean": float(fits.mean[best, 0]),
        "sd": {"estimate": sd, "low": min(least, sd), "high": max(most, sd)},
        # Zero is the edge of the SD's range, which halves the chi-squared tail.
        "p": float(ndtr(-math.sqrt(2 * gain))),
    }


def _neighbours(grid: Floats, first: int, last: int) -> tuple[float, float]:
    return grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)]


def _fits(sites: _Likelihoods, sds: Floats) -> _Fits:
    """Newton's method for the mean and the modes, with Gauss-Hermite nodes around each mode."""
    precision = 1 / sds[:, None] ** 2
    mean = np.full_like(precision, sites.centre)
    modes = mean + np.zeros(len(sites.deaths))
    for _ in range(_MAX_STEPS):
        for _ in range(_MAX_STEPS):
            _, expected, variance = sites.at(modes)
            step = (sites.deaths - expected - precision * (modes - mean)) / (variance + precision)
            modes = modes + step.clip(-1, 1)
            if np.abs(step).max() < 1e-4:
                break
        scale = 1 / np.sqrt(variance + precision)
        effects = modes - mean + scale * _NODES[:, None, None]
        logs, expected, _ = sites.at(mean + effects)
        logs += (np.log(_WEIGHTS) + _NODES**2 / 2)[:, None, None] - precision * effects**2 / 2
        top = logs.max(axis=0)
        weights = np.exp(logs - top)
        total = weights.sum(axis=0)
        weights /= total
        borrowed = precision * scale**2
        information = (variance * borrowed).sum(axis=1, keepdims=True)
        score = (sites.deaths - (weights * expected).sum(axis=0)).sum(axis=1, keepdims=True)
        step = (score / information).clip(-1, 1)
        if np.abs(step).max() < 1e-4:
            break
        mean, modes = mean + step, modes + borrowed * step
    effect = (weights * effects).sum(axis=0)
    spread = (weights * (effects - effect) ** 2).sum(axis=0)
    marginal = (top + np.log(total * scale / sds[:, None])).sum(axis=1)
    return _Fits(sds, marginal, mean, 1 / information, modes, effect, spread, borrowed)


def _quantile(weights: Floats, centres: Floats, errors: Floats, tail: float) -> Floats:
    """Of each column's mixture of normal distributions, by bisection."""
    low, high = (centres - 3 * errors).min(axis=0), (centres + 3 * errors).max(axis=0)
    for _ in range(24):
        middle: Floats = (low + high) / 2
        short = weights @ ndtr((middle - centres) / errors) < tail
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return middle
