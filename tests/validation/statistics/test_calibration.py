"""Calibration against rms and statsmodels, and Hosmer-Lemeshow's known traps."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from reference.validation_r import ANSWERS, CASES, CURVE_POINTS, sample
from scipy.special import logit
from scipy.stats import chi2

from icurisk.validation.performance import performance
from icurisk.validation.statistics.calibration import (
    calibration_intercept,
    calibration_line,
    hosmer_lemeshow,
    logit_of,
    risk_groups,
)
from icurisk.validation.statistics.estimates import Z
from icurisk.validation.statistics.smooth_calibration import calibration_curve

R = json.loads(ANSWERS.read_text())


@pytest.mark.parametrize("case", CASES)
def test_slope_intercept_and_hosmer_lemeshow_are_those_of_r(case):
    died, risks, *_ = sample(*CASES[case])
    found = performance(died, risks)
    assert found["calibration_slope"]["estimate"] == pytest.approx(R[case]["slope"], abs=1e-6)
    assert found["calibration_intercept"]["estimate"] == pytest.approx(R[case]["intercept"])
    assert found["brier"]["estimate"] == pytest.approx(R[case]["brier"])
    assert hosmer_lemeshow(died, risks)["statistic"] == pytest.approx(R[case]["hosmer_lemeshow"])


@pytest.mark.parametrize("case", CASES)
def test_the_smooth_curve_and_its_band_are_those_of_rms(case):
    died, risks, *_ = sample(*CASES[case])
    curve = calibration_curve(died, risks)
    low, middle, high = (
        np.interp(logit(CURVE_POINTS), logit(curve["risk"]), logit(curve[line]))
        for line in ("low", "observed", "high")
    )
    assert middle == pytest.approx(R[case]["curve"], abs=3e-3)
    assert (high - low) / (2 * Z) == pytest.approx(R[case]["curve_error"], abs=3e-3)
    assert (curve["ici"], curve["e90"]) == pytest.approx((R[case]["ici"], R[case]["e90"]))


@pytest.mark.parametrize("stays_a_patient", [1, 2.5])
def test_intervals_are_the_sandwich_ones_of_statsmodels(stays_a_patient):
    died, risks, _, _, patients = sample(1200, 8, stays_a_patient=stays_a_patient)
    groups = np.arange(1200) if patients is None else patients
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups, "use_correction": False}}
    binomial, poisson, ones = sm.families.Binomial(), sm.families.Poisson(), np.ones(1200)
    slope = sm.GLM(died, sm.add_constant(logit(risks)), binomial).fit(**robust)
    intercept = sm.GLM(died, ones, binomial, offset=logit(risks)).fit(**robust)
    ratio = sm.GLM(died, ones, poisson, offset=np.log(risks)).fit(**robust)
    expected = {
        "calibration_slope": slope.conf_int()[1],
        "calibration_intercept": intercept.conf_int()[0],
        "observed_expected": np.exp(ratio.conf_int()[0]),
    }
    found = performance(died, risks, patients)
    for name, limits in expected.items():
        assert [found[name]["low"], found[name]["high"]] == pytest.approx(limits, abs=1e-6)


def test_ici_by_chance_is_what_true_risks_show():
    curves = [calibration_curve(s.died, s.true_risks) for s in (sample(1500, n) for n in range(60))]
    shown, foretold = (np.mean([c[name] for c in curves]) for name in ("ici", "ici_by_chance"))
    assert foretold == pytest.approx(shown, rel=0.15)


def test_no_curve_is_drawn_through_few_deaths():
    died, risks, *_ = sample(60, 1)
    assert died.sum() < 20
    assert calibration_curve(died, risks) is None


def test_tied_risks_stay_together_in_any_order():
    risks = np.repeat([0.1, 0.3, 0.6], [50, 30, 20])
    died = np.concatenate([np.arange(50) < 7, np.arange(30) < 8, np.arange(20) < 15]).astype(int)
    by_hand = 2**2 / 4.5 + 1**2 / 6.3 + 3**2 / 4.8
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(100)
        test = hosmer_lemeshow(died[order], risks[order])
        assert [group["stays"] for group in test["groups"]] == [50, 30, 20]
        assert (test["statistic"], test["df"]) == (pytest.approx(by_hand), 3)


@pytest.mark.parametrize("counts", [(5, 5, 90), (90, 5, 5), (3, 94, 3), (4, 96)])
def test_one_common_risk_does_not_swallow_every_other(counts):
    risks = np.repeat([0.1, 0.3, 0.6][: len(counts)], counts)
    groups = risk_groups(risks, 10)
    assert groups[0] < groups[-1]
    assert all(len(set(groups[risks == risk])) == 1 for risk in set(risks))


def test_the_highest_risk_is_in_the_top_of_uneven_groups():
    assert risk_groups(np.arange(1, 11) / 11, 3).tolist() == [0, 0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_external_risks_have_g_degrees_of_freedom_and_fitted_ones_two_fewer():
    died, risks, *_ = sample(500, 9)
    external, fitted = hosmer_lemeshow(died, risks), hosmer_lemeshow(died, risks, fitted=True)
    assert (external["df"], fitted["df"]) == (10, 8)
    assert external["p"] == pytest.approx(chi2.sf(external["statistic"], 10))
    assert fitted["p"] == pytest.approx(chi2.sf(external["statistic"], 8))


def test_risks_of_exactly_0_or_1_give_finite_metrics_and_do_not_rule_the_slope():
    died, risks, *_ = sample(3000, 10)
    rounded = risks.round(2)
    assert (rounded == 0).sum() > 20
    rounded[np.flatnonzero(died == 0)[0]] = 1
    found, exact = performance(died, rounded), performance(died, risks)
    assert np.isfinite([list(metric.values()) for metric in found.values()]).all()
    slopes = [each["calibration_slope"]["estimate"] for each in (found, exact)]
    assert slopes[0] == pytest.approx(slopes[1], abs=0.03)


def test_a_slope_is_withheld_where_risks_split_the_outcomes_or_never_vary():
    died = np.repeat([0, 1], 20)
    assert calibration_line(died, np.linspace(-3, 3, 40)) is None
    assert calibration_line(died, np.full(40, -1.0)) is None
    assert calibration_intercept(died, np.full(40, -1.0)) == pytest.approx(1)


@pytest.mark.parametrize(("shift", "stretch"), [(-25, 1), (12, 1), (0, 8), (-20, 0.01), (0, -3)])
def test_the_line_is_found_however_far_off_the_risks_are(shift, stretch):
    died, risks, *_ = sample(1000, 11)
    logits = logit_of(risks)
    _, slope = calibration_line(died, shift + stretch * logits)
    assert slope * stretch == pytest.approx(calibration_line(died, logits)[1], rel=1e-5)
    moved = calibration_intercept(died, logits + shift) + shift
    assert moved == pytest.approx(calibration_intercept(died, logits))
