"""What a pooled result hides: sites that differ from the rest, or that lack data."""

import math
from typing import TypedDict

import numpy as np
from scipy.special import bdtr, bdtrc, ndtri

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.checks.site_gaps import site_rows, sites_lacking_inputs
from icurisk.validation.statistics.ranking import Ranking
from icurisk.validation.subgroups import MIN_EVENTS

# The chance of naming any site when none differs, for each of the questions below.
_ALPHA = 0.05
# With very many stays, smaller differences than these are beyond chance but change nothing.
_LEAST_RATIO, _LEAST_AUROC_GAP, _LEAST_LOSS = 1.1, 0.05, 0.02


class LeftOut(TypedDict):
    read: int
    stays: int
    deaths: int


class SiteSummary(TypedDict):
    sites: int
    more_deaths: dict[str, float]
    """With `fewer_deaths`, observed over expected where it differs from that of all sites."""
    fewer_deaths: dict[str, float]
    ranked_worse: dict[str, float]
    """The AUROC, where it is clearly below that of all sites."""
    lacking: dict[str, str]
    """Why a site's inputs are not comparable with the others'."""
    left_out: dict[str, LeftOut]
    """Where far more stays than elsewhere lack an outcome or a risk."""


def site_summary(data: Dataset, rows: Ints, risks: Floats) -> SiteSummary:
    """`risks` belong to the dataset's `rows`, and may be repeats by stays."""
    died, repeats = data.died[rows], np.atleast_2d(risks)
    sites = {name: own.to_numpy() for name, own in site_rows(data.stays[rows]).items()}
    found = SiteSummary(
        sites=len(sites),
        more_deaths={},
        fewer_deaths={},
        ranked_worse={},
        lacking=sites_lacking_inputs(data),
        left_out=_left_out(data),
    )
    mean = repeats.mean(axis=0)
    if not sites or not mean.any():
        return found
    tail, overall = _ALPHA / len(sites) / 2, died.sum() / mean.sum()
    pooled_auroc = Ranking(died, repeats[0]).auroc().value
    for name, own in sites.items():
        stays, deaths, expected = len(own), int(died[own].sum()), float(mean[own].sum())
        ratio = deaths / expected if expected else math.nan
        # One risk for all stays has the greatest variance, so these tails are never too small.
        rate = min(overall * expected / stays, 1.0)
        if ratio > overall * _LEAST_RATIO and bdtrc(deaths - 1, stays, rate) < tail:
            found["more_deaths"][name] = ratio
        if ratio < overall / _LEAST_RATIO and bdtr(deaths, stays, rate) < tail:
            found["fewer_deaths"][name] = ratio
        if min(deaths, stays - deaths) >= MIN_EVENTS:
            auroc = Ranking(died[own], repeats[0, own]).auroc()
            margin = max(_LEAST_AUROC_GAP, -ndtri(2 * tail) * auroc.standard_error(None))
            if auroc.value < pooled_auroc - margin:
                found["ranked_worse"][name] = auroc.value
    return found


def _left_out(data: Dataset) -> dict[str, LeftOut]:
    stays = data.cohort.stays
    # In a time series, most exclusions are short stays, which rightly differ between sites.
    lost = stays["died"].is_null() if data.cohort.source.time_series else data.reasons.is_not_null()
    sites, total = site_rows(stays), int(lost.sum())
    found = {}
    for name, rows in sites.items():
        own = int(lost[rows].sum())
        others = (total - own + 0.5) / (stays.height - len(rows) + 1)
        beyond_chance = own > 0 and bdtrc(own - 1, len(rows), others) < _ALPHA / 50 / len(sites)
        if beyond_chance and own / len(rows) > others + _LEAST_LOSS:
            deaths = int(stays["died"][rows].filter(lost[rows]).sum())
            found[name] = LeftOut(read=len(rows), stays=own, deaths=deaths)
    return found
