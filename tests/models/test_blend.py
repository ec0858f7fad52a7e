import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import icurisk
from icurisk.models.blend import Blend
from icurisk.models.calibration import balanced_threshold, blend_weights
from icurisk.models.folds import fold_numbers
from icurisk.models.learners.gated import GatedNetworks
from icurisk.models.learners.linear import PenalisedLogistic
from icurisk.models.soft_labels import soft_labels_of
from icurisk.sources.simulation import simulate_registry
from icurisk.validation.statistics.metrics import auroc


def outcomes(logit, seed=1):
    return (np.random.default_rng(seed).random(len(logit)) < expit(logit)).astype(int)


def test_weights_start_equal_and_follow_the_evidence():
    logits = np.random.default_rng(0).standard_normal((20_000, 2))
    died = outcomes(1.5 * logits[:, 0] - 1)
    weights, intercept = blend_weights(logits, died)
    assert [*weights, intercept] == pytest.approx([1.5, 0, -1], abs=0.07)
    few = blend_weights(logits[:50], died[:50])[0]
    assert abs(few[0] - few[1]) < 0.4


def test_the_threshold_gives_as_many_alerts_as_deaths():
    assert balanced_threshold(np.array([0.1, 0.2, 0.3, 0.4]), np.array([1, 0, 0, 1])) == 0.3


def test_soft_labels_order_outcomes_and_need_the_times():
    died, never = np.array([1, 1, 0, 0, 0]), np.nan
    days, survival = np.array([1, 900, 900, 30, 2.0]), np.array([1, 900, -5, never, never])
    labels = soft_labels_of(died, days, survival)
    assert (np.diff([1, *labels, 0]) < 0).all()
    assert soft_labels_of(died, np.full(5, np.nan), survival) is None


def test_beta_calibration_corrects_a_learner_of_soft_labels():
    values = np.random.default_rng(0).uniform(-2, 2, (12_000, 2))
    true = expit(2 * values[:, 0] - 1)
    died = outcomes(2 * values[:, 0] - 1)
    blend = Blend({"linear": PenalisedLogistic()}, calibrate=False)
    blend.fit(values, died, fold_numbers(died, None, 5, 0), 1, soft_labels=0.2 + 0.8 * died)
    curved = expit(blend.logit(values))
    blend.beta_calibration_ = None
    straight = expit(blend.logit(values))
    assert curved.mean() == pytest.approx(died.mean(), abs=0.003)
    assert np.abs(curved - true).mean() < 0.9 * np.abs(straight - true).mean()


def test_large_data_is_calibrated_on_fewer_folds_unless_they_are_kept():
    class Counted(LogisticRegression):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    values = np.random.default_rng(0).standard_normal((30_000, 1))
    died = outcomes(values[:, 0])
    for keep_folds, fits in ((False, 2), (True, 6)):
        sizes = []
        blend = Blend({"one": Counted()}, keep_folds=keep_folds)
        blend.fit(values, died, fold_numbers(died, None, 5, 0), 1)
        assert (len(sizes), sizes[0]) == (fits, 30_000)
        assert blend.weights_ == pytest.approx([1], abs=0.1)


def test_logistic_on_a_few_predictors_is_plain_maximum_likelihood():
    table = simulate_registry(600)[0].drop_nulls(["Age", "HR"])
    model = icurisk.train(table, model="logistic", outcome="died", predictors="Age,HR").model
    values, died = table.select("Age", "HR").to_numpy(), table["died"].cast(pl.Int8)
    expected = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(values, died)
    np.testing.assert_allclose(model.risk(values), expected.predict_proba(values)[:, 1], atol=5e-3)


def test_predicting_imports_no_training_library(simulated_sets, tmp_path):
    data, path = simulated_sets / "set-a.tar.gz", tmp_path / "model"
    model = icurisk.train(data, out=path, set="rich", settings={"effort": 0.34}).model
    assert list(model.blend.learners_) == ["trees", "linear", "networks"]
    code = (
        "import sys, icurisk; icurisk.predict(*sys.argv[1:]);"
        "print({'jax', 'lightgbm', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path, data]).strip() == b"set()"


def test_networks_learn_and_give_the_same_model_on_any_number_of_cores():
    values = np.random.default_rng(0).standard_normal((900, 90))
    died = outcomes(2 * values[:, 0] - values[:, 1])
    one, two = (
        Blend({"networks": GatedNetworks(1)}).fit(
            values[:600], died[:600], np.arange(600) % 2, jobs
        )
        for jobs in (1, 2)
    )
    logits = one.logit(values[600:])
    np.testing.assert_array_equal(logits, two.logit(values[600:]))
    assert one.logit(values[605:606]) == pytest.approx(logits[5], abs=1e-12)
    assert auroc(died[600:], expit(logits)) > 0.75
