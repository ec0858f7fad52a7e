"""Admissions that an audit could not count, by site, and the verdicts that they could change."""

from typing import TypedDict

import numpy as np
import polars as pl
from scipy.special import expit, logit

from icurisk.validation.audit import funnel
from icurisk.validation.audit.poisson_binomial import DeathCounts

_RANKS: dict[funnel.Verdict, int] = {
    "below 99.8": -2,
    "below 95": -1,
    "above 95": 1,
    "above 99.8": 2,
}


class LeftOut(TypedDict):
    site: str | None
    reason: str
    admissions: int
    deaths: int
    outcome_unknown: int


def left_out_by_site(rows: pl.DataFrame) -> list[LeftOut]:
    """The most deaths first."""
    groups = (
        rows.drop_nulls("reason")
        .group_by("site", "reason")
        .agg(pl.len(), pl.col("died").sum(), unknown=pl.col("died").null_count())
        .sort("died", "len", "site", "reason", descending=[True, True, False, False])
    )
    return [
        {"site": site, "reason": reason, "admissions": n, "deaths": dead, "outcome_unknown": blank}
        for site, reason, n, dead, blank in groups.iter_rows()
    ]


def changed_verdicts(
    counted: pl.DataFrame, left_out: pl.DataFrame, verdicts: list[funnel.Verdict], peers: bool
) -> dict[int, funnel.Verdict]:
    """By site's `number`, the verdict with its admissions put back, if worse or on another side.

    They get their site's mean `benchmark` risk. Unknown outcomes are taken first as deaths, and
    then as survivals. The common level is found again, so a loss that all sites share cancels.
    """
    usual = counted.group_by("number").agg(pl.col("benchmark").mean())
    added = left_out.join(usual, on="number").select("number", "benchmark", "died")
    if added.is_empty():
        return {}
    every = pl.concat([counted.select(added.columns), added], how="vertical_relaxed")
    site, risks = every["number"].to_numpy(), every["benchmark"].to_numpy()
    changed = {}
    for unknown in (0, 1) if added["died"].has_nulls() else (0,):
        deaths = np.bincount(site, every["died"].fill_null(unknown).to_numpy()).astype(np.int64)
        counts = DeathCounts(risks, site)
        if peers:
            counts = DeathCounts(expit(logit(risks) + funnel.common_level(counts, deaths)), site)
        limits = funnel.Limits(*counts.control_limits(deaths, list(funnel.TAILS.values()))[1:])
        others = limits.verdicts(deaths, counts.moments()[0] < funnel.MIN_EXPECTED)
        for number in added["number"].unique():
            own, other = (_RANKS.get(each[number], 0) for each in (verdicts, others))
            if other > own or np.sign(other) != np.sign(own):
                changed[number] = others[number]
    return changed
