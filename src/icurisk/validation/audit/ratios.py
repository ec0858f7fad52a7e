"""Standardised mortality ratios of groups of stays, and the comparison of sites."""

from typing import Any

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.validation.audit import funnel
from icurisk.validation.audit.poisson_binomial import DeathCounts
from icurisk.validation.calibration import calibration_line, logit_of
from icurisk.validation.estimates import estimate
from icurisk.validation.recalibration import supported_kind

Row = dict[str, Any]


def mortality_ratios(died: Ints, risks: Floats, group: Ints) -> list[Row]:
    """Observed over expected deaths for each group, with its exact 95 % interval."""
    counts, deaths = DeathCounts(risks, group), _deaths(died, group)
    expected = counts.moments()[0]
    ratios = np.array([deaths, *counts.confidence_limits(deaths)]) / expected
    columns = counts.stays.tolist(), deaths.tolist(), expected.tolist(), ratios.T.tolist()
    return [
        {
            "admissions": admissions,
            "deaths": observed,
            "expected": mean,
            "smr": estimate(*ratio),
            "too_small": mean < funnel.LEAST_EXPECTED,
        }
        for admissions, observed, mean, ratio in zip(*columns, strict=True)
    ]


def peer_level(died: Ints, risks: Floats, site: Ints) -> tuple[Floats, Row]:
    """The risks recalibrated to all sites together, and the line in log odds that does it.

    A wrong slope matters as a wrong level does: it favours sites with one kind of case mix, and
    misstates the variance of every site's deaths.
    """
    logits = logit_of(risks)
    enough = supported_kind(died, slope_wanted=True) == "intercept and slope"
    line = calibration_line(died, logits) if enough else None
    slope = line[1] if line is not None and line[1] > 0 else 1.0
    intercept = funnel.common_level(DeathCounts(expit(slope * logits), site), _deaths(died, site))
    return expit(intercept + slope * logits), {"intercept": intercept, "slope": slope}


def compare_sites(died: Ints, benchmark: Floats, site: Ints) -> tuple[list[Row], Row]:
    """Each site's verdict against the `benchmark` risks, and the funnel that they stand in."""
    counts, deaths = DeathCounts(benchmark, site), _deaths(died, site)
    mean, variance = counts.moments()
    too_small = mean < funnel.LEAST_EXPECTED
    spread = _spread(counts, deaths)
    p, *by_chance = counts.control_limits(deaths, list(funnel.TAILS.values()))
    chance = funnel.Limits(*by_chance)
    judged = {
        "benchmark": mean.tolist(),
        "ratio": (deaths / mean).tolist(),
        "too_small": too_small.tolist(),
        "z": ((deaths - mean) / np.sqrt(variance)).tolist(),
        "p": p.tolist(),
        "verdict": funnel.widened(chance, counts, spread["tau"]).verdicts(deaths, too_small),
        "verdict_by_chance": chance.verdicts(deaths, too_small),
    }
    rows = [dict(zip(judged, row, strict=True)) for row in zip(*judged.values(), strict=True)]
    curves = funnel.funnel_curves(benchmark, mean, spread["tau"])
    return rows, {"overdispersion": spread, "curves": curves}


def _spread(counts: DeathCounts, deaths: Ints) -> Row:
    # A benchmark that is off for everyone is not a spread between sites.
    mean, variance = counts.moments(funnel.common_level(counts, deaths))
    large = mean >= funnel.LEAST_EXPECTED
    return funnel.overdispersion(((deaths - mean) / np.sqrt(variance))[large], variance[large])


def _deaths(died: Ints, group: Ints) -> Ints:
    return np.bincount(group, died).astype(np.int64)
