import json
import re
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from units import export
from units import stay as charted_stay

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.models.explanation.importance import MIN_STAYS, variable_effects
from icurisk.models.explanation.shapley import path_contributions, shapley_values
from icurisk.report.bedside.values import rounded_to_add_up, what_counts
from icurisk.report.html import render
from icurisk.report.model.variables import section
from icurisk.report.page import Page
from icurisk.sources.reading import read_cohort
from icurisk.sources.simulation import simulate_cohort
from icurisk.spec import Spec

MARKUP = "<script>$x$"


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(400, seed=2, layout="export").cohort


@pytest.fixture(scope="module")
def ensemble(cohort):
    return icurisk.train(cohort, set="rich", settings={"effort": 0.03}).model


@pytest.fixture(scope="module")
def scored(cohort, ensemble):
    return icurisk.predict(ensemble, cohort).table


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    dose, noise = rng.uniform(0, 10, (2, 1500))
    ward = rng.choice(["north", "south"], 1500, p=[0.7, 0.3])
    died = rng.random(1500) < expit(0.5 * dose + (ward == "south") - 4)
    return pl.DataFrame({MARKUP: dose, "noise": noise, "ward": ward, "died": died})


@pytest.fixture(scope="module")
def regression(table):
    return icurisk.train(
        table, model="logistic", outcome="died", predictors=table.columns[:3]
    ).model


def assert_points_add_up(found):
    points = sum(entry["points"] for entry in found["variables"])
    assert found["usual_risk"] + points / 100 == pytest.approx(found["risk"], abs=1e-6)


def test_sampled_orders_give_the_exact_shapley_values_of_pairwise_interactions():
    def logit(rows):
        return rows[:, 0] * rows[:, 2] + rows[:, 1] ** 2 - rows[:, 3] * rows[:, 4]

    row, reference, variable = np.arange(1.0, 6), np.full(5, 0.5), np.array([0, 0, 1, 2, 3])
    turns = np.array(list(permutations(range(4))))
    exact = path_contributions(logit, np.tile(row, (24, 1)), reference, variable, turns).mean(0)
    np.testing.assert_allclose(
        shapley_values(logit, row[None], reference[None], variable, 1)[0], exact
    )
    assert exact[1] == pytest.approx((3 - 0.5) * (1 + 0.5) / 2)


def test_contributions_add_up_to_the_risk_that_predict_gives(cohort, ensemble, scored, tmp_path):
    stay, risk = scored.drop_nulls("risk").sort("risk").select("stay_id", "risk").row(-1)
    found = icurisk.explain(ensemble, cohort, stay=stay, out=tmp_path / "stay.html")
    total = found["typical_logit"] + sum(entry["contribution"] for entry in found["variables"])
    assert expit(total) == pytest.approx(risk, abs=1e-9)
    heart = next(entry for entry in found["variables"] if entry["variable"] == "HR")
    assert [e["label"] for e in found["variables"] if "pressure" in e["label"]] == [
        "Blood pressure"
    ]
    assert heart["normal"] == (60, 100)
    assert 0 <= min(heart["hours"]) < max(heart["hours"]) <= 48
    page = (tmp_path / "stay.html").read_text(encoding="utf-8")
    assert "Circulation" in page
    assert not re.search(r"physiology|[Ff]ailure|Shock index|\d more", page)
    assert_points_add_up(found)
    assert "simulated" in page.casefold()


@pytest.mark.parametrize("name", ["gam", "saps2"])
def test_day_one_models_are_explained_too(cohort, name):
    model = icurisk.train(cohort, model=name).model
    stay, risk = icurisk.predict(model, cohort).table.drop_nulls("risk").row(0)[:2]
    found = icurisk.explain(model, cohort, stay=stay)
    total = found["typical_logit"] + sum(entry["contribution"] for entry in found["variables"])
    assert expit(total) == pytest.approx(risk)
    assert sum(abs(entry["contribution"]) > 1e-6 for entry in found["variables"]) > 1
    assert_points_add_up(found)


def test_a_deterioration_is_named_with_its_readings(hourly_model):
    data = export(charted_stay("a", 120, changes=[(117, "Lactate", 14), (117, "GCS", 3)]))
    found = icurisk.explain(hourly_model, data)
    assert_points_add_up(found)
    assert 0.1 < found["usual_risk"] < 0.3
    raising = sorted(found["variables"], key=lambda entry: -entry["points"])[:2]
    assert {(e["system"], e["values"][-1]) for e in raising} == {
        ("Circulation", 14),
        ("Nervous system", 3),
    }
    assert all(e["points"] == 0 for e in found["variables"] if e["variable"] == "Bilirubin")
    change, course = found["change"], found["course"]
    assert change["risk"] == pytest.approx(hourly_model.predict(data, at=114)["risk"][0])
    assert sum(change["points"].values()) == pytest.approx(100 * (found["risk"] - change["risk"]))
    assert max(change["points"], key=change["points"].get) in ("Lactate", "GCS")
    assert (course["hours"][-1], course["risks"][-1]) == pytest.approx((120, found["risk"]))
    earlier = icurisk.explain(hourly_model, data, at=100)
    assert max(max(e["hours"], default=0) for e in earlier["variables"]) == 100


@pytest.mark.parametrize("hours", [3, 12, 48])
def test_a_value_that_was_never_abnormal_is_not_blamed_for_lacking_a_recovery(hourly_model, hours):
    row, events = charted_stay("a", hours, changes=[(0, "BUN", 80)])
    best = {"Temp": (37.0, "°C"), "pH": (7.4, "pH"), "PaCO2": (42.0, "mmHg")}
    events += [events[0] | {"variable": n, "value": v, "unit": u} for n, (v, u) in best.items()]
    found = icurisk.explain(hourly_model, export((row, events)))
    own = {entry["variable"]: entry["contribution"] for entry in found["variables"]}
    assert max(own[name] for name in best) < 1e-6
    assert_points_add_up(found)


@pytest.mark.parametrize(
    ("variable", "normal", "values", "said"),
    [
        ("Temp", (36, 38), [37], "normal"),
        ("Temp", (36, 38), [36.1], "low normal"),
        ("Temp", (36, 38), [37.9], "high normal"),
        ("Temp", (36, 38), [36.1, 37], "normal, 36.1 to 37"),
        ("Temp", (36, 38), [34, 37], "was 34"),
        ("Temp", (36, 38), [37, 34], ""),
        ("GCS", (15, 15), [15], "normal"),
        ("Lactate", (0.5, 2), [0.6], "normal"),
    ],
)
def test_a_reason_says_when_its_readings_are_normal(variable, normal, values, said):
    assert what_counts({"variable": variable, "normal": normal, "values": values}) == said


def test_an_organ_score_gives_its_credit_to_the_measurement_behind_it(ensemble):
    sick = icurisk.explain(ensemble, export(charted_stay("a", 48, changes=[(0, "GCS", 3)])))
    well = icurisk.explain(ensemble, export(charted_stay("a", 48)))
    coma, awake = (
        next(e["contribution"] for e in found["variables"] if e["variable"] == "GCS")
        for found in (sick, well)
    )
    assert coma - awake == pytest.approx(sick["logit"] - well["logit"], rel=0.25)


def test_rounded_points_still_add_up():
    rng = np.random.default_rng(0)
    for points in rng.normal(0, 1, (50, 30)) * (rng.random((50, 30)) < 0.7):
        total = round(10 * points.sum())
        rounded = np.array(rounded_to_add_up(points, total))
        assert rounded.sum() == total
        assert np.abs(rounded - 10 * points).max() < 1
        assert not rounded[points == 0].any()


def test_a_regressions_contribution_is_its_coefficient_times_the_distance(table, regression):
    found = icurisk.explain(regression, table, stay=5)
    entry = next(entry for entry in found["variables"] if entry["variable"] == MARKUP)
    slope = regression.blend.learners_["glm"].coef_[0]
    assert entry["value"] == table[MARKUP][4]
    assert entry["contribution"] == pytest.approx(slope * (entry["value"] - table[MARKUP].median()))
    assert "<script>" not in render(found.page)[0]
    assert found["usual_risk"] == pytest.approx(table["died"].mean())
    assert_points_add_up(found)


def test_a_stay_that_cannot_be_explained_says_why(cohort, ensemble, scored, tmp_path):
    short = scored.filter(pl.col("note").str.contains("left the ICU"))["stay_id"][0]
    with pytest.raises(InputError, match=f"stay {short} has no risk to explain: left the ICU"):
        icurisk.explain(ensemble, cohort, stay=short)
    with pytest.raises(UsageError, match="has no stay 'x'"):
        icurisk.explain(ensemble, cohort, stay="x")
    with pytest.raises(UsageError, match="holds 400 stays"):
        icurisk.explain(ensemble, cohort)
    with pytest.raises(UsageError, match=r"must end in \.html"):
        icurisk.explain(ensemble, cohort, stay=short, out=tmp_path / "stay.pdf")


def test_importance_finds_what_matters_and_describes_no_single_stay(table, regression):
    spec = regression.reading_spec(Spec())
    data = regression.dataset(read_cohort(table, spec), spec)[0]
    effects = variable_effects(regression, data, seed=0)
    dose, ward, noise = effects["variables"]
    assert [entry["label"] for entry in (dose, ward, noise)] == [MARKUP, "ward", "noise"]
    points = dose["curve"]["points"]
    slope = np.polyfit([p["value"] for p in points], [p["effect"] for p in points], 1)[0]
    assert slope == pytest.approx(0.5, abs=0.1)
    assert min(point["stays"] for point in points) >= MIN_STAYS
    assert [point["value"] for point in ward["curve"]["points"]] == ["north", "south"]
    page = Page("", "", [], [section(json.loads(json.dumps(effects, allow_nan=False)))])
    assert "<script>" not in render(page)[0]


def test_empty_and_extreme_stays_get_a_risk_and_a_note(cohort, ensemble, scored):
    rows = np.flatnonzero(scored["note"].is_null())
    unusual = scored.drop_nulls("risk")["note"].str.contains("data|training").sum()
    assert unusual < 0.1 * scored["risk"].count()
    three = cohort.take(rows[:3])
    extreme = (pl.col("stay") == 1) & (pl.col("variable") == "Glucose")
    events = three.events.filter(pl.col("stay") > 0).with_columns(
        value=pl.when(extreme).then(2400).otherwise("value")
    )
    found = icurisk.predict(ensemble, three.with_events(events)).table
    assert found["risk"].is_between(0, 1, closed="none").all()
    assert found["risk"][0] > scored["risk"].quantile(0.25)
    assert found["note"][0].startswith("almost no data")
    assert found["note"][1:].to_list() == ["far outside the training range: Glucose", None]
    empty = icurisk.explain(ensemble, three.with_events(events).take(np.array([0])))
    assert any("almost no data" in notice for notice in empty.notices)
