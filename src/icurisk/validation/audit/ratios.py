"""Standardised mortality ratios of groups of stays, and the comparison of sites."""

from typing import TypedDict

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.validation.audit import funnel
from icurisk.validation.audit.poisson_binomial import DeathCounts
from icurisk.validation.recalibration import supported_kind
from icurisk.validation.statistics.calibration import calibration_line, logit_of


class Smr(TypedDict):
    """Observed over expected deaths, with its exact 95 % interval."""

    estimate: float
    low: float
    high: float


class Mortality(TypedDict):
    admissions: int
    deaths: int
    expected: float
    smr: Smr
    too_small: bool


class Comparison(TypedDict):
    """A site's deaths against its `benchmark`, the number that the funnel expects of it."""

    benchmark: float
    ratio: float
    too_small: bool
    z: float
    p: float
    verdict: funnel.Verdict
    """Against the limits of chance."""
    verdict_widened: funnel.Verdict
    """Against limits that also allow for the usual spread between sites."""


class PeerLevel(TypedDict):
    intercept: float
    slope: float


class Funnel(TypedDict):
    overdispersion: funnel.Overdispersion
    curves: funnel.FunnelCurves
    peer_level: PeerLevel | None


def mortality_ratios(died: Ints, risks: Floats, group: Ints) -> list[Mortality]:
    counts, deaths = DeathCounts(risks, group), _deaths(died, group)
    expected = counts.moments()[0]
    ratios = np.array([deaths, *counts.confidence_limits(deaths)]) / expected
    columns = counts.stays.tolist(), deaths.tolist(), expected.tolist(), ratios.T.tolist()
    return [
        {
            "admissions": admissions,
            "deaths": observed,
            "expected": mean,
            "smr": {"estimate": ratio, "low": low, "high": high},
            "too_small": mean < funnel.MIN_EXPECTED,
        }
        for admissions, observed, mean, (ratio, low, high) in zip(*columns, strict=True)
    ]


def peer_level(died: Ints, risks: Floats, site: Ints) -> tuple[Floats, PeerLevel]:
    """The risks recalibrated to all sites together, and the recalibration line.

    A wrong slope matters as much as a wrong intercept: it favours sites with one kind of case
    mix, and misstates the variance of every site's deaths.
    """
    logits = logit_of(risks)
    enough = supported_kind(died, slope_wanted=True) == "intercept and slope"
    line = calibration_line(died, logits) if enough else None
    slope = line[1] if line is not None and line[1] > 0 else 1.0
    intercept = funnel.common_level(DeathCounts(expit(slope * logits), site), _deaths(died, site))
    return expit(intercept + slope * logits), {"intercept": intercept, "slope": slope}


def compare_sites(
    died: Ints, benchmark: Floats, site: Ints, level: PeerLevel | None = None
) -> tuple[list[Comparison], Funnel]:
    """Each site's verdict against the `benchmark` risks, and the funnel plot."""
    counts, deaths = DeathCounts(benchmark, site), _deaths(died, site)
    mean, variance = counts.moments()
    too_small = mean < funnel.MIN_EXPECTED
    spread = _overdispersion(counts, deaths)
    p, *by_chance = counts.control_limits(deaths, list(funnel.TAILS.values()))
    chance = funnel.Limits(*by_chance)
    widened = funnel.widened(chance, counts, spread["tau"]).verdicts(deaths, too_small)
    verdicts = chance.verdicts(deaths, too_small)
    numbers = np.column_stack([mean, deaths / mean, (deaths - mean) / np.sqrt(variance), p])
    rows: list[Comparison] = [
        {
            "benchmark": expected,
            "ratio": ratio,
            "too_small": bool(too_small[index]),
            "z": z,
            "p": p_value,
            "verdict": verdicts[index],
            "verdict_widened": widened[index],
        }
        for index, (expected, ratio, z, p_value) in enumerate(numbers.tolist())
    ]
    curves = funnel.funnel_curves(benchmark, mean, spread["tau"])
    return rows, {"overdispersion": spread, "curves": curves, "peer_level": level}


def _overdispersion(counts: DeathCounts, deaths: Ints) -> funnel.Overdispersion:
    # A benchmark that is too high or too low at every site is not overdispersion.
    mean, variance = counts.moments(funnel.common_level(counts, deaths))
    large = mean >= funnel.MIN_EXPECTED
    return funnel.overdispersion(((deaths - mean) / np.sqrt(variance))[large], variance[large])


def _deaths(died: Ints, group: Ints) -> Ints:
    return np.bincount(group, died).astype(np.int64)
