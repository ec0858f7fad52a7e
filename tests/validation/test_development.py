"""`train --report`."""

import json
from datetime import date

import polars as pl
import pytest
from reference.validation_r import ANSWERS, mostly_noise
from registries import OPTIONS, registry

import icurisk
from icurisk.errors import UsageError
from icurisk.report.page import Text
from icurisk.report.validation.methods import methods_sections

pytestmark = pytest.mark.usefixtures("figures_not_saved")


def trained(table, report=True, **options):
    return icurisk.train(table, report=report, **{"model": "gam"} | OPTIONS | options)


def methods(result):
    (section,) = (section for section in result.page.sections if section.title == "Methods")
    return " ".join(block.text for block in section.blocks if isinstance(block, Text))


def test_the_report_opens_with_its_verdict_and_the_flow(tmp_path):
    result = trained(registry(), tmp_path, folds=3, repeats=2, incumbent="points")
    assert len(result.summary) == 4
    assert sum("points" in sentence for sentence in result.summary) == 1
    assert result.summary[0].startswith("In cross-validation on 900 stays")
    titles = [section.title for section in result.page.sections]
    assert titles[0] == "Stays analysed"
    assert {"Against points", "Subgroups", "Sample size", "TRIPOD+AI"} < set(titles)
    assert result["details"]
    for words in ("3-fold", "done 2 times", "clustered by patient", "severity, noise, ward"):
        assert words in methods(result)
    (own,) = (row for row in result["thresholds"] if row["own"])
    assert own["sensitivity"] == result["metrics"]["sensitivity"]
    assert "PERSON0x" not in (tmp_path / "results.json").read_text(encoding="utf-8")


def test_a_temporal_report_judges_the_latest_stays_alone():
    result = trained(registry(), split="temporal", date="admitted", incumbent="old_risk")
    assert result["stays"] == result["incumbent"]["recalibrated"]["stays"] < 280
    assert result["flow"]["stays"] == 900
    assert result["scheme"]["first_test_day"] in methods(result)
    assert "cross-validation" not in methods(result)


def test_the_sample_size_counts_both_terms_and_takes_no_fall_in_deaths_for_skill():
    spared = (pl.col("admitted") > date(2021, 9, 1)) & (pl.int_range(2000) % 4 > 0)
    table = registry(2000).with_columns(died=pl.when(spared).then(0).otherwise("died"))
    options = {"model": "saps2-custom", "predictors": None, "score": "points"}
    size = trained(table, split="temporal", date="admitted", **options)["sample_size"]
    assert size["parameters"] == 2
    assert size["r_squared"] < 0.1


def test_classes_that_were_not_resampled_are_reported_so():
    results = trained(registry(300), model="logistic", folds=2).data
    results["subject"]["settings"] = {"sampling": "none"}
    checklist = methods_sections(results)[1].blocks[0]
    assert "Classes were not resampled." in [row["In this study"] for row in checklist.rows]


def test_leaving_out_a_site_shows_a_difference_that_folds_hide():
    table = registry(1500, stays_a_patient=1).with_columns(
        pl.col("severity") + 2 * (pl.col("hospital") == "C")
    )
    options = {"predictors": "severity,hospital", "site": "hospital"}

    def ratio_at_c(**split):
        groups = trained(table, **split, **options)["subgroups"]
        return next(g["observed_expected"]["estimate"] for g in groups if g["group"] == "C")

    assert ratio_at_c(folds=3) == pytest.approx(1, abs=0.1)
    assert ratio_at_c(split="site") < 0.6


def test_the_bootstrap_finds_the_optimism_that_rms_does():
    table = mostly_noise()
    plain = {"model": "logistic", "predictors": table.columns[1:], "patient": None}
    result = trained(table, split="bootstrap", repeats=50, **plain)
    found, expected = result["optimism"], json.loads(ANSWERS.read_text())["optimism"]
    for name, optimism in expected.items():
        # Fifty samples leave a standard error of about 7 % of each optimism.
        assert found["optimism"][name] == pytest.approx(optimism, rel=0.2)
        corrected = found["apparent"][name]["estimate"] - found["optimism"][name]
        assert result["metrics"][name]["estimate"] == pytest.approx(corrected)
    assert "50 bootstrap samples" in methods(result)


def test_the_bootstrap_is_refused_for_flexible_models_before_they_train(tmp_path):
    with pytest.raises(UsageError, match="as flexible as boosting"):
        trained(registry(), model="boosting", split="bootstrap", out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_the_bootstrap_is_refused_for_a_regression_on_many_features(simulated_sets):
    options = {"model": "logistic", "set": "steinmeyer", "split": "bootstrap"}
    with pytest.raises(UsageError, match="as flexible as logistic on"):
        icurisk.train(simulated_sets / "set-a.tar.gz", report=True, **options)
