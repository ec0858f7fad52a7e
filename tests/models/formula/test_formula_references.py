"""Formulas against the stored answers of R's rms, mice and mgcv."""

import json

import numpy as np
import pytest
from reference.formula_rms import (
    ANSWERS,
    EVERY,
    FORMULAS,
    IMPUTATIONS,
    IMPUTED,
    SMOOTHS,
    bent,
    stays,
    with_gaps,
)

import icurisk
from icurisk.errors import UsageError
from icurisk.models.formula.estimator import FormulaModel
from icurisk.models.formula.syntax import parse_formula
from icurisk.models.recipes.formula import regression_details
from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec

R = json.loads(ANSWERS.read_text())


@pytest.fixture(scope="module", params=FORMULAS)
def case(request):
    rows, formula = FORMULAS[request.param]
    return (
        stays(rows),
        icurisk.train(stays(rows), formula=f"died ~ {formula}").model,
        R[request.param],
    )


def test_coefficients_and_risks_equal_lrm(case):
    table, model, theirs = case
    ours = model.coefficients()
    # rms orders the columns of an interaction in its own way.
    order, their_order = np.argsort(ours["coefficient"]), np.argsort(theirs["coefficients"])
    for column, key in (("coefficient", "coefficients"), ("standard_error", "errors")):
        expected = np.array(theirs[key])[their_order]
        np.testing.assert_allclose(ours[column].to_numpy()[order], expected, rtol=1e-6)
    np.testing.assert_allclose(model.predict(table)["risk"][::EVERY], theirs["risks"], rtol=1e-6)


def test_wald_tests_equal_anova(case):
    _, model, theirs = case
    expected, predictor = {}, None
    for label, numbers in zip(theirs["test_names"], theirs["tests"], strict=True):
        if label.startswith("TOTAL"):
            kinds = {
                "": "any effect",
                " NONLINEAR": "non-linearity",
                " INTERACTION": "interactions",
            }
            expected[None, kinds.get(label.removeprefix("TOTAL"))] = numbers
        elif not label.startswith(" "):
            predictor = label.partition("  (")[0].replace(" * ", " × ")
            expected[predictor, "any effect"] = numbers
        elif label.startswith((" Nonlinear", " All Interactions")):
            expected.setdefault(
                (predictor, "interactions" if "All" in label else "non-linearity"), numbers
            )
    compared = 0
    for test in regression_details(model.blend)["regression"]["tests"]:
        name = test["name"] and test["name"].translate({ord(")"): None}).replace(
            "rcs(", ""
        ).replace("log(", "")
        # With one such term, rms leaves out the total that would repeat it.
        if name is not None or (name, test["of"]) in expected:
            ours = [test["chi_square"], test["df"], test["p"]]
            np.testing.assert_allclose(ours, expected[name, test["of"]], rtol=1e-6, atol=1e-12)
            compared += 1
    assert compared >= len([key for key in expected if key[1]])


def test_odds_ratios_between_quartiles_equal_summary(case):
    _, model, theirs = case
    rows = regression_details(model.blend)["regression"]["contrasts"]
    for name in {"age", "lactate", "dose", "gcs"} & set(theirs["effect_names"]):
        ours = next(row["odds_ratio"] for row in rows if row["name"] == name)
        expected = theirs["effects"][theirs["effect_names"].index(name)]
        np.testing.assert_allclose(np.log(list(ours.values())), expected, rtol=1e-6)


def test_pooled_estimates_agree_with_mice():
    table, theirs, count = with_gaps(stays(800)), R["mice"], 100
    data = icurisk.train(table, formula=f"died ~ {IMPUTED}").model
    values = np.column_stack(
        [
            table[c.name].replace_strict(c.levels, range(len(c.levels)))
            if c.levels
            else table[c.name]
            for c in data.columns
        ]
    )
    model = FormulaModel(parse_formula(IMPUTED), data.columns, imputations=count)
    fit = model.fit(values, table["died"]).summary_["coefficients"]
    ours = [(fit["intercept"], fit["intercept_error"])]
    estimates, errors = np.array(ours + [(t["coefficient"], t["error"]) for t in fit["terms"]]).T
    monte_carlo = np.sqrt(np.array(theirs["between"]) * (1 / count + 1 / IMPUTATIONS))
    assert (np.abs(estimates - theirs["coefficients"]) < 3 * monte_carlo).all()
    np.testing.assert_allclose(errors, theirs["errors"], rtol=0.06)


@pytest.mark.parametrize("formula", SMOOTHS)
def test_a_smooth_for_each_level_equals_mgcv(formula):
    table = bent()
    model = icurisk.train(table, outcome="died", formula=formula).model
    learner, spec = model.blend.learners_["formula"], model.reading_spec(load_spec())
    values = model.dataset(read_cohort(table, spec), spec)[0].features.values
    ours = learner.decision_function(values)[::EVERY]
    np.testing.assert_allclose(ours, R[formula]["log_odds"], atol=5e-3)
    tests = {(test["name"], test["of"]): test["p"] for test in learner.summary_["tests"]}
    if "*" in formula:
        assert tests["sex", "interactions"] == pytest.approx(R[formula]["p"][1], rel=0.25)
    else:
        assert "interactions" not in {of for _, of in tests}
    with pytest.raises(UsageError, match="has no partial functions"):
        model.partial_functions()


def test_a_smooth_does_not_interact_with_a_number():
    with pytest.raises(UsageError, match=r"Write factor\(gcs\)"):
        icurisk.train(stays(200), outcome="died", formula="s(age) * gcs")


def test_an_imputed_gam_has_the_partial_functions_of_a_plain_one():
    def functions(table, **options):
        named = {"outcome": "died", "predictors": ["age", "lactate", "sex"], "model": "gam"}
        return icurisk.train(table, **named, **options).model.partial_functions()

    plain = functions(stays(800), settings={"shrink": False})
    gaps = stays(800).with_columns(with_gaps(stays(800))["lactate"])
    pooled = functions(gaps, incomplete="impute", settings={"imputations": 2, "shrink": False})
    assert pooled.schema == plain.schema
    ours, theirs = (each.filter(term="age") for each in (pooled, plain))
    for column in ("log_odds", "low", "high"):
        expected = np.interp(ours["value"], theirs["value"], theirs[column])
        assert np.abs(ours[column].to_numpy() - expected).mean() < 0.05
    assert pooled.filter(term="sex")["level"].to_list() == ["female", "male"]
