"""The audit's error rates in seeded simulations, and its speed beside SciPy's Poisson-binomial."""

import math

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import expit, logit

from benchmarks.timing import seconds
from icurisk.sources.simulation import simulate_registry
from icurisk.validation.audit.cusum import cusum, cusum_limit, log_likelihood_ratios
from icurisk.validation.audit.poisson_binomial import DeathCounts
from icurisk.validation.audit.ratios import compare_sites, mortality_ratios, peer_level
from icurisk.validation.audit.summary import audit_admissions

DOUBLED = math.log(2)


def case_mix(expected, rng, sicker=0.0):
    """Risks like an ICU's (mean 14 %, AUROC 0.85) that add up to about `expected` deaths."""
    risks = expit(rng.normal(sicker - 2.6, 1.7, int(20 * expected) + 50))
    return risks[: np.searchsorted(risks.cumsum(), expected) + 1]


def outcomes(risks, shift, rng):
    return (rng.random(risks.shape) < expit(logit(risks) + shift)).astype(int)


def coverage(expected, shift, runs, rng):
    """How often the interval holds the true SMR."""
    mixes = [case_mix(expected, rng) for _ in range(runs)]
    risks, group = np.concatenate(mixes), np.repeat(np.arange(runs), [len(m) for m in mixes])
    truth = np.bincount(group, expit(logit(risks) + shift)) / np.bincount(group, risks)
    rows = mortality_ratios(outcomes(risks, shift, rng), risks, group)
    return np.mean(
        [r["smr"]["low"] <= t <= r["smr"]["high"] for r, t in zip(rows, truth, strict=True)]
    )


def flag_rates(runs, rng, model_off=False, spread=0.0, doubled=False):
    """Shares of sites outside the 95 % and 99.8 % limits, in audits of 40 sites.

    Sites differ in case mix. The first expects 50 deaths and the others 10 to 200. With
    `doubled`, its odds are doubled, and the shares are those of audits that flag it as high.
    """
    sizes = [50, *np.geomspace(10, 200, 39)]
    verdicts = []
    for _ in range(runs):
        mixes = [case_mix(size, rng, rng.uniform(-0.7, 0.7)) for size in sizes]
        risks, site = np.concatenate(mixes), np.repeat(np.arange(40), [len(m) for m in mixes])
        effects = rng.normal(0, spread, 40) + DOUBLED * doubled * (np.arange(40) == 0)
        given = expit(1.5 + 1.5 * logit(risks)) if model_off else risks
        died = outcomes(risks, effects[site], rng)
        rows, _ = compare_sites(died, peer_level(died, given, site)[0], site)
        verdicts += [row["verdict"] for row in (rows[:1] if doubled else rows)]
    sides = ("above",) if doubled else ("above", "below")
    flagged = [verdict for verdict in verdicts if verdict.startswith(sides)]
    return len(flagged) / len(verdicts), sum("99.8" in v for v in flagged) / len(verdicts)


def alarm_rate(expected, shift, runs, rng, false_alarms=0.05):
    """How often a site's CUSUM, taken after every stay, reaches its limit."""
    risks = case_mix(expected, rng)
    limit = cusum_limit(risks, false_alarms)
    courses = (log_likelihood_ratios(outcomes(risks, shift, rng), risks) for _ in range(runs))
    return np.mean([cusum(ratios).max() >= limit for ratios in courses])


def _rates():
    rng = np.random.default_rng(0)
    for expected, runs in ((2, 40_000), (10, 20_000), (50, 10_000)):
        for odds in (1, 2):
            case = f"95 % interval covers, {expected} expected, odds x{odds}"
            yield case, ">= 0.95", coverage(expected, math.log(odds), runs, rng)
    cases = {
        "in control": {},
        "in control, the model's level and slope wrong": {"model_off": True},
        "true SD of 0.25 between sites": {"spread": 0.25},
    }
    for case, options in cases.items():
        inner, outer = flag_rates(500, rng, **options)
        yield f"outside 95 %, {case}", "<= 0.05", inner
        yield f"outside 99.8 %, {case}", "<= 0.002", outer
    inner, outer = flag_rates(500, rng, doubled=True)
    yield "above 95 %, doubled odds at 50 expected", "high", inner
    yield "above 99.8 %, doubled odds at 50 expected", "high", outer
    for expected in (5, 50, 500):
        case = f"CUSUM alarm, in control, {expected} expected"
        yield case, "<= 0.05", alarm_rate(expected, 0, 20_000, rng)
    yield "CUSUM alarm, doubled odds at 50 expected", "high", alarm_rate(50, DOUBLED, 5000, rng)


def _timings():
    for stays in (1000, 20_000):
        risks = simulate_registry(stays)[1]
        deaths, one_site = np.array([round(risks.sum())]), np.zeros(stays, dtype=int)

        def ours(risks=risks, deaths=deaths, one_site=one_site):
            DeathCounts(risks, one_site).control_limits(deaths, [0.025, 0.001])

        ours()
        own = seconds(ours)
        peer = seconds(lambda risks=risks, deaths=deaths: stats.poisson_binom.cdf(deaths[0], risks))
        case = f"exact test, {stays:,} stays"
        yield {"case": case, "seconds": own, "scipy seconds": peer, "ratio": peer / own}
    table, risks = simulate_registry(1_000_000)
    site = pl.Series(np.random.default_rng(0).integers(500, size=table.height)).cast(pl.String)
    admissions = table.select(
        "died", risk=risks, site=site, admitted_at=pl.col("date").cast(pl.Datetime)
    )
    case = "all statistics, 1,000,000 stays, 500 sites, 36 months"
    yield {"case": case, "seconds": seconds(lambda: audit_admissions(admissions))}


def run() -> list[dict]:
    rates = [
        {"case": case, "target": target, "rate": float(rate)} for case, target, rate in _rates()
    ]
    return [*rates, *_timings()]
