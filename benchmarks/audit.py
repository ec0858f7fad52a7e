"""The audit's error rates in seeded simulations, and its speed beside SciPy's Poisson-binomial."""

import math

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import expit, logit

from benchmarks.registry import lengths_of_stay
from benchmarks.timing import seconds
from icurisk.sources.simulation import simulate_registry
from icurisk.validation.audit.admissions import Admissions
from icurisk.validation.audit.cusum import cusum, cusum_limit, log_likelihood_ratios
from icurisk.validation.audit.poisson_binomial import DeathCounts
from icurisk.validation.audit.ratios import compare_sites, mortality_ratios, peer_level
from icurisk.validation.audit.resources import resource_use
from icurisk.validation.audit.shrinkage import shrink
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


def flag_rates(runs, rng, model_off=False, spread=0.0, doubled=False, sites=40, key="verdict"):
    """Shares of sites outside the 95 % and 99.8 % limits, by the verdict under `key`.

    Sites differ in case mix. The first expects 50 deaths and the others 10 to 200. With
    `doubled`, its odds are doubled, and the shares are those of audits that flag it as high.
    """
    sizes = [50, *np.geomspace(10, 200, sites - 1)]
    verdicts = []
    for _ in range(runs):
        mixes = [case_mix(size, rng, rng.uniform(-0.7, 0.7)) for size in sizes]
        risks, site = np.concatenate(mixes), np.repeat(np.arange(sites), [len(m) for m in mixes])
        effects = rng.normal(0, spread, sites) + DOUBLED * doubled * (np.arange(sites) == 0)
        given = expit(1.5 + 1.5 * logit(risks)) if model_off else risks
        died = outcomes(risks, effects[site], rng)
        rows, _ = compare_sites(died, peer_level(died, given, site)[0], site)
        verdicts += [row[key] for row in (rows[:1] if doubled else rows)]
    sides = ("above",) if doubled else ("above", "below")
    flagged = [verdict for verdict in verdicts if verdict.startswith(sides)]
    return len(flagged) / len(verdicts), sum("99.8" in v for v in flagged) / len(verdicts)


def alarm_rate(expected, shift, runs, rng, false_alarms=0.05):
    """How often a site's CUSUM, taken after every stay, reaches its limit."""
    risks = case_mix(expected, rng)
    limit = cusum_limit(risks, false_alarms)
    courses = (log_likelihood_ratios(outcomes(risks, shift, rng), risks) for _ in range(runs))
    return np.mean([cusum(ratios).max() >= limit for ratios in courses])


def shrinkage_rates(sites, expected, sd, runs, rng):
    """How often a shrunken SMR's interval holds the truth, and its RMS error over the raw SMR's."""
    covered, errors = [], []
    for _ in range(runs):
        mixes = [case_mix(expected, rng) for _ in range(sites)]
        risks, site = np.concatenate(mixes), np.repeat(np.arange(sites), [len(m) for m in mixes])
        shifts = rng.normal(-0.2, sd, sites)[site]
        died, due = outcomes(risks, shifts, rng), np.bincount(site, risks)
        truth = np.bincount(site, expit(logit(risks) + shifts)) / due
        rows = [row["shrunk_smr"] for row in shrink(died, risks, site)[0]]
        ratio, low, high = pl.DataFrame(rows).to_numpy().T
        covered.append((low <= truth) & (truth <= high))
        errors.append([ratio - truth, np.bincount(site, died) / due - truth])
    shrunken, raw = np.sqrt(np.square(errors).mean(axis=(0, 2)))
    return np.mean(covered), shrunken / raw


def resource_rates(size, sites, rng):
    """Of sites that are all alike: SRU intervals that hold 1, and stays outside either limit."""
    site, risks = np.repeat(np.arange(sites), size), expit(rng.normal(-2.6, 1.7, size * sites))
    days = lengths_of_stay(risks, rng)
    stays = pl.DataFrame(
        {"site": site, "died": outcomes(risks, 0, rng), "risk": risks, "days": days}
    )
    rows = resource_use(stays, site)[0]
    verdicts = [row["los"]["verdict"] for row in rows]
    return (
        np.mean([row["sru"]["low"] <= 1 <= row["sru"]["high"] for row in rows]),
        np.mean([verdict != "within" for verdict in verdicts]),
        np.mean(["99.8" in verdict for verdict in verdicts]),
    )


def _rates():
    rng = np.random.default_rng(0)
    for expected, runs in ((2, 40_000), (10, 20_000), (50, 10_000)):
        for odds in (1, 2):
            case = f"95 % interval covers, {expected} expected, odds x{odds}"
            yield case, ">= 0.95", coverage(expected, math.log(odds), runs, rng)
    cases = {
        "in control": {},
        "in control, the model's level and slope wrong": {"model_off": True},
        "widened, true SD of 0.25 between sites": {"spread": 0.25, "key": "verdict_widened"},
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
    for sites in (5, 9, 10):
        inner, outer = flag_rates(500, rng, spread=0.25, sites=sites, key="verdict_widened")
        yield f"outside 95 %, widened, true SD of 0.25, {sites} sites", "about 0.05", inner
        yield f"outside 99.8 %, widened, true SD of 0.25, {sites} sites", "about 0.002", outer
    for sites, expected, sd in ((10, 50, 0.3), (10, 50, 0.05), (100, 1, 0.4)):
        case = f"{sites} sites of {expected} expected, true SD of {sd}"
        covered, error = shrinkage_rates(sites, expected, sd, 100, rng)
        yield f"shrunken interval covers, {case}", "about 0.95", covered
        yield f"error of shrunken over raw SMRs, {case}", "< 1", error
    for size in (30, 300):
        covered, inner, outer = resource_rates(size, 5000, rng)
        yield f"SRU interval covers, {size} admissions", "about 0.95", covered
        yield f"length of stay outside 95 %, {size} admissions", "about 0.05", inner
        yield f"length of stay outside 99.8 %, {size} admissions", "about 0.002", outer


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
    rows = table.select("died", risk=risks, site=site, admitted_at=pl.col("date").cast(pl.Datetime))
    admissions = Admissions(rows.with_columns(reason=pl.lit(None, pl.String), eligible=True))
    case = "all statistics, 1,000,000 stays, 500 sites, 36 months"
    yield {"case": case, "seconds": seconds(lambda: audit_admissions(admissions))}


def run() -> list[dict]:
    rates = [
        {"case": case, "target": target, "rate": float(rate)} for case, target, rate in _rates()
    ]
    return [*rates, *_timings()]
