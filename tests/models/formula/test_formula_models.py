"""Formulas and missing data, as users meet them."""

import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from reference.formula_rms import stays, with_gaps
from scipy.special import expit

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.models.formula.reweighting import Reweighting
from icurisk.models.recipes.formula import choose_recipes, for_reading, regression_details
from icurisk.models.training import fit_blend, training_data
from icurisk.sources.reading import read_cohort
from icurisk.sources.simulation import simulate_cohort
from icurisk.spec import load_spec

TABLE = stays(600)
GAPS = with_gaps(TABLE)
IMPUTING = {"incomplete": "impute", "settings": {"imputations": 3}}


def trained(formula, table=TABLE, **options):
    return icurisk.train(table, formula=f"died ~ {formula}", **options).model


def risks(model, table):
    return icurisk.predict(model, table).table["risk"].to_numpy()


@pytest.mark.parametrize(
    ("formula", "name"), [("age + gcs", "logistic"), ("s(age) + s(gcs)", "gam")]
)
def test_it_equals_the_named_model_with_the_same_terms(formula, name):
    named = icurisk.train(
        GAPS, outcome="died", predictors="age,gcs,ward", model=name, settings={"shrink": False}
    ).model
    model = trained(f"{formula} + ward", GAPS)
    np.testing.assert_allclose(
        risks(model, GAPS), risks(named, GAPS), atol=2e-3 if name == "gam" else 1e-7
    )
    assert model.method.calibrated == (name == "gam")


def test_a_reference_changes_the_coefficients_and_no_risk():
    usual, chosen = trained("age * ward"), trained("age * factor(ward, ref='Surgical')")
    assert "medical against surgical" in chosen.coefficients()["contrast"].to_list()
    np.testing.assert_allclose(risks(chosen, TABLE), risks(usual, TABLE), rtol=1e-8)
    # Without its main effect, an interaction has a slope for every level, as in R.
    np.testing.assert_allclose(
        risks(trained("ward + age:ward"), TABLE), risks(usual, TABLE), rtol=1e-8
    )


def test_shrinkage_narrows_the_risks_and_gives_no_tests():
    formula = "rcs(age, 5) * ward + rcs(dose, 4)"
    shrunk = trained(formula, settings={"formula": {"shrink": True}})
    assert 0.5 < risks(shrunk, TABLE).std() / risks(trained(formula), TABLE).std() < 0.97
    assert shrunk.coefficients()["p"].is_null().all()


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("age + weight", {}, "weight"),
        ("age + died", {}, "cannot be a predictor"),
        ("age + later", {}, "leak through 'later'"),
        ("log(dose)", {}, r"holds 0.*log\(dose \+ 1\)"),
        ("rcs(ward, 3)", {}, "is a category"),
        ("rcs(age, c(1, 2, 3))", {}, "outside its values"),
        ("factor(ward, ref='medicine')", {}, "Did you mean 'medical'"),
        ("age", {"outcome": "later"}, "Keep one"),
        ("age", {"model": "gam"}, "either"),
        ("age", {"predictors": "gcs"}, "no effect with a formula"),
    ],
)
def test_a_formula_that_does_not_fit_the_data_is_refused(formula, options, cause):
    with pytest.raises(InputError, match=cause):
        trained(formula, TABLE.with_columns(later=pl.col("died")), **options)


def test_a_stay_outside_the_model_has_a_reason_and_no_risk():
    model = trained("log(lactate) + gcs", GAPS, incomplete="drop")
    assert model.training["stays"] == GAPS.drop_nulls(["lactate", "gcs"]).height
    new = pl.DataFrame({"lactate": [2, 0, None], "gcs": [9, 9, 9]})
    found = icurisk.predict(model, new).table
    assert found["risk"].is_null().to_list() == [False, True, True]
    assert "logarithm" in found["note"][1]
    assert "complete cases" in found["note"][2]


def test_a_reweighted_fit_equals_a_fit_to_the_repeated_rows():
    spec = load_spec(formula="died ~ rcs(age, c(40, 60, 80)) * sex + log(lactate) + ward")
    (recipe,) = choose_recipes(["formula"], spec)
    spec = for_reading([recipe], spec)
    data = training_data(read_cohort(TABLE, spec), recipe, spec)
    values, counts = data.features.values, np.random.default_rng(0).poisson(size=TABLE.height)
    reweighting = Reweighting.of(fit_blend(recipe, data, spec), values, data.died)
    refitted = fit_blend(recipe, data, spec, np.repeat(np.arange(TABLE.height), counts))
    np.testing.assert_allclose(reweighting.risks(counts), expit(refitted.logit(values)), rtol=1e-6)
    # These samples lack a level, or its deaths. They need the full solver.
    surgical = (TABLE["ward"] == "surgical").to_numpy()
    assert reweighting.risks(counts * ~surgical) is None
    assert reweighting.risks(counts * ~(surgical & (data.died == 1))) is None


def test_a_few_missing_values_teach_no_effect():
    dead = np.flatnonzero(TABLE["died"])[:9]
    model = trained("age + gcs", TABLE.with_columns(TABLE["gcs"].clone().scatter(dead, None)))
    new = pl.DataFrame({"age": [60, 60], "gcs": [None, TABLE["gcs"].median()]})
    assert np.ptp(risks(model, new)) < 0.03


def test_on_event_data_the_variables_are_features():
    cohort = simulate_cohort(300, seed=1).cohort
    model = icurisk.train(cohort, formula="rcs(age, 3) + GCS").model
    assert [column.name for column in model.columns] == ["Age", "GCS"]
    assert np.isfinite(risks(model, cohort)).all()
    with pytest.raises(UsageError, match="Did you mean 'GCS'"):
        icurisk.train(cohort, formula="age + GCSS")


def test_compare_takes_formulas_beside_models_and_its_spec_repeats_it(tmp_path):
    options = {"outcome": "died", "predictors": "dose", "folds": 2, "repeats": 1}
    result = icurisk.compare(TABLE, models="logistic, rcs(age, 3) + sex", formula="gcs", **options)
    used = {name: found["subject"]["variables"] for name, found in result["models"].items()}
    assert used == {"formula": ["gcs"], "logistic": ["dose"], "rcs(age, 3) + sex": ["age", "sex"]}
    spec = tmp_path / "study.toml"
    spec.write_text('formula = "died ~ gcs"\npredictors = ["dose", "sex"]\ncategorical = ["sex"]')
    assert icurisk.train(TABLE, spec=spec).model.reading["predictors"] == ("gcs",)


def test_an_imputed_risk_needs_no_outcome_and_no_other_stay(tmp_path):
    model = trained(
        "rcs(age, 3) * sex + s(lactate) + gcs + ward", GAPS, out=tmp_path / "m", **IMPUTING
    )
    whole, rows = risks(model, GAPS), np.flatnonzero(GAPS["gcs"].is_null())[:4]
    for row in rows.tolist():
        np.testing.assert_allclose(
            risks(tmp_path / "m", GAPS.drop("died")[[row]]), whole[row], rtol=1e-9
        )
    # The other inputs inform the missing one: the risk is nearer the truth than the mean gives.
    truth, without_gcs = risks(model, TABLE), TABLE.with_columns(gcs=pl.lit(None, pl.Float64))
    at_mean = risks(model, TABLE.with_columns(gcs=pl.col("gcs").mean()))
    filled = [risks(model, pl.concat([without_gcs[i : i + 100], TABLE]))[:100] for i in (0, 100)]
    assert np.std(np.concatenate(filled) - truth[:200]) < np.std((at_mean - truth)[:200])
    assert (
        regression_details(icurisk.load_model(tmp_path / "m").blend)["regression"]["imputations"]
        == 3
    )
    with zipfile.ZipFile(tmp_path / "m") as archive:
        shapes = [np.load(archive.open(n)).shape for n in archive.namelist() if n.endswith("npy")]
    assert not any(len(GAPS) in shape for shape in shapes)


def test_the_fill_in_rule_holds_nothing_of_a_stay_with_a_rare_level():
    table = GAPS.with_columns(GAPS["ward"].clone().scatter([0], "burns"))
    total = trained("age + gcs + ward", table, **IMPUTING).blend.learners_["formula"].sum_
    assert total["quantities"][-1]["values"][-1] == 1
    assert not any(total["fill_slopes"][-1])
    assert not any(row[-1] for row in total["fill_slopes"])


@pytest.mark.parametrize("name", ["rcs(age, 3) + gcs + ward", "logistic", "gam"])
def test_imputation_is_blind_to_held_out_stays_and_to_jobs(name):
    spec = load_spec(outcome="died", predictors="age,gcs,ward", **IMPUTING)
    (recipe,) = choose_recipes([name], spec)
    data = training_data(read_cohort(GAPS, for_reading([recipe], spec)), recipe, spec)
    rows, values = np.arange(400), data.features.values.copy()
    values[400:] = 0
    flipped = data.cohort.stays.with_columns(died=pl.col("died") ^ (pl.int_range(pl.len()) >= 400))
    changed = replace(
        data,
        cohort=replace(data.cohort, stays=flipped),
        features=replace(data.features, values=values),
    )
    one = fit_blend(recipe, data, spec.updated(jobs=1), rows)
    other = fit_blend(recipe, changed, spec.updated(jobs=2), rows)
    np.testing.assert_array_equal(
        one.logit(data.features.values), other.logit(data.features.values)
    )
    assert regression_details(one)["regression"]["imputations"] == 3


@pytest.mark.parametrize("name", ["boosting", "gam-cutoffs"])
def test_imputation_is_refused_where_fits_cannot_be_pooled(name):
    with pytest.raises(UsageError, match="gam"):
        icurisk.train(GAPS, outcome="died", predictors="age", model=name, incomplete="impute")
