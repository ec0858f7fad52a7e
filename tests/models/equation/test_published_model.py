"""The printed equation, the calculator and the nomogram give the model's own risks."""

from functools import cache

import numpy as np
import polars as pl
import printed_equation
import pytest
from reference.formula_rms import stays, with_gaps
from scipy.special import expit

import icurisk
from icurisk.feature_sets.columns import labels_of
from icurisk.models.equation.publication import full_model
from icurisk.report.model.equation_text import equation_text
from icurisk.report.model.full_model import calculator_html
from icurisk.sources.reading import read_cohort
from icurisk.sources.simulation import simulate_cohort
from icurisk.spec import load_spec

MARKUP = '</script><b id=injected>"bold"</b>'
NAMED = {"predictors": ["age", "lactate", "gcs", "dose", "sex", "ward"]}
TERMS = "rcs(age, 4) * sex + log(lactate) * ward + log(dose + 1)"
CASES = {
    "formula": {"formula": f"{TERMS} + rcs(gcs, 3)"},
    "smooth": {"formula": "s(age) * sex + ward + s(log(lactate), k=5):ward + factor(gcs)"},
    "imputed": {
        "formula": f"{TERMS} + s(gcs) * sex",
        "incomplete": "impute",
        "settings": {"imputations": 2},
    },
    "logistic": {"model": "logistic", **NAMED},
    "gam": {"model": "gam", **NAMED},
    "gam-cutoffs": {"model": "gam-cutoffs", **NAMED},
    "gann": {"model": "gann", "settings": {"steps": 60}, **NAMED},
    "saps2-custom": {"model": "saps2-custom", "score": "SAPS II"},
    "recalibrated": {"model": "gam", **NAMED},
}
every_case = pytest.mark.parametrize("name", CASES)


def table(rows, seed):
    score = (pl.col("age") - 3 * pl.col("gcs") + 10).round().clip(0, 150)
    whole = stays(rows, seed).with_columns(
        score.alias("SAPS II"), pl.col("ward").replace("surgical", MARKUP)
    )
    return with_gaps(whole, seed)


NEW = table(40, 3)
NEW = NEW.with_columns(NEW["age"].clone().scatter([0, 1, 2, 3], [None, 18, 110, 60]))


@cache
def published(name):
    data = table(900, 1)
    model = icurisk.train(data, outcome="died", **CASES[name]).model
    if name == "recalibrated":
        result = icurisk.recalibrate(model, table(900, 2))
        return result.model, result["full_model"]
    spec = model.reading_spec(load_spec())
    return model, full_model(model, model.dataset(read_cohort(data, spec), spec)[0])


def expected(name):
    risks = icurisk.predict(published(name)[0], NEW).table["risk"]
    assert not risks.has_nulls()
    return risks.to_numpy()


def patients(name):
    as_text = pl.col("gcs").cast(pl.Int64).cast(pl.String)
    return (NEW.with_columns(as_text) if name == "smooth" else NEW).to_dicts()


@every_case
def test_the_printed_equation_gives_the_risks_of_predict(name):
    text = equation_text(published(name)[1]["equation"])
    worked = [printed_equation.risk(text, patient) for patient in patients(name)]
    np.testing.assert_allclose(worked, expected(name), rtol=1e-7)


def test_a_wide_regression_has_its_equation_and_calculator_too(page, tmp_path):
    # Lengths of stay give soft labels, and so a calibration with a bend.
    cohort, spec = simulate_cohort(200, seed=1)[0], load_spec()
    model = icurisk.train(cohort, model="logistic").model
    data = model.dataset(cohort, spec)[0]
    found, values = full_model(model, data), data.features.values[:4]
    assert "bend" in found["equation"]["calibration"][-1]
    labelled = pl.DataFrame(map(labels_of, model.columns, values.T, strict=True)).to_dicts()
    text = equation_text(found["equation"])
    worked = [printed_equation.risk(text, patient) for patient in labelled]
    np.testing.assert_allclose(worked, model.risk(values), atol=1e-6)
    (tmp_path / "page.html").write_text(calculator_html(found["equation"]), encoding="utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    np.testing.assert_allclose(page.evaluate(TYPE_EACH, labelled), worked, rtol=1e-9)


def lowest_of_band(label):
    return -np.inf if label[0] == "<" else float(label.removeprefix("≥ ").partition(" ")[0])


@pytest.mark.parametrize("name", ["formula", "gam", "gam-cutoffs", "gann", "recalibrated"])
def test_the_points_of_a_nomogram_add_up_to_the_risk(name):
    model, found = published(name)
    nomogram, total = found["nomogram"], 0
    patient = {"age": 70, "lactate": 2, "gcs": None, "dose": 1, "sex": "male", "ward": "medical"}
    for scale in nomogram["scales"]:
        value = patient[scale["name"].partition(" (")[0]]
        points = {mark["label"]: mark["points"] for run in scale["runs"] for mark in run}
        bands = (
            [label for label in points if value and lowest_of_band(label) <= value]
            if scale["named"] and not isinstance(value, str)
            else []
        )
        if scale["given"] in ("", "sex male", "ward medical"):
            total += (
                scale["if_missing"] if value is None else points[bands[-1] if bands else str(value)]
            )
    read = expit(nomogram["log_odds_at_zero"] + nomogram["log_odds_per_point"] * total)
    assert read == pytest.approx(
        icurisk.predict(model, pl.DataFrame([patient])).table["risk"][0], abs=2e-3
    )


@pytest.fixture(scope="module")
def page(browser):
    context = browser.new_context(offline=True, viewport={"width": 375, "height": 700})
    yield context.new_page()
    context.close()


def opened(page, name, folder):
    path = folder / "calculator.html"
    path.write_text(calculator_html(published(name)[1]["equation"]), encoding="utf-8")
    page.goto(path.as_uri())
    return page


TYPE_EACH = """patients => patients.map(patient => {
  for (const field of document.querySelectorAll("input, select")) {
    const value = patient[field.name];
    const options = [...field.options ?? []].map(option => option.text);
    if (options.length) field.selectedIndex = Math.max(0, options.indexOf(value));
    else field.value = value ?? "";
  }
  document.querySelector("input, select").dispatchEvent(new Event("input", { bubbles: true }));
  return parseFloat(document.getElementById("risk").dataset.risk);
})"""


@every_case
def test_the_calculator_gives_the_risks_of_predict(page, name, tmp_path):
    found = opened(page, name, tmp_path).evaluate(TYPE_EACH, patients(name))
    np.testing.assert_allclose(found, expected(name), rtol=1e-9)
    assert page.locator("#injected").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_calculator_answers_bad_input_with_a_message(page, tmp_path):
    opened(page, "formula", tmp_path).click("#typical")
    typical = page.inner_text("#risk")
    assert typical == page.inner_text("#typical-risk")
    for name, text, message, has_risk in [
        ("age", "sixty", "not a number", False),
        ("age", "0x40", "not a number", False),
        ("age", "600", "must be from", False),
        ("age", "105", "outside the training range", True),
        ("lactate", "1,200", "comma could mean either", False),
        ("lactate", "0", "logarithm", False),
        ("lactate", "2,5", "", True),
    ]:
        page.fill(f"[name={name}]", text)
        shown = page.inner_text(f"[name={name}] ~ .message")
        assert message in shown if message else not shown
        assert ("%" in page.inner_text("#risk")) == has_risk == page.is_visible("#drivers")
    assert page.inner_text("#drivers td").startswith("age with sex")


def test_a_report_holds_the_three_forms_and_the_next_report_replaces_them(tmp_path):
    options = {
        "outcome": "died",
        "report": tmp_path,
        "split": "bootstrap",
        "folds": 2,
        "repeats": 5,
    }
    result = icurisk.train(table(400, 1), formula="rcs(age, 3) * sex", **options)
    assert result["sample_size"]["parameters"] == 2 + 1 + 2
    assert "Bootstrap samples kept the knots" in (tmp_path / "report.html").read_text("utf-8")
    for name in (
        "calculator.html",
        "equation.txt",
        "figures/nomogram.svg",
        "tables/wald-tests.csv",
    ):
        assert (tmp_path / name).is_file()
    icurisk.evaluate(table(400, 2), model=result.model, out=tmp_path)
    assert not (tmp_path / "calculator.html").exists()
