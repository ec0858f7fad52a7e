"""Each statistic against an independent implementation or a worked value."""

import math
from datetime import date
from functools import reduce

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit

from icurisk.validation.audit import funnel
from icurisk.validation.audit.cusum import cusum, cusum_limit, log_likelihood_ratios
from icurisk.validation.audit.monitoring import chart, daily_course, monitor
from icurisk.validation.audit.poisson_binomial import DeathCounts
from icurisk.validation.audit.ratios import compare_sites, mortality_ratios, peer_level


def one_group(risks):
    return DeathCounts(np.asarray(risks, dtype=float), np.zeros(len(risks), dtype=int))


def test_p_values_and_control_limits_match_scipy_in_groups_of_every_size():
    rng = np.random.default_rng(0)
    sizes = [1, 2, 15, 16, 17, 90, 700, 2500]
    group = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    risks = expit(rng.normal(-2, 1.8, len(group)))
    deaths = np.bincount(group, rng.random(len(group)) < 1.1 * risks).astype(int)
    p, low, high = DeathCounts(risks, group).control_limits(deaths, [0.025, 0.001])
    for index, size in enumerate(sizes):
        counts = np.arange(size + 1)
        own = risks[group == index]
        chances = reduce(np.convolve, np.column_stack([1 - own, own]))
        if size < 100:  # SciPy's time grows with the cube of the size.
            assert chances == pytest.approx(stats.poisson_binom.pmf(counts, own), abs=1e-14)
        at_most, at_least = chances.cumsum(), chances[::-1].cumsum()[::-1]
        expected = min(1, 2 * min(at_most[deaths[index]], at_least[deaths[index]]))
        assert p[index] == pytest.approx(expected, abs=1e-10)
        for row, tail in enumerate([0.025, 0.001]):
            assert ((counts <= low[row, index]) == (at_most <= tail)).all()
            assert ((counts >= high[row, index]) == (at_least <= tail)).all()


@pytest.mark.parametrize(
    ("stays", "deaths", "risk"),
    [(1, 0, 0.3), (1, 1, 0.3), (20, 0, 0.1), (20, 20, 0.1), (50, 7, 0.9), (200_000, 26_000, 0.2)],
)
def test_equal_risks_give_the_clopper_pearson_interval(stays, deaths, risk):
    low, high = one_group(np.full(stays, risk)).confidence_limits(np.array([deaths]))
    exact = stats.binomtest(deaths, stays).proportion_ci(method="exact")
    assert (low[0] / stays, high[0] / stays) == pytest.approx(tuple(exact), abs=1e-8)


@pytest.mark.parametrize(("centre", "spread"), [(-2.5, 1.7), (-9, 3), (3, 4)])
@pytest.mark.parametrize("deaths", [1, 12, 39])
def test_unequal_risks_give_the_interval_found_by_inverting_scipy(centre, spread, deaths):
    logits = np.random.default_rng(deaths).normal(centre, spread, 40).clip(-18, 18)

    def limit(counts):
        def gap(shift):
            return stats.poisson_binom.pmf(counts, expit(logits + shift)).sum() - 0.025

        return expit(logits + optimize.brentq(gap, -50, 50, xtol=1e-10)).sum()

    low, high = one_group(expit(logits)).confidence_limits(np.array([deaths]))
    expected = limit(np.arange(deaths, 41)), limit(np.arange(deaths + 1))
    assert (low[0], high[0]) == pytest.approx(expected, abs=1e-6)


def test_risks_of_exactly_zero_and_one_give_finite_intervals():
    risks, died = np.array([0, 0, 1, 1, 0.5, 0, 0]), np.array([1, 0, 0, 1, 1, 0, 1])
    rows = mortality_ratios(died, risks, np.array([0, 0, 0, 0, 0, 1, 1]))
    assert rows[0]["smr"]["estimate"] == pytest.approx(3 / 2.5)
    for row in rows:
        assert 0 < row["smr"]["low"] <= row["smr"]["estimate"] <= row["smr"]["high"] < math.inf


def test_tau_is_paule_and_mandel():
    from statsmodels.stats.meta_analysis import combine_effects

    rng = np.random.default_rng(1)
    weights = rng.uniform(5, 80, 30)
    effects = rng.normal(0, np.sqrt(0.09 + 1 / weights))
    pooled = combine_effects(effects, 1 / weights, "pm", atol=1e-10)
    scores = (effects - pooled.mean_effect_re) * np.sqrt(weights)
    found = funnel.overdispersion(scores, weights, trim=0)
    assert found["tau"] ** 2 == pytest.approx(pooled.tau2, rel=1e-4)


def test_winsorised_phi_is_one_for_normal_scores_and_ignores_an_outlier():
    scores = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    scores[-1] = 500
    found = funnel.overdispersion(scores, np.ones(2000))
    assert (found["phi"], found["tau"]) == (pytest.approx(1, abs=0.002), 0)
    assert funnel.overdispersion(scores[:2], np.ones(2))["phi"] is None


def even_sites(deaths, stays=400, risk=0.2):
    died = np.concatenate([np.arange(stays) < count for count in deaths]).astype(int)
    return died, np.full(len(died), risk), np.repeat(np.arange(len(deaths)), stays)


def verdicts(died, risks, site):
    return [row["verdict"] for row in compare_sites(died, risks, site)[0]]


def test_the_common_level_is_the_pooled_one_and_resists_an_outlier():
    died, risks, site = even_sites([38, 40, 42])
    benchmark, line = peer_level(died, risks, site)
    assert line == pytest.approx({"intercept": logit(0.1) - logit(0.2), "slope": 1}, abs=1e-6)
    assert verdicts(died, benchmark, site) == ["within"] * 3
    assert verdicts(died, risks, site) == ["below 99.8"] * 3
    died, risks, site = even_sites([38, 40, 42, 40, 200])
    benchmark, _ = peer_level(died, risks, site)
    assert verdicts(died, benchmark, site) == ["within"] * 4 + ["above 99.8"]


def test_the_funnel_is_the_binomial_one_for_equal_risks():
    curves = compare_sites(*even_sites([80, 80]))[1]["curves"]
    expected = np.array(curves["expected"])
    stays = np.rint(expected / 0.2)
    least_flagged = np.ceil(np.array(curves["limits"]["99.8"]["high"]) * expected)
    assert (least_flagged == stats.binom.isf(0.001, stays, 0.2) + 1).all()


def test_a_small_site_is_marked_unless_it_is_past_the_outer_limit():
    rows, _ = compare_sites(*even_sites([0, 6, 12], stays=20, risk=0.1))
    assert [row["verdict"] for row in rows] == ["too small", "too small", "above 99.8"]
    assert rows[1]["p"] < 0.05


def test_cusum_by_hand():
    # A death at risk p adds log(2 / (1 + p)), and a survivor log(1 / (1 + p)).
    ratios = log_likelihood_ratios(
        np.array([0, 1, 1, 0, 0, 0]), np.array([0.2, 0.25, 0.6, 1, 0.5, 0.1])
    )
    assert cusum(ratios) == pytest.approx([0, math.log(1.6), math.log(2), 0, 0, 0], abs=1e-12)


@pytest.mark.parametrize("false_alarms", [0.01, 0.05, 0.3])
def test_the_cusum_limit_holds_when_every_outcome_is_enumerated(false_alarms):
    risks = np.linspace(0.05, 0.7, 16)[np.random.default_rng(0).permutation(16)]
    died = (np.arange(2**16)[:, None] >> np.arange(16)) & 1
    chances = np.where(died, risks, 1 - risks).prod(axis=1)
    height, peak = np.zeros((2, len(died)))
    for ratios in log_likelihood_ratios(died, risks).T:
        height = np.maximum(height + ratios, 0)
        peak = np.maximum(peak, height)
    rate = chances[peak >= cusum_limit(risks, false_alarms)].sum()
    assert 0.5 * false_alarms < rate <= false_alarms


def test_the_course_goes_by_day_whatever_the_order_of_rows():
    stays = pl.DataFrame(
        {
            "day": [date(2024, 1, day) for day in (3, 1, 1, 2)],
            "died": [1, 0, 1, 0],
            "benchmark": [0.25, 0.25, 0.25, 0.6],
        }
    )
    for rows in (stays, stays.reverse()):
        course = daily_course(rows)
        assert course["vlad"].to_list() == pytest.approx([-0.5, 0.1, -0.65])
        assert course["cusum"].to_list() == pytest.approx([math.log(1.28), 0, math.log(1.6)])


def test_the_alarm_follows_a_rise_and_the_thinned_chart_keeps_its_peak():
    days = pl.date_range(date(2020, 1, 1), date(2023, 12, 31), eager=True)
    every = np.where((days.dt.year() == 2022).to_numpy(), 3, 10)
    died = (np.arange(len(days)) % every == 0).astype(int)
    stays = pl.DataFrame({"day": days, "died": died, "benchmark": 0.1})
    found, drawn = monitor(stays, 0.05), chart(stays)
    assert "2022-01-01" < found["alarm"] < "2022-03-01"
    assert len(drawn["day"]) < 310
    assert max(drawn["cusum"]) == found["peak"]
