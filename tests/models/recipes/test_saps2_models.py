"""`saps2` and `saps2-custom` as models."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import icurisk
from icurisk.errors import InputError
from icurisk.models.recipes.score import ScoreEquation
from icurisk.sources.simulation import simulate_cohort, simulate_registry
from icurisk.sources.source import EXPORT


@pytest.fixture(scope="module")
def registry():
    return simulate_registry(600)[0]


def trained(data, model, **options):
    return icurisk.train(data, model=model, outcome="died", jobs=1, **options).model


def risks(model, data):
    return icurisk.predict(model, data).table["risk"].to_numpy()


def test_the_published_model_gives_the_published_risks(registry):
    published = icurisk.score("saps2", registry).table["risk"]
    np.testing.assert_allclose(risks(trained(registry, "saps2"), registry), published, rtol=1e-12)


def test_a_partial_score_is_refused_in_training_and_at_prediction(registry):
    partial = registry.drop("admission_type")
    with pytest.raises(InputError, match=r"partial \(no admission_type\).*saps2-custom"):
        trained(partial, "saps2")
    for name in ("saps2", "saps2-custom"):
        with pytest.raises(InputError, match=r"lacks admission_type.*too low"):
            icurisk.predict(trained(registry, name), partial)


def test_a_model_of_a_partial_score_goes_on_counting_only_its_items(registry):
    partial = registry.drop("admission_type")
    model = trained(partial, "saps2-custom")
    np.testing.assert_array_equal(risks(model, registry), risks(model, partial))
    assert "partial" in icurisk.predict(model, registry).notices[0]


def test_the_refit_is_the_same_from_items_points_or_a_score(registry):
    scores = icurisk.score("saps2", registry).table.with_columns(registry["died"])
    score = scores["score"].to_numpy()
    design = np.column_stack([np.ones(len(score)), score, np.log1p(score)])
    expected = sm.Logit(registry["died"].to_numpy(), design).fit(disp=False).predict()
    sources = [(registry, {}), (scores, {}), (scores.select("score", "died"), {"score": "score"})]
    for data, options in sources:
        found = risks(trained(data, "saps2-custom", **options), data)
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_stay_without_a_score_has_no_risk(registry):
    scores = icurisk.score("saps2", registry).table.select("score", registry["died"])
    model = trained(scores, "saps2-custom", score="score")
    table = icurisk.predict(model, pl.DataFrame({"score": [40, None]})).table
    assert table.select("risk", "note").row(1) == (None, "the score is empty")


def test_the_refit_does_not_turn_down_beyond_its_data():
    rng = np.random.default_rng(0)
    score = rng.integers(5, 60, 4000).astype(float)
    died = rng.random(4000) < 1 / (1 + np.exp(14 + 0.07 * score - 4.5 * np.log1p(score)))
    fitted = ScoreEquation(refit=True).fit(score[:, None], died)
    assert fitted.coefficients_[1] < 0
    assert (np.diff(fitted.logit(np.arange(60.0, 164))) >= 0).all()


def test_one_stay_of_an_export_gets_the_risk_it_has_among_others():
    cohort = simulate_cohort(150, layout="mimic-iii")[0]
    cohort = replace(cohort, source=EXPORT)
    model = icurisk.train(cohort, model="saps2-custom", jobs=1).model
    together = risks(model, cohort)
    lacking = icurisk.score("saps2", cohort).table["missing_items"].str.contains("bilirubin")
    for row in lacking.arg_true()[:3]:
        np.testing.assert_allclose(risks(model, cohort.take(np.array([row]))), together[row])


def test_the_items_of_a_table_as_predictors(registry):
    model = trained(registry, "gam", set="saps2")
    assert len(model.columns) == 16
    assert risks(model, registry[3])[0] == pytest.approx(risks(model, registry)[3])
    with pytest.raises(InputError, match="lacks GCS"):
        icurisk.predict(model, registry.drop("GCS"))


def test_giviti_matches_r(real_data, tmp_path):
    path = real_data / "tables" / "giviti-saps2.csv"
    metrics = icurisk.evaluate(path, risk="probSaps", outcome="outcome")["metrics"]
    assert metrics["auroc"] == pytest.approx(
        {"estimate": 0.816570, "low": 0.787942, "high": 0.845198}, abs=1e-6
    )
    expected = {
        "brier": 0.148807,
        "calibration_slope": 0.711925,
        "calibration_intercept": -0.325514,
        "observed_expected": 0.860852,
    }
    assert {name: metrics[name]["estimate"] for name in expected} == pytest.approx(
        expected, abs=1e-6
    )

    options = {"outcome": "outcome", "score": "sapsScore", "repeats": 1, "jobs": 1}
    result = icurisk.train(path, model="saps2-custom", report=tmp_path, **options)
    coefficients = result.model.blend.learners_["equation"].coefficients_
    np.testing.assert_allclose(coefficients, [-15.75944, -0.0212146, 4.174738], rtol=3e-6)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "−15.7594 − 0.0212146 × score + 4.17474 × ln(score + 1)" in page
