"""`evaluate`, on a column of risks and on a model."""

import json

import numpy as np
import polars as pl
import pytest
from registries import OPTIONS, registry
from running import icurisk_command, icurisk_process
from scipy.stats import chi2
from sklearn.metrics import recall_score, roc_auc_score

import icurisk
from icurisk.errors import InputError, UsageError

COLUMN = {"risk": "risk", "outcome": "died"}
PROMISED = (
    *("auroc", "auprc", "brier", "calibration_slope", "calibration_intercept"),
    "observed_expected",
)


@pytest.fixture(scope="module")
def model():
    return icurisk.train(registry(), model="gam", **OPTIONS).model


def test_the_command_writes_its_folder_without_ids_or_heavy_imports(tmp_path):
    registry().write_csv(tmp_path / "stays.csv")
    run = icurisk_process(
        *("evaluate", tmp_path / "stays.csv", "--risk", "risk", "--outcome", "died"),
        *(
            "--id",
            "stay",
            "--patient",
            "person",
            "--incumbent",
            "points",
            "--out",
            tmp_path / "out",
        ),
        after="import sys; print({'sklearn', 'scipy.stats', 'jax'} & set(sys.modules))",
    )
    assert run.returncode == 0, run.stderr
    assert "its risks are too extreme" in run.stdout
    assert run.stdout.endswith("set()\n")
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    for name in PROMISED:
        metric = results["metrics"][name]
        assert metric["low"] < metric["estimate"] < metric["high"]
    assert {"figures/roc.svg", "figures/calibration.svg", "tables/thresholds.csv"} < set(
        results["files"]
    )
    for path in (tmp_path / "out").rglob("*.*"):
        text = path.read_text(encoding="utf-8")
        assert "STAY0x" not in text
        assert "PERSON0x" not in text


def test_a_column_gets_yes_no_metrics_only_from_a_given_threshold():
    table = registry()
    assert "sensitivity" not in icurisk.evaluate(table, **COLUMN)["metrics"]
    found = icurisk.evaluate(table, threshold=0.25, **COLUMN)["metrics"]["sensitivity"]
    assert found["estimate"] == recall_score(table["died"], table["risk"] >= 0.25)


def test_a_model_keeps_its_own_threshold_where_another_would_score_better(model):
    sicker = registry(seed=1).with_columns(pl.col("severity") + 1.5)
    result = icurisk.evaluate(sicker, model=model)
    predicted = icurisk.predict(model, sicker).table["prediction"]
    metrics = {name: metric["estimate"] for name, metric in result["metrics"].items()}
    assert result["threshold"] == model.threshold
    assert metrics["sensitivity"] == recall_score(sicker["died"], predicted)
    assert metrics["event1"] == metrics["precision"] < metrics["sensitivity"] - 0.2


def test_naming_the_patient_widens_the_intervals():
    table = registry(stays_a_patient=3)
    apart, grouped = (icurisk.evaluate(table, patient=name, **COLUMN) for name in (None, "person"))
    assert grouped["metrics"]["auroc"]["low"] < apart["metrics"]["auroc"]["low"] - 0.01
    assert (apart["repeated_patients"], grouped["repeated_patients"]) == (False, True)
    test = grouped["hosmer_lemeshow"]
    assert test["p"] == pytest.approx(chi2.sf(test["statistic"] / test["design_effect"], 10))
    assert "for repeated patients" in str(grouped.page.sections)


def test_empty_risks_and_outcomes_are_counted_out():
    row = pl.int_range(900)
    table = registry().with_columns(
        risk=pl.when(row >= 7).then("risk"), died=pl.when(row < 897).then("died")
    )
    result, kept = icurisk.evaluate(table, **COLUMN), table.drop_nulls()
    assert result["flow"]["excluded"] == {"no risk in 'risk'": 7, "outcome unknown": 3}
    auroc = result["metrics"]["auroc"]["estimate"]
    assert auroc == pytest.approx(roc_auc_score(kept["died"], kept["risk"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"risk": pl.col("risk") * 100}, "percent"),
        ({"risk": pl.when(pl.int_range(900) == 4).then(-1).otherwise("risk")}, "-1"),
        ({"risk": pl.lit(None, pl.Float64)}, "empty"),
        ({"died": 0}, "0 deaths"),
        ({"risk": 1 - pl.col("risk")}, "turned round"),
        ({"risk": 1 - pl.col("died")}, "turned round"),
    ],
)
def test_unusable_columns_say_why(change, message):
    with pytest.raises(InputError, match=message):
        icurisk.evaluate(registry().with_columns(**change), **COLUMN)


@pytest.mark.parametrize("risk", [0.0, 1.0, 0.2, pl.col("died"), pl.col("risk").round(1)])
def test_degenerate_risks_still_make_a_report(risk, tmp_path):
    result = icurisk.evaluate(registry(150).with_columns(risk=risk), out=tmp_path, **COLUMN)
    assert np.isfinite(result["metrics"]["calibration_intercept"]["estimate"])
    assert "imprecise" in result.notices[-1]
    assert "nan" not in " ".join(result.summary)


@pytest.mark.parametrize(
    ("risk", "words"),
    [
        (pl.col("noise").rank() / 20_001, "not shown to be better than chance"),
        (pl.col("risk") / 2, "too low"),
        (1 / (1 + (2 - 1.3 * (pl.col("severity") + 1.8) / 1.6).exp()), "are well calibrated"),
    ],
)
def test_the_opening_sentences_follow_the_figures(risk, words):
    table = registry(4000, stays_a_patient=1).with_columns(risk=risk)
    summary = icurisk.evaluate(table, **COLUMN).summary
    assert len(summary) == 3
    assert words in " ".join(summary)


@pytest.mark.parametrize("deaths", [1, 4])
def test_a_few_deaths_earn_no_grade_and_one_no_interval(deaths):
    table = (
        registry(300)
        .sort("risk")
        .with_columns(died=pl.int_range(300).is_between(281, 280 + deaths))
    )
    result = icurisk.evaluate(table, **COLUMN)
    assert "too uncertain to grade" in result.summary[0]
    assert (result["metrics"]["auroc"]["low"] is None) == (deaths == 1)


def test_exactly_one_of_model_and_risk_is_needed(model, tmp_path):
    with pytest.raises(UsageError, match="either model="):
        icurisk.evaluate(registry(), model=model, **COLUMN)
    registry().write_csv(tmp_path / "stays.csv")
    run = icurisk_command("evaluate", tmp_path / "stays.csv", "--out", tmp_path / "out")
    assert run.exit_code == 2


def test_training_stays_are_noticed_whole_or_in_part(model):
    fresh = icurisk.evaluate(registry(seed=1), model=model)
    assert (fresh["overlap"]["matched"], fresh.notices) == (0, [])
    assert fresh["hosmer_lemeshow"]["df"] == 10

    whole = icurisk.evaluate(registry(), model=model)
    assert "900 of these 900 stays match stays that trained the model" in whole.notices[0]
    assert whole["hosmer_lemeshow"]["df"] == 8

    mixed = icurisk.evaluate(pl.concat([registry().head(3), registry(seed=1)]), model=model)
    assert "3 of these 903" in mixed.notices[0]
    assert mixed["overlap"]["new_stays"]["metrics"]["auroc"] == fresh["metrics"]["auroc"]


def test_stays_that_are_alike_by_chance_are_no_overlap():
    def coarse(seed):
        return registry(seed=seed).with_columns(pl.col("severity", "noise").round(1))

    model = icurisk.train(coarse(0), model="gam", **OPTIONS).model
    for seed in range(1, 6):
        overlap = icurisk.evaluate(coarse(seed), model=model)["overlap"]
        assert overlap["matched"] > 50
        assert not overlap["overlaps"]
    half = pl.concat([coarse(0).head(450), coarse(1).head(450)])
    assert icurisk.evaluate(half, model=model)["overlap"]["overlaps"]


def test_a_model_that_cannot_tell_stays_apart_says_so():
    model = icurisk.train(registry(), model="gam", outcome="died", predictors="points").model
    assert "too coarse" in icurisk.evaluate(registry(800, seed=1), model=model).notices[0]
    assert icurisk.evaluate(registry(), model=model)["overlap"]["overlaps"]


def test_stays_that_recalibrated_the_model_are_noticed(model):
    local = registry(seed=1)
    updated = icurisk.recalibrate(model, local).model
    assert "recalibrated the model" in icurisk.evaluate(local, model=updated).notices[0]


def test_simulated_data_is_labelled(simulated_sets, logistic_file, tmp_path):
    icurisk.evaluate(simulated_sets / "set-b.tar.gz", model=logistic_file, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Simulated data." in page
    assert "The data was simulated" in page
    assert len(page) < 3e6


def test_saps2_on_the_giviti_table_agrees_with_r(real_data):
    path = real_data / "tables" / "giviti-saps2.csv"
    metrics = icurisk.evaluate(path, risk="probSaps", outcome="outcome")["metrics"]
    assert list(metrics["auroc"].values()) == pytest.approx(
        [0.816570, 0.787942, 0.845198], abs=1e-6
    )
    others = [metrics[name]["estimate"] for name in PROMISED[2:]]
    assert others == pytest.approx([0.148807, 0.711925, -0.325514, 0.860852], abs=1e-6)


def test_apache_on_the_eicu_demo(real_data):
    results, patients = (
        pl.read_csv(real_data / "eicu-demo" / f"{name}.csv.gz", infer_schema_length=None)
        for name in ("apachePatientResult", "patient")
    )
    predicted = results.filter(pl.col("predictedhospitalmortality") >= 0, apacheversion="IVa")
    result = icurisk.evaluate(
        predicted.join(patients, on="patientunitstayid"),
        risk="predictedhospitalmortality",
        outcome="actualhospitalmortality",
        patient="uniquepid",
        site="hospitalid",
    )
    assert (result["stays"], result["deaths"]) == (1683, 139)
    assert result["metrics"]["auroc"]["estimate"] == pytest.approx(0.8620, abs=5e-5)
    assert result["metrics"]["observed_expected"]["estimate"] == pytest.approx(0.7932, abs=5e-5)
