"""Quick versions of the simulations in benchmarks/audit.py."""

import numpy as np
import pytest

from benchmarks.audit import DOUBLED, alarm_rate, coverage, flag_rates


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shift", [0, DOUBLED])
def test_intervals_cover(shift, rng):
    assert 0.95 <= coverage(10, shift, 3000, rng) < 0.99


def test_sites_in_control_are_not_flagged_though_the_model_is_off(rng):
    inner, outer = flag_rates(50, rng, model_off=True)
    assert 0.015 < inner <= 0.05
    assert outer <= 0.005  # Of 2,000 sites, a rate of 0.002 flags over 10 once in 350 seeds.


def test_widening_absorbs_true_spread_between_sites(rng):
    assert flag_rates(30, rng, spread=0.25, key="verdict_widened")[0] < 0.07


def test_doubled_odds_are_caught_at_fifty_expected_deaths(rng):
    inner, outer = flag_rates(30, rng, doubled=True)
    assert inner >= 0.85
    assert outer >= 0.55
    assert alarm_rate(50, DOUBLED, 500, rng) > 0.9


def test_cusum_false_alarms(rng):
    assert 0.035 < alarm_rate(50, 0, 8000, rng) <= 0.05
