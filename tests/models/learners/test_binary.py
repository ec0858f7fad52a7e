"""What every public estimator promises: scikit-learn's contract, and frames with categories."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.utils.estimator_checks import check_estimator

import icurisk
from icurisk import GAM, GLM, InputError, UsageError

ESTIMATORS = [
    icurisk.BoostedTrees(effort=0.05),
    icurisk.CutoffModel(),
    icurisk.Ensemble(effort=0.01, n_jobs=1),
    icurisk.GAM(),
    icurisk.GANN(),
    icurisk.GLM(),
    icurisk.MLP(),
    icurisk.NetworkEnsemble(1, 8, 1, drop_rate=0, learning_rate=0.01),
    icurisk.PenalisedLogistic(components=4),
]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)

rng = np.random.default_rng(0)
UNITS = rng.choice(np.array(["medical", "cardiac", "burns", None]), 600, p=[0.4, 0.3, 0.25, 0.05])
COLUMNS = {"age": rng.random(600), "unit": UNITS.tolist(), "ventilated": rng.random(600) < 0.5}
DIED = rng.random(600) < expit(COLUMNS["age"] + 3 * (UNITS == "cardiac") - 2)
POLARS = pl.DataFrame(COLUMNS)
PANDAS = pd.DataFrame(COLUMNS, index=rng.permutation(600))


def test_every_public_estimator_is_listed():
    public = [getattr(icurisk, name) for name in icurisk.__all__]
    found = {one for one in public if isinstance(one, type) and issubclass(one, BaseEstimator)}
    assert found == set(map(type, ESTIMATORS))


@pytest.mark.filterwarnings("ignore::icurisk.models.gam.SeparationWarning")
@every_estimator
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator, on_skip=None)


@every_estimator
def test_text_and_categorical_columns_of_either_library_give_the_same_model(estimator):
    model = clone(estimator).fit(POLARS, DIED)
    logits = model.decision_function(POLARS)
    assert model.categories_ == {1: ("medical", "cardiac", "burns")}
    assert logits[UNITS == "cardiac"].mean() > logits[UNITS == "burns"].mean() + 1
    for frame in (
        PANDAS,
        PANDAS.astype(object),
        PANDAS.astype({"unit": "category", "ventilated": "boolean"}),
        POLARS.cast({"unit": pl.Categorical}),
        POLARS.cast({"unit": pl.Enum(["burns", "unused", "cardiac", "medical"])}),
    ):
        np.testing.assert_allclose(model.decision_function(frame), logits, atol=1e-9)
        np.testing.assert_allclose(model.decision_function(frame[7:8]), logits[7], atol=1e-9)
    refitted = clone(estimator).fit(PANDAS.astype({"unit": "category"}), DIED)
    np.testing.assert_allclose(refitted.decision_function(POLARS), logits, atol=1e-9)

    with pytest.warns(UserWarning, match="'unit' has levels that were not in training.*neuro"):
        new = model.decision_function(PANDAS.assign(unit="neuro"))
    np.testing.assert_array_equal(new, model.decision_function(PANDAS.assign(unit=np.nan)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (PANDAS.assign(unit=1), "'unit' holds 1, but in training"),
        (PANDAS.assign(age="old"), "'age' must hold numbers"),
        (PANDAS[["unit", "age", "ventilated"]], "same order"),
        (np.zeros((2, 3)), "Give it a frame"),
    ],
)
def test_new_data_of_another_form_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        GLM().fit(POLARS, DIED).predict(data)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1.5", "2,5", "<0.1"] * 200, "most of its values are numbers"),
        ([date(2020, 1, 1)] * 600, "'odd' must hold numbers"),
    ],
)
def test_a_column_that_is_neither_numbers_nor_a_category_is_refused(column, message):
    for frame in (PANDAS.assign(odd=column), POLARS.with_columns(odd=pl.Series(column))):
        with pytest.raises(InputError, match=message):
            GLM().fit(frame, DIED)


def test_numbers_are_a_category_by_name_or_by_type():
    ward = 10 * (UNITS == "cardiac") + 20 * (UNITS == "burns")
    frames = [pd.DataFrame({"ward": ward}, dtype=dtype) for dtype in (int, str)]
    risks = [GLM(["ward"]).fit(frame, DIED).predict_proba(frame) for frame in frames]
    by_type = GLM().fit(pd.DataFrame(ward, dtype="category"), DIED)
    for found in (*risks, by_type.predict_proba(pd.DataFrame(ward, dtype=float))):
        assert found[ward == 10, 1] == pytest.approx(DIED[ward == 10].mean())


@pytest.mark.parametrize("model", [GAM(), icurisk.GANN(penalty=1)])
def test_a_partial_function_takes_the_names_of_levels(model):
    found = model.fit(POLARS, DIED).partial_function("unit", ["burns", "cardiac"])
    burns, cardiac = found[0] if isinstance(model, GAM) else found
    assert cardiac - burns == pytest.approx(3, abs=0.7)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (GAM(linear=["unit"]), "cannot also be `linear`"),
        (icurisk.BoostedTrees(categorical=[3]), "no column 3"),
        (icurisk.MLP(categorical=[False, True, False]), "no column False"),
        (icurisk.Ensemble(emphasised=["Age"]), "Did you mean 'age'"),
        (icurisk.PenalisedLogistic(categorical="unit"), "Expected a list"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(estimator, message):
    with pytest.raises(UsageError, match=message):
        estimator.fit(POLARS, DIED)
