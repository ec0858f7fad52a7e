"""A report's opening carries whatever would change the reader's conclusion."""

import re

import numpy as np
import polars as pl
import pytest
from registries import OPTIONS, registry
from sklearn.metrics import roc_auc_score

import icurisk
from icurisk.errors import InputError

pytestmark = pytest.mark.usefixtures("figures_not_saved")

TABLE = registry(1500, stays_a_patient=1)
COLUMN = {"risk": "risk", "outcome": "died"}
AT_B = pl.col("hospital") == "B"


def opening(result):
    return " ".join(result.summary)


@pytest.fixture(scope="module")
def model():
    return icurisk.train(TABLE, model="logistic", outcome_name="death in 30 days", **OPTIONS).model


def test_sites_that_differ_are_named_by_every_command(model):
    table = registry(1500, seed=1, stays_a_patient=1)
    assert "sites differ" not in opening(icurisk.evaluate(table, site="hospital", **COLUMN))
    table = table.with_columns(died=(pl.col("died") == 1) | (AT_B & (pl.int_range(1500) % 3 == 0)))
    options = OPTIONS | {"site": "hospital"}
    for result in (
        icurisk.evaluate(table, site="hospital", **COLUMN),
        icurisk.recalibrate(model, table, site="hospital"),
        icurisk.train(table, model="logistic", report=True, **options),
        icurisk.compare(table, models="logistic,gam", folds=2, **options),
    ):
        assert "The 3 sites differ beyond chance: observed/expected is higher at B" in opening(
            result
        )


def test_a_sites_missing_data_is_named():
    emptied = TABLE.with_columns(risk=pl.when(~AT_B | (pl.col("died") == 0)).then("risk"))
    stays, deaths = TABLE.filter(AT_B).select(pl.len(), pl.sum("died")).row(0)
    found = opening(icurisk.evaluate(emptied, site="hospital", **COLUMN))
    assert f"left out at B ({deaths} of {stays} stays, {deaths} known deaths)" in found
    lacking = TABLE.with_columns(noise=pl.when(~AT_B).then("noise"))
    for report in (True, None):
        result = icurisk.train(lacking, model="logistic", site="hospital", report=report, **OPTIONS)
        assert f"B (noise is missing for all its {stays} stays)" in opening(result)


def test_a_model_worse_than_the_incumbent_is_not_called_good():
    result = icurisk.evaluate(TABLE, risk="old_risk", incumbent="risk", outcome="died")
    assert "which is worse than risk" in result.summary[0]
    assert "ranks patients worse than risk" in result.summary[1]


@pytest.mark.parametrize("falling", [100 - pl.col("points"), 1 - pl.col("old_risk")])
def test_an_incumbent_that_falls_with_risk_is_turned_round(falling):
    table = TABLE.with_columns(falling=falling)
    result = icurisk.evaluate(table, incumbent="falling", **COLUMN)
    found = result["incumbent"]["published"]["metrics"]["auroc"]["estimate"]
    assert found == pytest.approx(roc_auc_score(table["died"], -table["falling"]))
    assert "turned round" in opening(result)


@pytest.mark.parametrize("seed", range(3))
def test_recalibration_leaves_a_weak_incumbents_ranking_as_it_was(seed):
    table = registry(130, seed).with_columns(weak=(40 + 8 * pl.col("noise")).round())
    found = icurisk.evaluate(table, incumbent="weak", **COLUMN)["incumbent"]
    before, after = found["published"], found["recalibrated"]
    assert after["metrics"]["auroc"] == before["metrics"]["auroc"]
    assert after["differences"]["auroc"] == before["differences"]["auroc"]


def test_the_outcome_is_named_remembered_and_compared(model, tmp_path):
    new = registry(seed=1)
    assert "predicts" not in opening(icurisk.evaluate(new, model=model, out=tmp_path))
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The outcome was death in 30 days," in html
    assert "in hospital" not in html
    other = icurisk.evaluate(new.rename({"died": "icu_death"}), model=model, outcome="icu_death")
    assert other.summary[0].startswith(
        "The model predicts death in 30 days, but the outcome here is death as recorded in "
        "'icu_death'."
    )


def test_every_tripod_item_is_listed(model):
    for result in (icurisk.evaluate(TABLE, **COLUMN), icurisk.evaluate(TABLE, model=model)):
        table, *texts = next(s for s in result.page.sections if s.title == "TRIPOD+AI").blocks
        listed = " ".join([*(row["Item"] for row in table.rows), *(text.text for text in texts)])
        letters = {5: "ab", 6: "abc", 8: "abc", 9: "abc", 12: "abcdefg", 20: "abc", 23: "ab"}
        items = {
            f"{n}{letter}"
            for n in (*range(5, 17), *range(20, 25))
            for letter in letters.get(n, [""])
        }
        assert items <= set(re.findall(r"\d+[a-g]?", listed))


def test_a_reports_spec_repeats_the_run(model, tmp_path):
    icurisk.save_model(model, tmp_path / "m.icurisk")
    new = registry(300, seed=1)
    first = icurisk.evaluate(new, model=tmp_path / "m.icurisk", threshold=0.3, out=tmp_path / "out")
    assert icurisk.evaluate(new, spec=tmp_path / "out" / "study.toml").data == first.data


def test_tables_are_named_for_their_content_and_hold_numbers(tmp_path):
    icurisk.compare(
        TABLE, models="logistic,gam", folds=2, incumbent="noise", out=tmp_path, **OPTIONS
    )
    assert "Sensitivity" in pl.read_csv(tmp_path / "tables" / "threshold-metrics.csv").columns
    assert (
        0 <= pl.read_csv(tmp_path / "tables" / "incumbent-differences.csv")["p (AUROC)"][0] < 1e-3
    )


@pytest.mark.parametrize(("name", "options"), [("r", {"risk_unit": "percent"}), ("r (%)", {})])
def test_risks_in_percent(name, options):
    table = TABLE.with_columns((100 * pl.col("risk")).alias(name))
    found = icurisk.evaluate(table, risk=name, outcome="died", **options)
    assert found["expected_deaths"] == pytest.approx(TABLE["risk"].sum())
    with pytest.raises(InputError, match="do not seem to be in percent"):
        icurisk.evaluate(TABLE, risk_unit="percent", **COLUMN)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_column_of_points_alone(sign):
    table = TABLE.with_columns(score=200 + sign * pl.col("points"))
    result = icurisk.evaluate(table, score="score", outcome="died")
    auroc = roc_auc_score(table["died"], table["points"])
    assert result["metrics"]["auroc"]["estimate"] == pytest.approx(auroc)
    assert result["score"]["falls"] == (sign < 0)
    bands = result["score"]["bands"]
    assert sum(band["stays"] for band in bands) == 1500
    for band in bands:
        own = table.filter(pl.col("score").is_between(band["low"], band["high"]))
        assert band["mortality"]["estimate"] == pytest.approx(own["died"].mean())
    a, b, c = result["score"]["equation"].values()
    scores = table["score"].to_numpy()
    errors = table["died"].to_numpy() - 1 / (1 + np.exp(-a - b * scores - c * np.log1p(scores)))
    assert [errors.sum(), errors @ scores] == pytest.approx([0, 0], abs=1e-3)
    assert result["metrics"]["brier"]["estimate"] > np.mean(errors**2)


@pytest.mark.parametrize("role", ["score", "incumbent"])
def test_a_code_for_unknown_is_not_taken_for_points(role):
    table = TABLE.with_columns(coded=pl.when(pl.int_range(1500) < 9).then(999).otherwise("points"))
    with pytest.raises(InputError, match="999 looks like a missing-value code"):
        icurisk.evaluate(table, outcome="died", **{"score": "points", role: "coded"})


@pytest.mark.parametrize("decimals", [1, 2, 3, 6])
def test_the_training_file_is_recognised_after_rounding(decimals):
    def table(seed):
        values = np.random.default_rng(seed).normal(50, 20, (600, 3)).round(3 + 9 * (decimals > 2))
        return registry(600, seed).with_columns(pl.DataFrame(values, list("abc")))

    def rounded(seed, mode):
        return table(seed).with_columns(pl.col("a", "b", "c", "severity").round(decimals, mode))

    model = icurisk.train(
        table(0), model="logistic", outcome="died", predictors="severity,a,b,c"
    ).model
    for mode in ("half_to_even", "half_away_from_zero"):
        result = icurisk.evaluate(rounded(0, mode), model=model)
        overlap = result["overlap"]
        assert "which is optimistic" in result.summary[0]
        assert overlap["overlaps"]
        assert overlap["matched"] >= 570
    with pytest.raises(InputError, match="trained this model"):
        icurisk.recalibrate(model, rounded(0, "half_to_even"))
    assert icurisk.evaluate(rounded(1, "half_to_even"), model=model)["overlap"]["matched"] == 0
