"""ICU days against those that severity predicts: resource use, and length of stay.

Standardised resource use (SRU) and the efficiency matrix are Rothen and others' (2007).
"""

from typing import Literal, TypedDict

import numpy as np
import polars as pl
from scipy.special import gammaincinv, stdtrit

from icurisk.arrays import Floats, Ints
from icurisk.validation.audit import funnel
from icurisk.validation.statistics.estimates import Estimate, estimate

LONGEST_DAYS = 365
COUNTED_DAYS = 30
"""Length of stay is cut here, so that one very long stay does not decide a site's verdict."""
MIN_ADMISSIONS = 20
MOST_UNUSABLE = 0.2
"""A site that lacks more of its lengths than this share gets no figures."""
MIN_SITES_FOR_MATRIX = 3

_SAPS3_LIMITS = np.arange(24, 95, 10)
# What the global SAPS 3 equation gives halfway between two strata.
_RISK_LIMITS = np.array([0.0079, 0.0332, 0.104, 0.248, 0.4511, 0.6492, 0.7935, 0.8819])
_ORIGINAL_DAYS = np.array([2.3, 3.2, 4.3, 7.2, 11, 16.6, 22.2, 29.4, 39])
# Hours among days give 24 times the usual median; no real case mix gives 8 times.
_OTHER_UNIT = 8
_CURVE_POINTS = 40

Quadrant = Literal["most efficient", "least efficient", "overachieving", "underachieving"]
_QUADRANTS: dict[tuple[bool, bool], Quadrant] = {
    (True, True): "most efficient",
    (False, False): "least efficient",
    (True, False): "overachieving",
    (False, True): "underachieving",
}


class StayLength(TypedDict):
    admissions: int
    mean_days: float
    expected_days: float
    ratio: float
    z: float
    verdict: funnel.Verdict


class SiteResources(TypedDict):
    unusable_lengths: int
    sru: Estimate
    sru_original: Estimate
    """Against the days of the original study, where the strata are those of SAPS 3."""
    los: StayLength | None


class Stratum(TypedDict):
    stratum: str
    admissions: int
    survivors: int
    days: float
    days_for_each_survivor: float


class Resources(TypedDict):
    strata_by: Literal["SAPS 3", "risk"]
    strata: list[Stratum]
    admissions: int
    mean_days: float
    unusable: dict[str, int]
    """Lengths that were not used, by reason."""
    sru_original: Estimate
    curves: funnel.FunnelCurves
    """`expected` holds numbers of admissions here."""


class Medians(TypedDict):
    smr: float
    sru: float


def length_faults(stays: pl.DataFrame) -> pl.Series:
    """For each stay, why its `days` cannot be used, or null."""
    days = pl.col("days")
    own, usual = days.median().over("site"), days.filter(days > 0).median()
    other_unit = (own > _OTHER_UNIT * usual) & (pl.len().over("site") >= MIN_ADMISSIONS)
    rules = {
        "missing": days.is_null(),
        "negative": days < 0,
        "at a site whose lengths seem not to be in days": other_unit,
        f"over {LONGEST_DAYS} days": days > LONGEST_DAYS,
    }
    reason = pl.coalesce(pl.when(rule).then(pl.lit(text)) for text, rule in rules.items())
    return stays.select(reason=reason).to_series()


def no_resources(unusable: int = 0) -> SiteResources:
    none = estimate(None)
    return {"unusable_lengths": unusable, "sru": none, "sru_original": none, "los": None}


def resource_use(stays: pl.DataFrame, site: Ints) -> tuple[list[SiteResources], Resources | None]:
    """`stays` holds `site`, `died`, `risk` and `days`, and may hold `saps3`."""
    faults = length_faults(stays)
    usable, sites = faults.is_null().to_numpy(), int(site.max()) + 1
    unusable = np.bincount(site, ~usable).astype(int)
    complete = unusable <= MOST_UNUSABLE * np.bincount(site)
    kept = usable & complete[site]
    rows = [no_resources(count) for count in unusable.tolist()]
    stays, site = stays.filter(kept), site[kept]
    days, survived = stays["days"].to_numpy(), 1 - stays["died"].to_numpy()
    if not survived.any() or not days.any():
        return rows, None
    by_score = "saps3" in stays.columns and not stays["saps3"].has_nulls()
    limits = _SAPS3_LIMITS if by_score else _RISK_LIMITS
    published = np.searchsorted(limits, stays["saps3" if by_score else "risk"].to_numpy())
    # A stratum without survivors has no days for each, so it joins its neighbour.
    with_survivors = np.unique(published[survived == 1])
    stratum = (np.searchsorted(with_survivors, published, side="right") - 1).clip(0)
    admissions, survivors, total = (np.bincount(stratum, w) for w in (None, survived, days))
    own = _sru(days, survived * (total / survivors)[stratum], site, sites)
    original = survived * _ORIGINAL_DAYS[published] * by_score
    lengths, curves = _lengths(np.minimum(days, COUNTED_DAYS), stratum, site, sites)
    parts = zip(rows, own, _sru(days, original, site, sites), lengths, strict=True)
    for row, sru, sru_original, length in parts:
        row.update({"sru": sru, "sru_original": sru_original, "los": length})
    reasons = dict(faults.drop_nulls().value_counts(sort=True).iter_rows())
    if others := int((usable & ~kept).sum()):
        reasons["at a site that lacks too many others"] = others
    names = _stratum_names(limits[with_survivors[1:] - 1], by_score)
    return rows, {
        "strata_by": "SAPS 3" if by_score else "risk",
        "strata": [
            {
                "stratum": name,
                "admissions": int(admissions[index]),
                "survivors": int(survivors[index]),
                "days": float(total[index]),
                "days_for_each_survivor": float(total[index] / survivors[index]),
            }
            for index, name in enumerate(names)
        ],
        "admissions": len(days),
        "mean_days": float(days.mean()),
        "unusable": reasons,
        "sru_original": _sru(days, original, 0 * site, 1)[0],
        "curves": curves,
    }


def _stratum_names(limits: Floats, by_score: bool) -> list[str]:
    shown = [f"{limit:g}" if by_score else f"{100 * limit:.1f} %" for limit in limits]
    ends = zip([None, *shown], [*shown, None], strict=True)
    parts = (([f"over {a}"] if a else []) + ([f"up to {b}"] if b else []) for a, b in ends)
    return [", ".join(part) or "all" for part in parts]


def _sru(days: Floats, expected: Floats, site: Ints, sites: int) -> list[Estimate]:
    """Ratios of sums, with the delta method's interval on the log scale.

    A site that happens to have no very long stay looks more precise than it is, so its variance is
    never taken as smaller than that of as many stays at all sites.
    """
    count, used, due = (np.bincount(site, weights, sites) for weights in (None, days, expected))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = used / due
        defined = (count > 1) & (ratio > 0) & np.isfinite(ratio)
        squares = np.bincount(site, (days - ratio[site] * expected) ** 2, sites)
        pooled = squares[defined].sum() * count[defined].sum() / used[defined].sum() ** 2
        variance = np.maximum(squares * count / used**2, pooled) / (count - 1)
        factor = np.exp((stdtrit(count - 1, 0.975) * np.sqrt(variance)).clip(max=50))
        ends = np.column_stack([ratio, ratio / factor, ratio * factor])
    return [estimate(*row) if ok else estimate(None) for row, ok in zip(ends, defined, strict=True)]


def _lengths(
    days: Floats, stratum: Ints, site: Ints, sites: int
) -> tuple[list[StayLength | None], funnel.FunnelCurves]:
    """Each site's days against the means of its strata, and the funnel for the overall case mix."""
    size = np.bincount(stratum)
    expected = (np.bincount(stratum, days) / size)[stratum]
    moments = [(np.bincount(stratum, (days - expected) ** n) / size)[stratum] for n in (2, 3)]
    cumulants = np.array([expected, *moments])
    count, used, mean, variance, third = (
        np.bincount(site, weights, sites).astype(float) for weights in (None, days, *cumulants)
    )
    verdicts = _limits(mean, variance, third).verdicts(used, np.zeros(sites, dtype=bool))
    rows: list[StayLength | None] = [
        {
            "admissions": int(count[index]),
            "mean_days": float(used[index] / count[index]),
            "expected_days": float(mean[index] / count[index]),
            "ratio": float(used[index] / mean[index]),
            "z": float((used[index] - mean[index]) / np.sqrt(variance[index])),
            # These limits are approximate, so not even the outer ones judge a small site.
            "verdict": verdicts[index] if count[index] >= MIN_ADMISSIONS else "too small",
        }
        if variance[index] > 0
        else None
        for index in range(sites)
    ]
    sizes = np.geomspace(0.8 * count[count > 0].min(), 1.15 * count.max(), _CURVE_POINTS)
    typical = cumulants.mean(axis=1)[:, None] * sizes
    limits = _limits(*typical).as_ratios(typical[0])
    return rows, {"expected": sizes.tolist(), "limits": limits, "chance_limits": limits}


def _limits(mean: Floats, variance: Floats, third: Floats) -> funnel.Limits:
    """Quantiles of the shifted gamma distribution with these cumulants: sums of days are skew."""
    spread = np.sqrt(variance.clip(min=1e-12))
    shape = 4 / (third / spread**3).clip(1e-3, 20) ** 2
    tails = np.array(list(funnel.TAILS.values()))[:, None]
    low, high = (
        mean + spread * (gammaincinv(shape, share) - shape) / np.sqrt(shape)
        for share in (tails, 1 - tails)
    )
    # For a handful of stays, the shifted gamma's lower end lies above sums that are common.
    plain = gammaincinv((mean / spread) ** 2 + 1e-12, tails) * spread**2 / mean.clip(min=1e-12)
    return funnel.Limits(np.where(shape < MIN_ADMISSIONS / 2, np.minimum(plain, low), low), high)


def efficiency_matrix(smr: list[float], sru: list[float]) -> tuple[list[Quadrant], Medians]:
    medians: Medians = {"smr": float(np.median(smr)), "sru": float(np.median(sru))}
    pairs = zip(smr, sru, strict=True)
    return [_QUADRANTS[a < medians["smr"], b < medians["sru"]] for a, b in pairs], medians
