"""Discrimination, yes/no metrics and their intervals, against pROC, scikit-learn and by hand."""

import json

import numpy as np
import pytest
from reference.validation_r import ANSWERS, CASES, sample
from sklearn import metrics as sklearn_metrics
from statsmodels.stats.multitest import multipletests

from icurisk.validation.comparison import holm
from icurisk.validation.performance import paired_differences, performance
from icurisk.validation.statistics.assessment import assess
from icurisk.validation.statistics.metrics import auroc, brier, decision_metrics, event2
from icurisk.validation.statistics.ranking import Ranking

R = json.loads(ANSWERS.read_text())


def triple(metric):
    return [metric["low"], metric["estimate"], metric["high"]]


@pytest.mark.parametrize("case", CASES)
def test_auroc_its_difference_and_wilson_limits_are_those_of_r(case):
    died, risks, other, *_ = sample(*CASES[case])
    found = performance(died, risks, predicted=risks >= 0.3)
    gap = paired_differences(died, risks, other)["auroc"]
    assert triple(found["auroc"]) == pytest.approx(R[case]["auroc"], abs=1e-9)
    assert [gap["low"], gap["high"]] == pytest.approx(R[case]["difference"], abs=1e-9)
    assert gap["p"] == pytest.approx(R[case]["difference_p"], rel=1e-6)
    assert triple(found["sensitivity"])[::2] == pytest.approx(R[case]["sensitivity"], abs=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_point_metrics_are_those_of_scikit_learn(case):
    died, risks, *_ = sample(*CASES[case])
    predicted = risks >= 0.3
    assert auroc(died, risks) == pytest.approx(sklearn_metrics.roc_auc_score(died, risks))
    auprc = Ranking(died, risks).auprc().value
    assert auprc == pytest.approx(sklearn_metrics.average_precision_score(died, risks))
    assert brier(died, risks) == pytest.approx(sklearn_metrics.brier_score_loss(died, risks))
    log_loss = performance(died, risks)["log_loss"]["estimate"]
    assert log_loss == pytest.approx(sklearn_metrics.log_loss(died, risks))
    expected = {
        "sensitivity": sklearn_metrics.recall_score(died, predicted),
        "specificity": sklearn_metrics.recall_score(died, predicted, pos_label=0),
        "precision": sklearn_metrics.precision_score(died, predicted),
        "accuracy": sklearn_metrics.accuracy_score(died, predicted),
        "balanced_accuracy": sklearn_metrics.balanced_accuracy_score(died, predicted),
    }
    votes_auroc = sklearn_metrics.roc_auc_score(died, predicted)
    expected["minimum_score"] = min(expected["sensitivity"], expected["accuracy"], votes_auroc)
    expected["event1"] = min(expected["sensitivity"], expected["precision"])
    assert decision_metrics(died, predicted) == pytest.approx(expected)


def test_each_stays_influence_on_the_auprc_is_the_slope_in_its_weight():
    died, risks, *_ = sample(80, 3, decimals=1)

    def weighted(stay, change):
        weights = 1 + change * (np.arange(80) == stay)
        return sklearn_metrics.average_precision_score(died, risks, sample_weight=weights)

    slopes = [(weighted(stay, 1e-5) - weighted(stay, -1e-5)) / 2e-5 for stay in range(80)]
    assert Ranking(died, risks).auprc().influence == pytest.approx(slopes, abs=1e-8)


def test_challenge_events_on_a_worked_case():
    risks = np.repeat(np.arange(10) / 10 + 0.05, 2)
    died = np.isin(np.arange(1, 21), (10, 14, 17, 19, 20)).astype(int)
    assert event2(died, risks) == pytest.approx(14.242411, abs=1e-6)
    assert decision_metrics(died, risks >= 0.5)["event1"] == 0.4
    assert event2(died, np.full(20, 0.2)) is None
    assert decision_metrics(died, risks > 1)["event1"] is None


def test_copying_a_patients_stay_does_not_narrow_any_interval():
    died, risks, *_ = sample(800, 4)
    thrice = np.repeat(np.arange(800), 3)
    once = performance(died, risks, None, risks >= 0.3)
    clustered = performance(died[thrice], risks[thrice], thrice, risks[thrice] >= 0.3)
    naive = performance(died[thrice], risks[thrice], None, risks[thrice] >= 0.3)
    for name, metric in once.items():
        assert triple(clustered[name]) == pytest.approx(triple(metric), abs=2e-4), name
        assert naive[name]["high"] - naive[name]["low"] < 0.6 * (metric["high"] - metric["low"])


def test_repeats_are_scored_apart_and_not_as_an_ensemble():
    died, risks, *_ = sample(1000, 5)
    noisy = (risks + np.random.default_rng(0).random((8, 1000))) / 2
    found = performance(died, noisy)["auroc"]["estimate"]
    assert found == pytest.approx(np.mean([auroc(died, repeat) for repeat in noisy]))
    assert found < auroc(died, noisy.mean(axis=0)) - 0.03
    twice = performance(died, np.stack([risks, risks]))
    assert twice == performance(died, risks)


def test_the_order_of_stays_changes_no_metric():
    died, risks, *_ = sample(600, 6, decimals=1)
    order = np.argsort(died, kind="stable")
    ordered = performance(died[order], risks[order])
    for name, metric in performance(died, risks).items():
        assert triple(ordered[name]) == pytest.approx(triple(metric))


def test_thresholds_and_net_benefit_by_hand():
    risks = np.array([0.05, 0.1, 0.1, 0.2, 0.2, 0.3, 0.5, 0.6, 0.7, 0.9])
    died = np.array([0, 0, 1, 0, 0, 1, 0, 1, 0, 1])
    found = assess(died, risks)
    row = next(row for row in found["thresholds"] if row["threshold"] == 0.2)
    assert (row["alerts_per_100"], row["deaths_caught_per_100"]) == pytest.approx((70, 30))
    assert row["deaths_missed_per_100"] == pytest.approx(10)
    assert row["precision"]["estimate"] == pytest.approx(3 / 7)
    assert row["negative_predictive_value"]["estimate"] == pytest.approx(2 / 3)
    curve = found["decision_curve"]
    at = curve["threshold"].index(0.2)
    assert curve["net_benefit"][at] == pytest.approx(0.3 - 0.4 * 0.25)
    assert curve["alert_all"][at] == pytest.approx(0.4 - 0.6 * 0.25)


def test_the_thinned_roc_curve_keeps_its_ends_and_its_area():
    died, risks, *_ = sample(20_000, 7)
    roc = Ranking(died, risks).curves()["roc"]
    across, up = roc["false_positive_rate"], roc["sensitivity"]
    assert (across[0], up[0], across[-1], up[-1]) == (0, 0, 1, 1)
    assert len(up) <= 201
    assert np.trapezoid(up, across) == pytest.approx(auroc(died, risks), abs=5e-4)


def test_holm_is_that_of_statsmodels():
    p = np.array([0.04, 0.001, 0.6, 0.03, 0.011, 0.9])
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


@pytest.mark.parametrize("seed", range(30))
def test_awkward_risks_give_ordered_finite_limits_or_none(seed):
    rng = np.random.default_rng(seed)
    stays = int(rng.choice([2, 3, 12, 60, 300]))
    died = np.append([0, 1], rng.random(stays - 2) < rng.random()).astype(int)
    risks = [
        rng.choice([0.0, 1.0], stays),
        died.astype(float),
        1.0 - died,
        np.full(stays, rng.choice([0, 0.3, 1])),
        rng.random(stays) ** 200,
        rng.random(stays).round(1),
    ][seed % 6]
    patients = rng.integers(0, stays, stays) if seed % 4 else None
    found = assess(died, risks, patients, risks >= 0.5, threshold=0.5)
    json.dumps(found, allow_nan=False)
    for metric in found["metrics"].values():
        if metric["low"] is not None:
            assert metric["low"] <= metric["estimate"] <= metric["high"]
