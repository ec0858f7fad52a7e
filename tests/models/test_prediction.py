import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, logit

import icurisk
from icurisk.sources.simulation import simulate_registry

STAYS = simulate_registry(500)[0]


def trained(name, predictors):
    return icurisk.train(STAYS, model=name, outcome="died", predictors=predictors).model


@pytest.fixture(scope="module")
def logistic():
    return trained("logistic", "Age,sex")


def test_a_model_gives_the_table_of_the_command(logistic):
    expected = icurisk.predict(logistic, STAYS, threshold=0.5).table
    assert logistic.predict(STAYS, threshold=0.5).equals(expected)


def test_pandas_gets_pandas_with_its_own_index(logistic):
    frame = pd.DataFrame(STAYS.select("Age", "sex").to_dict(as_series=False))
    frame.index = [f"bed {row}" for row in range(len(frame))]
    frame.loc["bed 9"] = None
    expected = logistic.predict(STAYS)["risk"].to_numpy()
    found = logistic.predict(frame.iloc[::-1])
    assert found.index.equals(frame.index[::-1])
    assert found["risk"][frame.index[10:]].to_numpy() == pytest.approx(expected[10:])
    assert found["risk"][frame.index[:9]].to_numpy() == pytest.approx(expected[:9])


def test_notes_reach_the_caller_as_warnings(logistic):
    with pytest.warns(UserWarning, match="Age"):
        logistic.predict(STAYS.with_columns(pl.col("Age") / 3), spec={"confirm": "Age"})


def test_the_coefficients_give_the_risks(logistic):
    table = logistic.coefficients()
    intercept, per_year, sex = table["coefficient"]
    level = table["contrast"][2].split()[0]
    by_hand = expit(intercept + per_year * STAYS["Age"] + sex * (STAYS["sex"] == level).cast(float))
    assert logistic.predict(STAYS)["risk"].to_numpy() == pytest.approx(np.asarray(by_hand))
    assert table["odds_ratio"][1] == pytest.approx(np.exp(per_year))


def test_the_partial_functions_follow_the_log_odds():
    model = trained("gam", "GCS,admission_type")
    curves = model.partial_functions()
    assert set(curves["level"].drop_nulls()) == set(STAYS["admission_type"])
    coma = curves.filter(term="GCS").drop_nulls("value")
    stays = coma.select(GCS="value", admission_type=pl.lit(STAYS["admission_type"][0]))
    log_odds = logit(icurisk.predict(model, stays).table["risk"].to_numpy())
    assert np.corrcoef(log_odds, coma["log_odds"])[0, 1] == pytest.approx(1)
    with pytest.raises(icurisk.UsageError, match="no table of coefficients"):
        model.coefficients()


def test_a_saps2_equation_has_coefficients():
    table = icurisk.train(STAYS, model="saps2", outcome="died").model.coefficients()
    assert table["coefficient"].to_list() == [-7.7631, 0.0737, 0.9971]


def test_a_recalibrated_model_does_not_show_terms_that_no_longer_hold(logistic):
    local = icurisk.recalibrate(logistic, simulate_registry(500, 1)[0]).model
    with pytest.raises(icurisk.UsageError, match="recalibrated"):
        local.coefficients()
