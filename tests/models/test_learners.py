import lightgbm
import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from icurisk.errors import UsageError
from icurisk.models.boosting import BoostedTrees
from icurisk.models.linear import PenalisedLogistic
from icurisk.models.logistic_fit import fit_ridge
from icurisk.models.trees import Forest
from icurisk.validation.metrics import auroc

LEARNERS = [BoostedTrees(effort=0.05), PenalisedLogistic(components=4)]


def drawn(logit_of, rows=1500, columns=6):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((rows, columns)).astype(np.float32)
    return values, (rng.random(rows) < expit(logit_of(values))).astype(int)


@pytest.mark.parametrize("leaves", [2, 16, 32])
def test_the_forest_gives_what_lightgbm_gives(leaves):
    values, died = drawn(lambda x: 2 * x[:, 0] - x[:, 1] * x[:, 2])
    values[:, 3] = np.round(values[:, 3])
    values[died * np.arange(len(died)) % 3 == 1, 4] = np.nan
    settings = {"objective": "binary", "num_leaves": leaves, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(values, died), 30)
    forest = Forest.from_lightgbm(booster.model_to_string())
    # Also values on a threshold, and gaps in columns that had none.
    values[:200, 0] = np.resize(forest.threshold[forest.column // 2 == 0], 200)
    values[np.random.default_rng(1).random(values.shape) < 0.1] = np.nan
    expected = booster.predict(values, raw_score=True, num_threads=1)
    np.testing.assert_allclose(forest.total(values), expected, atol=1e-7)
    assert forest.total(values[7:8]) == forest.total(values)[7]


def test_a_damaged_forest_raises_an_ordinary_exception():
    values, died = drawn(lambda x: x[:, 0], rows=200)
    model = BoostedTrees(effort=0.01).fit(values, died)
    model.forest_.column[0, 0] = 10**6
    with pytest.raises(IndexError):
        model.decision_function(values)


def test_the_ridge_agrees_with_scikit_learn():
    values, died = drawn(lambda x: x[:, 0] - 2)
    values -= values.mean(axis=0)
    intercept, slopes = fit_ridge(values, died.astype(float), penalty=30)
    reference = LogisticRegression(C=1 / 30, tol=1e-8).fit(values.astype(float), died)
    np.testing.assert_allclose(slopes, reference.coef_[0], atol=2e-3)
    assert intercept == pytest.approx(reference.intercept_[0], abs=2e-3)


def test_only_components_let_the_linear_model_learn_an_interaction():
    values, died = drawn(lambda x: 3 * x[:, 0] * x[:, 1])
    plain, joined = (
        auroc(died[1000:], model.fit(values[:1000], died[:1000]).predict_proba(values[1000:])[:, 1])
        for model in (PenalisedLogistic(), PenalisedLogistic(components=12))
    )
    assert plain < 0.6
    assert joined > 0.8


@pytest.mark.parametrize("kind", [BoostedTrees, PenalisedLogistic])
def test_codes_are_categories_and_a_new_code_is_missing(kind):
    codes = np.arange(900.0)[:, None] % 9
    model = kind(categorical=[0]).fit(codes, np.isin(codes[:, 0], [1, 4, 7]))
    logits = model.decision_function([[0], [1], [2], [4], [50], [np.nan]])
    assert max(logits[0], logits[2]) < 0 < min(logits[1], logits[3])
    assert logits[4] == logits[5]


@pytest.mark.parametrize("learner", LEARNERS, ids=type)
def test_awkward_columns_and_far_values_give_bounded_risks(learner):
    values, died = drawn(lambda x: 2 * x[:, 0], rows=400)
    values[:, 1], values[:, 2], values[:, 3] = 7, np.nan, values[:, 0]
    values[:, 4] = np.where(np.arange(400) % 2, 3e38, -3e38)
    model = learner.fit(values, died)
    far = np.repeat(values[:1], 2, axis=0)
    far[:, [0, 3]] = [[2 * values[:, 0].max()], [1e30]]
    twice, huge = model.decision_function(far)
    assert 0 < twice == huge < 15


@pytest.mark.parametrize("learner", LEARNERS, ids=type)
def test_with_nothing_to_learn_from_the_risk_is_the_death_rate(learner):
    model = learner.fit(np.full((100, 2), np.nan), np.arange(100) < 20)
    assert model.predict_proba([[1, 2]])[0, 1] == pytest.approx(0.2, abs=1e-3)


def test_a_wrong_setting_is_named():
    with pytest.raises(UsageError, match="'effort' cannot be 'high'"):
        BoostedTrees(effort="high").fit([[0], [1]], [0, 1])
