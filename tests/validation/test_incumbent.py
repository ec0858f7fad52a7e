"""The comparison with the score in use today."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from registries import registry
from scipy.special import logit
from sklearn.metrics import brier_score_loss, roc_auc_score

import icurisk
from icurisk.errors import InputError
from icurisk.models.folds import fold_numbers
from icurisk.sources.simulation import simulate_registry

pytestmark = pytest.mark.usefixtures("figures_not_saved")


def against(table, incumbent, **options):
    result = icurisk.evaluate(table, risk="risk", outcome="died", incumbent=incumbent, **options)
    return result["incumbent"]


def value(assessment, metric):
    return assessment["metrics"][metric]["estimate"]


@pytest.mark.parametrize(
    ("column", "terms"),
    [("old_risk", lambda risk: [logit(risk)]), ("points", lambda score: [score, np.log1p(score)])],
)
def test_recalibration_is_cross_fitted(column, terms):
    table = registry(stays_a_patient=1)
    died = table["died"].to_numpy()
    design = sm.add_constant(np.column_stack(terms(table[column].to_numpy())))
    folds, expected = fold_numbers(died, None, 5, 0), np.empty(len(died))
    for test in folds == np.arange(5)[:, None]:
        risks = sm.Logit(died[~test], design[~test]).fit(disp=0).predict(design)
        if (np.diff(risks[np.argsort(design[:, 1])]) < -1e-12).any():  # It must never fall.
            risks = sm.Logit(died[~test], design[~test, :2]).fit(disp=0).predict(design[:, :2])
        expected[test] = risks[test]
    found = against(table, column)
    assert value(found["recalibrated"], "brier") == pytest.approx(brier_score_loss(died, expected))
    assert ("brier" in found["published"]["metrics"]) == (column == "old_risk")


def test_the_comparison_is_paired_on_the_stays_that_have_both():
    table = registry().with_columns(old_risk=pl.when(pl.int_range(900) >= 100).then("old_risk"))
    found, both = against(table, "old_risk"), table.drop_nulls()
    ours, theirs = (roc_auc_score(both["died"], both[name]) for name in ("risk", "old_risk"))
    assert (found["missing"], found["ours"]["stays"]) == (100, 800)
    assert found["published"]["differences"]["auroc"]["estimate"] == pytest.approx(ours - theirs)


@pytest.mark.parametrize(("column", "code"), [("old_risk", -1), ("old_risk", 999), ("points", -1)])
def test_a_code_for_missing_is_not_taken_for_a_score(column, code):
    coded = pl.when(pl.int_range(900) < 30).then(code).otherwise(column).alias(column)
    with pytest.raises(InputError, match=f"{code} looks like a missing-value code"):
        against(registry().with_columns(coded), column)


def test_with_few_deaths_only_the_published_comparison_is_made(tmp_path):
    table = registry(60, stays_a_patient=1).with_columns(died=pl.int_range(60) < 3)
    assert against(table, "old_risk", out=tmp_path)["recalibrated"] is None
    assert "too little data to recalibrate" in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )


def test_saps2_is_scored_from_its_items():
    table, risk = simulate_registry(1500)
    table = table.with_columns(risk=risk)
    published = icurisk.score("saps2", table).table["risk"]
    found = against(table, "saps2")
    assert value(found["published"], "brier") == pytest.approx(
        brier_score_loss(table["died"], published)
    )
    assert value(found["recalibrated"], "observed_expected") == pytest.approx(1, abs=0.02)


def test_a_scrap_of_saps2_is_no_rival_but_a_score_column_is():
    with pytest.raises(InputError, match="lacks too much of SAPS II"):
        against(registry(), "saps2")
    assert against(registry(), "saps2", score="points")["gives_risks"]


def test_a_partial_saps2_is_compared_without_its_published_risks(simulated_sets, logistic_file):
    result = icurisk.evaluate(
        simulated_sets / "set-b.tar.gz", model=logistic_file, incumbent="saps2"
    )
    found = result["incumbent"]
    assert not found["gives_risks"]
    assert found["remarks"]
    assert value(found["published"], "auroc") > 0.6
    assert value(found["recalibrated"], "observed_expected") == pytest.approx(1, abs=0.05)


def test_an_incumbent_that_is_no_score_and_no_column_gets_a_suggestion():
    table = pl.DataFrame({"died": [0, 1] * 30, "risk": [0.2, 0.6, 0.4] * 20, "old_risk": 0.3})
    with pytest.raises(icurisk.InputError, match=r"incumbent.*Did you mean 'old_risk'"):
        icurisk.evaluate(table, risk="risk", outcome="died", incumbent="old_rsk")
