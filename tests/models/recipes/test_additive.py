import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import icurisk
from icurisk.models.gam.details import described, odds_ratios
from icurisk.models.recipes import get_recipe
from icurisk.report.html import render
from icurisk.report.model import odds_ratios as odds_page
from icurisk.report.model import partial_functions, points_table
from icurisk.report.page import Page
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec

OPTIONS = {"outcome": "died", "predictors": "pulse,lactate,unit,flat"}
PAGES = {"partial_functions": partial_functions, "points_table": points_table}


@pytest.fixture(scope="module")
def table():
    """Nobody dies in the four stays of the unit `<burns>`."""
    rng = np.random.default_rng(0)
    pulse, lactate = rng.normal(90, 25, 3000), rng.lognormal(0.5, 0.6, 3000)
    unit = rng.choice(["medical", "surgical"], 3000).astype(object)
    logit = ((pulse - 85) / 35) ** 2 + 0.4 * lactate - 0.6 * (unit == "surgical") - 2.5
    died = rng.random(3000) < expit(logit)
    unit[np.flatnonzero(~died)[:4]] = "<burns>"
    lactate[::9] = np.nan
    columns = {"pulse": pulse, "lactate": lactate, "unit": unit.tolist(), "flat": 1.0, "died": died}
    return pl.DataFrame(columns, nan_to_null=True)


def html_of(*sections):
    return render(Page("", "", [], sections))[0]


@pytest.mark.parametrize("name", ["gam", "gam-cutoffs", "gann"])
def test_a_saved_model_describes_itself_and_scores_a_new_category(name, table, tmp_path):
    trained = icurisk.train(table, model=name, out=tmp_path / "model", **OPTIONS).model
    model = icurisk.load_model(tmp_path / "model")
    details, before = (get_recipe(name).details(m.blend, m.columns) for m in (model, trained))
    assert json.loads(json.dumps(details, allow_nan=False)) == before

    pulse, lactate, *_ = details["partial_functions"]["terms"]
    assert 70 < pulse["values"][np.argmin(pulse["function"]["estimate"])] < 100
    assert (sum(pulse["rug"]), lactate["missing"]) == (2970, 334)
    sections = [PAGES[key].section(found) for key, found in details.items()]
    page, files = render(Page("", "", [], sections))
    assert ("or not known" in page) == (name == "gam-cutoffs")
    assert "lactate" in files["figures/partial-functions.svg"]
    assert "&lt;burns&gt; (4)" in files["figures/category-effects.svg"]
    assert "the values of flat." in page

    new = pl.concat([table.head(3).with_columns(unit=pl.lit("neuro")), table])
    scored = icurisk.predict(model, new).table.head(3)
    assert scored["risk"].is_between(0.01, 0.99).all()
    assert scored["note"].str.contains("'neuro' was not in training").all()


def test_a_model_holds_nothing_that_grows_with_its_stays(table):
    sizes = []
    for rows in (1000, 3000):
        model = icurisk.train(table.head(rows), model="gam", **OPTIONS).model
        effect = model.blend.learners_["gam"].effects_[0]
        sizes.append(
            [np.size(part) for part in (*vars(effect).values(), *vars(effect.term).values())]
        )
    assert sizes[0] == sizes[1]


@pytest.mark.filterwarnings("error")
def test_without_shrinking_the_report_names_a_separating_predictor(table):
    settings = {"shrink": False, "linear": ["lactate"]}
    model = icurisk.train(table, model="gam", settings=settings, **OPTIONS).model
    details = get_recipe("gam").details(model.blend, model.columns)["partial_functions"]
    assert [term["kind"] for term in details["terms"]] == [
        "smooth",
        "linear",
        "category",
        "constant",
    ]
    assert "At some values of unit" in html_of(partial_functions.section(details))

    data, _ = model.dataset(*_read(table, model))
    glm = icurisk.GLM(**described(model.columns)).fit(data.features.values, table["died"])
    ratios = odds_ratios(glm, model.columns)
    json.dumps(ratios, allow_nan=False)
    page = html_of(odds_page.section(ratios))
    for text in ("At some values of unit", "missing against average", "does not vary"):
        assert text in page


def _read(table, model):
    spec = model.reading_spec(Spec())
    return read_cohort(table, spec), spec


def test_the_bedside_equation_is_calibrated_as_the_model_is(table):
    small = table.head(400)
    model = icurisk.train(small, model="gam-cutoffs", **OPTIONS).model
    model.blend.weights_, model.blend.intercept_ = np.array([0.6]), -0.8
    values = model.dataset(*_read(small, model))[0].features.values
    scores = model.blend.learners_["cutoffs"].points(values).sum(axis=1)
    risks = get_recipe("gam-cutoffs").details(model.blend, model.columns)["points_table"]["risks"]
    assert np.abs(np.array(risks)[scores] - model.risk(values)).mean() < 0.012
