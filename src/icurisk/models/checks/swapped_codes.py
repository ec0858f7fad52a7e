"""Whether the two codes of a column have changed places, as 0 for yes and 1 for no.

A subgroup can hold the rarer code most often. But only a swap also turns round the way in which
the column goes with the other inputs and with the outcome.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import logit

from icurisk.arrays import Floats

OUTCOME = ""
"""The outcome's key among a column's partners. No column has this name."""

_MOST_ROWS, _MOST_CANDIDATES, _MOST_PARTNERS = 10_000, 40, 5
_LEAST_Z, _FEWEST_ROWS = 4, 8
# Log likelihood that a swap must gain over a different population.
_EVIDENCE = 5.5
# How far a real population differs from training, and a swapped one from its mirror image: in the
# log odds of the share, and in a correlation, as a constant and as a part of that correlation.
_SHARE_SPREAD, _LINK_SPREAD, _LINK_PART = (1.0, 0.3), (0.04, 0.03), (0.35, 0.15)
_DEGREES = 4


class Pair(NamedTuple):
    low: float
    high: float
    share: float
    """Of the higher code, in training."""


def links(codes: pl.Series, partners: Mapping[str, pl.Series]) -> dict[str, float]:
    """The column's clearest rank correlations."""
    step = -(-len(codes) // _MOST_ROWS)
    found = {
        name: _correlation(codes.gather_every(step), partner.gather_every(step))
        for name, partner in list(partners.items())[:_MOST_CANDIDATES]
    }
    clear = {name: r for name, (r, rows) in found.items() if abs(r) * rows**0.5 > _LEAST_Z}
    strongest = sorted(clear, key=lambda name: -abs(clear[name]))[:_MOST_PARTNERS]
    return {name: round(clear[name], 3) for name in strongest}


def swapped(
    codes: pl.Series, pair: Pair, trained: Mapping[str, float], partners: Mapping[str, pl.Series]
) -> str | None:
    """What shows a swap, if anything does. A batch with only one of the codes is a subgroup."""
    high, low = int((codes == pair.high).sum()), int((codes == pair.low).sum())
    if not high or not low:
        return None
    usual = float(logit(pair.share))
    evidence = _gain(np.log(high / low), usual, 1 / high + 1 / low, np.array(_SHARE_SPREAD))
    gains = {}
    for name in trained.keys() & partners.keys():
        here, rows = _correlation(codes, partners[name])
        spread = np.hypot(_LINK_SPREAD, np.multiply(_LINK_PART, trained[name]))
        gains[name] = _gain(here, trained[name], 1 / rows, spread) if rows else 0.0
    if evidence + sum(gains.values()) < _EVIDENCE:
        return None
    text = (
        f"{high / (high + low):.0%} of stays have {pair.high:g}, and {pair.share:.0%} in training"
    )
    if gains and gains[turned := max(sorted(gains), key=lambda name: gains[name])] > 1:
        partner = "the outcome" if turned == OUTCOME else f"'{turned}'"
        text += f"; and it goes with {partner} the other way round"
    return f"{text}. The codes {pair.low:g} and {pair.high:g} seem to be swapped."


def _correlation(codes: pl.Series, partner: pl.Series) -> tuple[float, int]:
    """And its number of rows; none where it is undefined."""
    both = pl.DataFrame({"codes": codes, "partner": partner}).drop_nulls()
    if both.height < _FEWEST_ROWS:
        return 0.0, 0
    found = both.select(pl.corr("codes", "partner", method="spearman")).item()
    return (found, both.height) if np.isfinite(found) else (0.0, 0)


def _gain(here: float, trained: float, variance: float, spreads: Floats) -> float:
    """Under Student's t, so that no one odd figure decides."""
    scales = np.sqrt(variance + spreads**2)
    distances = (here - np.array([trained, -trained])) / scales
    same, mirrored = -(_DEGREES + 1) / 2 * np.log1p(distances**2 / _DEGREES) - np.log(scales)
    return float(mirrored - same)
