"""Any severity score as a published model, a refit, an incumbent and the basis of an audit."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

import icurisk
from icurisk.clinical.dictionary import dictionary
from icurisk.errors import InputError, UsageError
from icurisk.models.explanation.variables import Variables
from icurisk.models.storage.model_file import load_model
from icurisk.scores.points_table import points_table
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec

STAYS = 400


def drawn(name):
    """Random points for each item of a score, its other terms, and deaths that follow the total."""
    rng, table = np.random.default_rng(0), points_table(name)
    columns = {}
    for item in table.items:
        possible = np.array(table.possible_points(item))
        usual = possible[np.argmin(np.abs(possible))]
        columns[f"{item}_points"] = np.where(
            rng.random(STAYS) < 0.3, rng.choice(possible, STAYS), usual
        )
    total = np.sum(list(columns.values()), axis=0)
    columns["died"] = 1 * (rng.random(STAYS) < expit((total - total.mean()) / total.std() - 1))
    for category in ("AdmissionType", "AdmissionSource", "ApacheDiagnosis"):
        columns[category] = rng.choice(
            list(dictionary()[category].levels)[4:12] or ["medical"], STAYS
        )
    columns |= {"age": rng.integers(18, 90, STAYS), "hours before ICU": rng.integers(0, 99, STAYS)}
    return pl.DataFrame(columns | {"ventilated": 0, "site": rng.choice(list("ABC"), STAYS)})


def trained(data, model, **options):
    return icurisk.train(data, model=model, outcome="died", jobs=1, **options).model


@pytest.mark.parametrize(
    ("model", "name", "column"),
    [
        ("saps3", "saps3", "risk"),
        ("saps3-southern-europe", "saps3", "risk_southern_europe"),
        ("apache4", "apache4", "risk"),
        ("mpm2", "mpm2", "risk"),
        ("mpm2-24h", "mpm2-24h", "risk"),
    ],
)
def test_a_published_model_gives_the_scores_risks_and_audits(model, name, column, tmp_path):
    data = drawn(name)
    published = icurisk.score(name, data).table[column]
    trained(data, model, out=tmp_path / "model.icurisk")
    fitted = load_model(tmp_path / "model.icurisk")
    assert not fitted.learnt
    assert published.count() == STAYS
    np.testing.assert_allclose(icurisk.predict(fitted, data).table["risk"], published, rtol=1e-9)
    audited = icurisk.audit(data, model=fitted, site="site").table
    assert audited["expected"].sum() == pytest.approx(published.sum())


@pytest.mark.parametrize("name", ["saps3", "apache3", "mpm2"])
def test_the_refit_is_the_same_from_items_or_totals(name):
    data = drawn(name)
    total = icurisk.score(name, data).table["score"].to_numpy()
    terms = [total] if name == "mpm2" else [total, np.log1p(total)]
    expected = sm.Logit(data["died"].to_numpy(), sm.add_constant(np.transpose(terms))).fit(disp=0)
    for source, options in ((data, {}), (data.select("died", total=total), {"score": "total"})):
        risks = icurisk.predict(trained(source, f"{name}-custom", **options), source).table["risk"]
        np.testing.assert_allclose(risks, expected.predict(), atol=1e-6)


def test_apache4s_refit_keeps_its_other_terms_and_totals_cannot_stand_for_them():
    data = drawn("apache4")
    table = icurisk.score("apache4", data).table
    total = table["score"].to_numpy()
    design = sm.add_constant(np.c_[total, np.log1p(total), logit(table["risk"].to_numpy())])
    expected = sm.Logit(data["died"].to_numpy(), design).fit(disp=0).predict()
    model = trained(data, "apache4-custom")
    np.testing.assert_allclose(icurisk.predict(model, data).table["risk"], expected, atol=1e-6)
    totals = data.select("died", total=total)
    with pytest.raises(UsageError, match="more than the total"):
        icurisk.evaluate(totals, model=model, score="total")
    with pytest.raises(InputError, match=r"needs .*a diagnosis.*apache4-custom"):
        trained(totals, "apache4", score="total")


@pytest.mark.parametrize("name", ["saps3", "mpm2", "apache4"])
def test_an_explanation_adds_up_to_the_stays_risk(name):
    data = drawn(name)
    model = trained(data, name)
    rows = model.dataset(read_cohort(data, Spec()), Spec())[0].features.values
    np.testing.assert_allclose(Variables.of(model).logit(rows), model.logit(rows), atol=1e-8)
    risk = icurisk.predict(model, data).table["risk"][0]
    assert icurisk.explain(model, data, stay="1")["risk"] == pytest.approx(risk)


def test_a_score_as_the_incumbent_from_items_totals_or_a_column_of_its_name():
    data = drawn("saps3")
    scores = icurisk.score("saps3", data).table
    data = data.with_columns(old=scores["risk"] ** 0.5)
    sources = [
        (data, {}),
        (data.select("died", "old", total=scores["score"]), {"score": "total"}),
        (data.select("died", "old", saps3=scores["score"]), {}),
    ]
    for source, options in sources:
        result = icurisk.evaluate(source, risk="old", outcome="died", incumbent="saps3", **options)
        ratio = result["incumbent"]["published"]["metrics"]["observed_expected"]["estimate"]
        assert result["incumbent"]["name"] == "SAPS 3"
        assert ratio == pytest.approx(data["died"].sum() / scores["risk"].sum())


@pytest.mark.parametrize(
    ("model", "column", "values", "message"),
    [
        ("saps2", "Saps3Points", [40, 60], "named as SAPS 3, but would be read as SAPS II"),
        ("saps3", "total", [40, 999], "999 cannot be a SAPS 3 score"),
        ("saps3", "total", [12.5, 40.1], "holds risks"),
        ("mpm2", "total", [0.1, 0.4], "holds risks"),
        ("apache3", "total", [40, 60], "no published mortality equation. Use apache3-custom"),
        ("saps3-europe", "total", [40, 60], "saps3-northern-europe"),
    ],
)
def test_a_column_or_model_that_is_not_the_score_stops(model, column, values, message):
    data = pl.DataFrame({column: values * 50, "died": [0, 1, 1, 0] * 25})
    with pytest.raises((InputError, UsageError), match=message):
        trained(data, model, score=column)
