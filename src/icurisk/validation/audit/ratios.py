"""Standardised mortality ratios of groups of stays, and the comparison of sites."""

from typing import Any

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.validation.audit import funnel
from icurisk.validation.audit.poisson_binomial import DeathCounts
from icurisk.validation.estimates import estimate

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


def compare_sites(died: Ints, risks: Floats, site: Ints, peers: bool) -> tuple[list[Row], Row]:
    """Each site's ratio and verdict, and the funnel that they stand in.

    With `peers`, sites are judged against their common level; otherwise, against the risks.
    """
    counts, deaths = DeathCounts(risks, site), _deaths(died, site)
    shift = funnel.common_level(counts, deaths) if peers else 0.0
    expected, (mean, variance) = counts.moments()[0], counts.moments(shift)
    too_small = mean < funnel.LEAST_EXPECTED
    scores = (deaths - mean) / np.sqrt(variance)
    # A model that is off for everyone is not a spread between sites, so that is measured about
    # the common level, whatever the sites are judged against.
    spread = _spread(counts, deaths, shift if peers else funnel.common_level(counts, deaths))
    p, *by_chance = counts.control_limits(deaths, list(funnel.TAILS.values()), shift)
    chance = funnel.Limits(*by_chance)
    limits = funnel.widened(chance, counts, shift, spread["tau"])
    judged = {
        "too_small": too_small.tolist(),
        "z": scores.tolist(),
        "p": p.tolist(),
        "verdict": limits.verdicts(deaths, too_small),
        "verdict_by_chance": chance.verdicts(deaths, too_small),
    }
    rows = [
        row | {name: values[index] for name, values in judged.items()}
        for index, row in enumerate(mortality_ratios(died, risks, site))
    ]
    return rows, {
        "against": "peers" if peers else "model",
        "shift": shift,
        "level": float(mean.sum() / expected.sum()),
        "overdispersion": spread,
        "curves": funnel.funnel_curves(risks, expected, shift, spread["tau"]),
    }


def _spread(counts: DeathCounts, deaths: Ints, level: float) -> Row:
    mean, variance = counts.moments(level)
    large = mean >= funnel.LEAST_EXPECTED
    return funnel.overdispersion(((deaths - mean) / np.sqrt(variance))[large], variance[large])


def _deaths(died: Ints, group: Ints) -> Ints:
    return np.bincount(group, died).astype(np.int64)
