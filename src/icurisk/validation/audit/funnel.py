"""The funnel plot: exact control limits, and wider ones that allow for overdispersion."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypedDict

import numpy as np
from scipy.special import ndtri

from icurisk.arrays import Bools, Floats, Ints
from icurisk.validation.audit.poisson_binomial import DeathCounts

TAILS = {"95": 0.025, "99.8": 0.001}
"""Each pair of limits by its name in percent, with the probability beyond either one."""
MIN_EXPECTED = 5
"""With fewer expected deaths, even doubled odds would usually stay within the 95 % limits."""
MIN_SITES_FOR_OVERDISPERSION = 3

_WINSORISED = 0.1
_POINTS_PER_DOUBLING = 5


Verdict = Literal[
    "above 99.8", "above 95", "below 99.8", "below 95", "within", "too small", "no verdict"
]
# In the order in which tables list sites.
VERDICTS: dict[Verdict, str] = {
    "no verdict": "no verdict",
    "above 99.8": "above the 99.8 % limit",
    "above 95": "above the 95 % limit",
    "below 99.8": "below the 99.8 % limit",
    "below 95": "below the 95 % limit",
    "within": "within the limits",
    "too small": "too small to judge",
}


class Overdispersion(TypedDict):
    sites: int
    phi: float | None
    tau: float


class RatioLimits(TypedDict):
    low: list[float]
    high: list[float]


class FunnelCurves(TypedDict):
    """The limits are keyed as `TAILS` is. `chance_limits` do not allow for overdispersion."""

    expected: list[float]
    limits: dict[str, RatioLimits]
    chance_limits: dict[str, RatioLimits]


class Limits(NamedTuple):
    """In deaths: a row for each of `TAILS`, and a column for each site."""

    low: Floats
    high: Floats

    def verdicts(self, deaths: Ints | Floats, too_small: Bools) -> list[Verdict]:
        """Exact limits hold at any size, so the outer ones are applied to small sites too."""
        above, below = deaths >= self.high, deaths <= self.low
        rules = {
            "above 99.8": above[1],
            "below 99.8": below[1],
            "too small": too_small,
            "above 95": above[0],
            "below 95": below[0],
        }
        verdicts: list[Verdict] = np.select(list(rules.values()), list(rules), "within").tolist()
        return verdicts

    def as_ratios(self, mean: Floats) -> dict[str, RatioLimits]:
        low, high = self.low / mean, self.high / mean
        return {n: {"low": low[i].tolist(), "high": high[i].tolist()} for i, n in enumerate(TAILS)}


def side_of(verdict: Verdict) -> int:
    return verdict.startswith("above") - verdict.startswith("below")


def common_level(counts: DeathCounts, deaths: Ints) -> float:
    """The shift in log odds at which the sites' expected deaths add up to their observed ones.

    No site's excess counts for more than 3 SDs plus 2 deaths (Huber's estimate), so that one
    outlier does not move the level and make all the others look different.
    """

    def excess(shift: float) -> float:
        mean, variance = counts.moments(shift)
        most = 3 * np.sqrt(variance) + 2
        return float((deaths - mean).clip(-most, most).sum())

    return root(excess, -30, 30)


def overdispersion(scores: Floats, variances: Floats, trim: float = _WINSORISED) -> Overdispersion:
    """Spiegelhalter's factor `phi`, and `tau`, the SD of true log odds between sites.

    The z-scores are winsorised, so that outliers do not widen the limits, and `phi`
    is corrected for that. `tau` is 0 unless `phi` exceeds chance. It is Paule and Mandel's, the
    SD that leaves no overdispersion. DerSimonian and Laird's, which Spiegelhalter uses, is too
    small where sites differ in size, because winsorising then mostly shrinks the largest sites.
    """
    sites = len(scores)
    if sites < MIN_SITES_FOR_OVERDISPERSION:
        return {"sites": sites, "phi": None, "tau": 0.0}

    def factor(tau: float) -> float:
        standard = scores / np.sqrt(1 + tau**2 * variances)
        winsorised = standard.clip(*np.quantile(standard, [trim, 1 - trim]))
        return float(np.mean(winsorised**2)) / _winsorised_variance(trim)

    phi = factor(0)
    beyond_chance = phi > 1 + 2 * math.sqrt(2 / sites)
    tau = root(lambda tau: factor(tau) - (sites - 1) / sites, 0, 10) if beyond_chance else 0.0
    return {"sites": sites, "phi": phi, "tau": tau}


def root(falling: Callable[[float], float], low: float, high: float) -> float:
    """By bisection, since importing SciPy's root finders would take longer than a whole audit."""
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if falling(middle) > 0 else (low, middle)
    return low


def _winsorised_variance(trim: float) -> float:
    """Of a standard normal variable."""
    if trim == 0:
        return 1.0
    z = -float(ndtri(trim))
    return 1 + 2 * trim * (z**2 - 1) - 2 * z * math.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)


def widened(limits: Limits, counts: DeathCounts, tau: float) -> Limits:
    """Add, in quadrature, how far a site's mean moves when its log odds vary with SD `tau`."""
    if tau == 0:
        return limits
    mean = counts.moments()[0]

    def side(chance: Floats, sign: int) -> Floats:
        shifted = [counts.moments(-sign * ndtri(tail) * tau)[0] for tail in TAILS.values()]
        limit: Floats = mean + sign * np.hypot(chance - mean, np.array(shifted) - mean)
        return limit

    return Limits(side(limits.low, -1), side(limits.high, 1))


def funnel_curves(risks: Floats, expected: Floats, tau: float) -> FunnelCurves:
    """The limits as ratios to expected deaths, for sites of the overall case mix and any size."""
    smallest, largest = np.array([0.8 * expected.min(), 1.15 * expected.max()]) / risks.mean()
    smallest, largest = max(smallest, 1), max(largest, 4)
    points = 2 + int(_POINTS_PER_DOUBLING * math.log2(largest / smallest))
    sizes = np.geomspace(smallest, largest, points)
    stays = np.unique(np.rint(sizes).astype(int))
    running = np.append(0, np.sort(risks).cumsum())

    def case_mix(count: int) -> Floats:
        """The mean risk of each of `count` equal slices of the sorted stays."""
        edges = np.interp(np.linspace(0, len(risks), count + 1), np.arange(len(running)), running)
        means: Floats = np.diff(edges) * count / len(risks)
        return means

    counts = DeathCounts(
        np.concatenate([case_mix(count) for count in stays]),
        np.repeat(np.arange(len(stays)), stays),
    )
    mean = counts.moments()[0]
    chance = Limits(*counts.control_limits(0 * stays, list(TAILS.values()))[1:])
    return {
        "expected": mean.tolist(),
        "limits": widened(chance, counts, tau).as_ratios(mean),
        "chance_limits": chance.as_ratios(mean),
    }
