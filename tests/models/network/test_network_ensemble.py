import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import icurisk
from icurisk.errors import InputError
from icurisk.models.network.architecture import outputs_of
from icurisk.models.network.ensemble import NetworkEnsemble
from icurisk.models.network.sampling import resampled
from icurisk.models.recipes import get_recipe
from icurisk.report.html import render
from icurisk.report.model.selection import section
from icurisk.report.page import Page
from icurisk.sources.simulation import simulate_registry

SMALL = {"depth": 1, "width": 8, "members": 3, "drop_rate": 0.1, "learning_rate": 0.01}


def stays(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.random((rows, 4))
    return values, (rng.random(rows) < expit(values @ [6, -4, 0, 0] - 3.5)).astype(int)


def logits(**changes):
    return NetworkEnsemble(**SMALL | changes).fit(*stays()).decision_function(stays(2000, 1)[0])


@pytest.mark.parametrize("sampling", ["under", "over", "smote", None])
def test_it_learns_under_every_sampler(sampling):
    assert roc_auc_score(stays(2000, 1)[1], logits(sampling=sampling)) > 0.85


def test_sampling_inflates_the_output():
    values, died = stays()
    plain = NetworkEnsemble(**SMALL, loss="log", sampling=None).fit(values, died)
    assert plain.predict_proba(values)[:, 1].mean() == pytest.approx(died.mean(), abs=0.02)
    balanced = NetworkEnsemble(**SMALL, loss="log").fit(values, died)
    assert balanced.predict_proba(values)[:, 1].mean() > died.mean() + 0.05


@pytest.mark.parametrize(
    "change",
    [
        *({"members": 2}, {"epochs": 3}, {"drop_rate": 0.2}, {"learning_rate": 0.02}),
        *({"initialisation": "he"}, {"voting": "soft"}, {"random_state": 1}),
    ],
)
def test_each_setting_has_an_effect(change):
    assert not np.allclose(logits(), logits(**change))


def test_the_answer_depends_on_neither_jobs_nor_the_batch():
    np.testing.assert_array_equal(logits(n_jobs=1), logits(n_jobs=3))
    model, (values, _) = NetworkEnsemble(**SMALL).fit(*stays()), stays(5000, 1)
    alone = [model.decision_function(values[[row]])[0] for row in range(0, 5000, 500)]
    np.testing.assert_allclose(alone, model.decision_function(values)[::500], rtol=0, atol=1e-9)


def test_the_prediction_is_the_majority_vote():
    model, (values, _) = NetworkEnsemble(**SMALL, epochs=10).fit(*stays()), stays(2000, 1)
    votes = sum(outputs_of(model.architecture_, w, values)[:, 0] > 0 for w in model.weights_)
    assert {1, 2} <= set(votes)
    np.testing.assert_array_equal(model.predict(values), votes >= 2)


def test_a_small_sample_gets_enough_steps_unless_epochs_are_given():
    assert NetworkEnsemble().schedule(1000).steps == 480
    assert NetworkEnsemble().schedule(25_600).steps == 2000
    assert NetworkEnsemble(depth=2, width=200).schedule(1000).steps == 240
    assert NetworkEnsemble(epochs=2).schedule(1024).steps == 8


@pytest.mark.parametrize("sampling", ["under", "over", "smote"])
def test_samplers_balance_the_classes(sampling):
    values, died = stays()
    sample, outcomes = resampled(values, died, sampling, np.random.default_rng(0))
    each = died.sum() if sampling == "under" else (1 - died).sum()
    assert np.bincount(outcomes).tolist() == [each, each]
    assert np.isin(sample[:, 0], values[:, 0]).all() == (sampling != "smote")


def test_smote_with_three_deaths_says_what_it_needs():
    with pytest.raises(InputError, match=r"at least 6 deaths.*have 3 and 97"):
        NetworkEnsemble(sampling="smote").fit(stays(100)[0], np.arange(100) < 3)


def test_a_model_of_a_table_names_its_features_and_predicts_without_jax(tmp_path):
    table = simulate_registry(400, seed=0)[0]
    table.write_csv(tmp_path / "stays.csv")
    model = icurisk.train(
        table,
        model="network",
        outcome="died",
        predictors="Age,admission_type,GCS,HR",
        settings=SMALL | {"features": 4},
        out=tmp_path / "model.icurisk",
    ).model
    details = get_recipe("network").details(model.blend, model.columns)["selection"]
    levels = {f"admission_type: {name}" for name in table["admission_type"].drop_nulls()}
    assert levels < set(details["features"])
    assert "GCS" in details["features"][:4]
    assert "keeps 4 of" in render(Page("", "", [], [section(details)]))[0]

    script = (
        "import sys, icurisk; risks = icurisk.predict('model.icurisk', 'stays.csv').table['risk']\n"
        "print(risks.count(), 'jax' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["400", "False"]
