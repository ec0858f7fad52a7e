"""The risk-adjusted CUSUM for a doubling of the odds of death (Steiner and others, 2000)."""

import math

import numpy as np

from icurisk.arrays import Floats, Ints

ODDS_RATIO = 2.0

_STATES = 100
_RISK_BINS = 64
_MAX_STEPS = 30
# The chain is off by a few percent for short runs, so it aims at this share of the stated rate.
_MARGIN = 0.9


def log_likelihood_ratios(died: Ints | int, risks: Floats) -> Floats:
    ratios: Floats = died * math.log(ODDS_RATIO) - np.log1p((ODDS_RATIO - 1) * risks)
    return ratios


def cusum(ratios: Floats) -> Floats:
    """The cumulative sum, reset to zero whenever it would become negative."""
    running = ratios.cumsum()
    heights: Floats = running - np.minimum.accumulate(running).clip(max=0)
    return heights


def cusum_limit(risks: Floats, false_alarms: float) -> float:
    """The limit that a site in control reaches in these stays with at most this probability.

    The sum is a Markov chain whose steps are drawn from the site's own case mix.
    """
    bins = (np.sqrt(risks) * _RISK_BINS).astype(int)
    sizes, totals = np.bincount(bins), np.bincount(bins, risks)
    sizes, levels = sizes[sizes > 0], totals[sizes > 0] / sizes[sizes > 0]
    steps = np.append(log_likelihood_ratios(1, levels), log_likelihood_ratios(0, levels))
    probabilities = np.append(sizes * levels, sizes * (1 - levels)) / len(risks)

    def gap(limit: float) -> float:
        no_alarm = _probability_of_no_alarm(steps, probabilities, len(risks), limit)
        rate = -math.log(min(max(no_alarm, 1e-300), 1 - 1e-12))
        return math.log(rate / -math.log1p(-_MARGIN * false_alarms))

    # The rate of alarms falls about e-fold with each unit of the limit, which the secant refines.
    limit, slope = (
        max(1.0, math.log1p(-len(risks) * (steps @ probabilities) / false_alarms) - 1),
        -1.0,
    )
    current = gap(limit)
    for _ in range(_MAX_STEPS):
        if abs(current) < 0.005:
            break
        following = max(limit - current / slope, limit / 2)
        reached = gap(following)
        slope = min((reached - current) / (following - limit), -0.5)
        limit, current = following, reached
    return limit


def _probability_of_no_alarm(
    steps: Floats, probabilities: Floats, stays: int, limit: float
) -> float:
    cell = limit / _STATES
    whole = np.floor(steps / cell)
    # A step is split between two cells so as to keep the mean of exp(step), on which the chance
    # of a long climb depends. A split that kept the plain mean would need a far finer grid.
    upper = np.expm1(steps - whole * cell) / math.expm1(cell)
    moves = (np.append(whole, whole + 1).clip(-_STATES, _STATES) + _STATES).astype(int)
    kernel = np.bincount(
        moves, np.append(probabilities * (1 - upper), probabilities * upper), 2 * _STATES + 1
    )
    states = np.arange(_STATES)
    transitions = kernel[states - states[:, None] + _STATES]
    transitions[:, 0] = kernel.cumsum()[_STATES - states]
    where = (states == 0).astype(float)
    while True:
        if stays & 1:
            where = where @ transitions
        stays >>= 1
        if not stays:
            return float(where.sum())
        transitions = transitions @ transitions
