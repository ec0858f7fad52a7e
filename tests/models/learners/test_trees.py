import lightgbm
import numpy as np
import pytest
from logistic_samples import drawn

from icurisk.models.learners import trees
from icurisk.models.learners.boosting import BoostedTrees
from icurisk.models.learners.trees import Forest


@pytest.mark.parametrize("leaves", [2, 16, 32])
def test_the_forest_gives_what_lightgbm_gives(leaves, monkeypatch):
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
    single = values.astype(np.float32)
    few = forest.total(single)
    monkeypatch.setattr(trees, "_TESTS_TO_COMPILE", 0)
    np.testing.assert_array_equal(forest.total(single), few)


@pytest.mark.parametrize("tests_to_compile", [0, np.inf])
def test_a_damaged_forest_raises_an_ordinary_exception(tests_to_compile, monkeypatch):
    monkeypatch.setattr(trees, "_TESTS_TO_COMPILE", tests_to_compile)
    values, died = drawn(lambda x: x[:, 0], rows=200)
    model = BoostedTrees(effort=0.01).fit(values, died)
    model.forest_.column[0, 0] = 10**6
    with pytest.raises(IndexError):
        model.decision_function(values)
