import json

import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError
from icurisk.sources.simulation import simulate_cohort, simulate_registry
from icurisk.spec import load_spec
from icurisk.studies.papoila import reproduce_papoila

SIX = ["saps2", "saps2-custom", "mlp-mse", "mlp-kl", "gam-cutoffs", "gam"]
QUICK = {"folds": 2, "settings": {"mlp-mse": {"steps": 100}, "mlp-kl": {"steps": 100}}}


@pytest.fixture(scope="module")
def registry():
    return simulate_registry(600)[0]


def auroc(result, name, judged):
    return result["models"][name][judged]["metrics"]["auroc"]["estimate"]


def test_a_table_of_saps2_items_runs_all_six_and_redraws_the_figures(registry, tmp_path):
    result = icurisk.reproduce("papoila", registry, outcome="died", out=tmp_path / "out", **QUICK)
    saved = json.loads((tmp_path / "out" / "results.json").read_text(encoding="utf-8"))
    assert list(saved["models"]) == SIX
    assert saved["published"]["approaches"]["gam"]["auroc"]["estimate"] == 0.87
    assert "600 stays" in result.summary[0]
    assert "all of SAPS II's 15 items" in result.summary[0]
    for figure in (2, 3, 4):
        assert (tmp_path / "out" / "figures" / f"figure-{figure}.svg").exists()

    assert auroc(saved, "saps2", "whole_sample") == auroc(saved, "saps2", "cross_validated")
    assert auroc(saved, "saps2", "whole_sample") == pytest.approx(
        saved["score"]["auroc"]["estimate"]
    )
    assert auroc(saved, "gam", "whole_sample") > auroc(saved, "gam", "cross_validated") + 0.02
    # Only a model that was fitted to the judged stays loses two degrees of freedom.
    freedom = [
        [saved["models"][name][judged]["hosmer_lemeshow"]["df"] for name in ("saps2", "gam")]
        for judged in ("whole_sample", "cross_validated")
    ]
    assert freedom == [[10, 8], [10, 10]]


def test_a_partial_score_ranks_stays_but_gives_no_published_risk():
    result = icurisk.reproduce("papoila", simulate_cohort(600)[0], **QUICK)
    assert list(result["models"]) == SIX[1:]
    assert result["score"]["auroc"]["estimate"] > 0.55
    assert "13 of SAPS II's 15 items" in result.summary[0]
    assert any("Not run: Original SAPS II" in notice for notice in result.notices)


def test_every_approach_sees_the_current_admissions_diagnoses():
    cohort = simulate_cohort(600, layout="export")[0]
    first_stays = cohort.stays["earlier_stays"].eq(0).arg_true().to_numpy()
    result = reproduce_papoila(cohort.take(first_stays), load_spec(**QUICK))
    terms = {term["name"]: term for term in result["details"]["gam"]["partial_functions"]["terms"]}
    assert terms["ChronicDisease"]["kind"] == "category"
    assert not any("earlier admissions" in remark for remark in result["flow"]["remarks"])


def test_own_predictors_without_a_score_run_the_four_learners(registry):
    table = registry.select("died", a="Age", b="GCS", c="HR")
    result = icurisk.reproduce("papoila", table, outcome="died", predictors="a,b,c", **QUICK)
    assert list(result["models"]) == SIX[2:]
    assert list(result["not_run"]) == SIX[:2]
    with pytest.raises(InputError, match="give predictors="):
        icurisk.reproduce("papoila", table, outcome="died")


def test_a_predictor_that_gives_away_the_outcome_stops_the_run(registry):
    table = registry.with_columns(later=pl.col("died").cast(pl.Float64))
    with pytest.raises(InputError, match="may leak through 'later'"):
        icurisk.reproduce("papoila", table, outcome="died", predictors="Age,later")
