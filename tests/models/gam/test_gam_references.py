"""The GAM against mgcv's stored answers, and the GLM against statsmodels."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from reference.gam_mgcv import ANSWERS, CASES, EVERY, inputs
from scipy.interpolate import CubicSpline

from icurisk.feature_sets.columns import Column
from icurisk.models.gam import GAM, GLM
from icurisk.models.gam.details import odds_ratios
from icurisk.models.gam.estimator import MISSING_SD

MGCV = json.loads(ANSWERS.read_text())


def fitted(case):
    values, died = inputs(case)
    kinds = {"linear": [5], "categorical": [6]} if values.shape[1] > 5 else {}
    return GAM(**CASES[case][2], **kinds).fit(values, died), values[::EVERY]


@pytest.mark.parametrize("case", CASES)
def test_risks_freedom_and_bands_are_mgcvs(case):
    model, values = fitted(case)
    theirs = MGCV[case]
    assert np.abs(model.predict_proba(values)[:, 1] - theirs["risks"]).mean() < 0.0005
    assert model.edf_ == pytest.approx(theirs["edf"], rel=0.01)
    assert [t["edf"] for t in model.term_tests()[:5]] == pytest.approx(
        theirs["smooth_edf"], abs=0.05
    )
    function, error = model.partial_function(1, values[:, 1])
    assert function == pytest.approx(theirs["function1"], abs=0.005)
    assert error == pytest.approx(theirs["error1"], rel=0.01)


@pytest.mark.parametrize("case", ["small", "large", "coarse"])
def test_term_tests_are_mgcvs(case):
    expected = MGCV[case]["smooth_p"] + MGCV[case]["parametric_p"]
    found = [test["p"] for test in fitted(case)[0].term_tests()]
    assert found == pytest.approx(expected, rel=0.02, abs=2e-5)


def test_a_function_is_the_natural_cubic_spline_through_its_knots():
    model, values = fitted("small")
    effect = model.effects_[3]
    spline = CubicSpline(effect.term.nodes, effect.at_nodes, bc_type="natural")
    assert effect.log_odds(values[:, 3]) == pytest.approx(spline(values[:, 3]), abs=1e-10)


def test_glm_coefficients_errors_and_odds_ratios_are_statsmodels():
    values, died = inputs("small")
    values[:, :3] = values[:, :3] * [0.05, 15, 1000] + [7.4, 60, 2000]
    model = GLM(categorical=[6]).fit(values, died)
    design = np.column_stack([np.ones(len(died)), values[:, :6], values[:, [6]] == [1, 2]])
    theirs = sm.Logit(died, design).fit(disp=False, tol=1e-12)
    assert [model.intercept_, *model.coef_] == pytest.approx(theirs.params, rel=1e-7)
    errors = [model.intercept_error_, *model.standard_errors_]
    assert errors == pytest.approx(theirs.bse, rel=1e-7)
    assert model.predict_proba(values)[:, 1] == pytest.approx(theirs.predict(), abs=1e-9)

    columns = [*(Column(n, n) for n in "abcdef"), Column("unit", "unit", ("x", "y", "z"))]
    terms = odds_ratios(model, columns)["terms"]
    assert [term["contrast"] for term in terms[-3:]] == ["per unit", "y against x", "z against x"]
    limits = [[term["odds_ratio"][end] for end in ("low", "high")] for term in terms]
    assert np.array(limits) == pytest.approx(np.exp(theirs.conf_int()[1:]), rel=1e-6)
    assert [term["p"] for term in terms] == pytest.approx(theirs.pvalues[1:], rel=1e-5)


def test_a_missing_value_is_the_mean_plus_a_flag_under_a_prior():
    values, died = inputs("small")
    values = values[:, :2].copy()
    missing = np.arange(len(died)) % 7 == died
    values[missing, 0] = np.nan
    filled = np.where(missing, np.nanmean(values[:, 0]), values[:, 0])
    design = np.column_stack([np.ones(len(died)), filled, values[:, 1], missing])
    model = GLM().fit(values, died)
    logits = model.decision_function(values)
    coefficients = np.linalg.lstsq(design, logits)[0]
    assert design @ coefficients == pytest.approx(logits, abs=1e-9)
    assert model.partial_function(0, [np.nan])[0] == pytest.approx(coefficients[3])
    pull = [0, 0, 0, coefficients[3] / MISSING_SD**2]
    assert sm.Logit(died, design).score(coefficients) == pytest.approx(pull, abs=1e-6)
