"""`compare`."""

import json

import polars as pl
import pytest
from registries import OPTIONS, prepared, registry
from running import icurisk_command

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.models.recipes import get_recipe
from icurisk.sources.simulation import simulate_cohort
from icurisk.spec import Spec
from icurisk.validation.comparison import shared_stays
from icurisk.validation.resampling import held_out_risks
from icurisk.validation.statistics.metrics import auroc


def nonlinear(stays=1200):
    """Risk rises with the size of `noise`, whatever its sign, which no straight line can follow."""
    table = registry(stays, stays_a_patient=1)
    return table.with_columns(noise=(pl.col("severity") + 8) * pl.col("noise").sign())


def test_models_share_folds_and_a_real_difference_is_found(tmp_path):
    nonlinear().write_csv(tmp_path / "stays.csv")
    run = icurisk_command(
        *("compare", tmp_path / "stays.csv", "--models", "logistic,gam", "--folds", 3),
        *("--outcome", "died", "--predictors", "noise,ward", "--incumbent", "old_risk"),
        *("--out", tmp_path / "out"),
    )
    assert run.exit_code == 0, run.stderr
    assert "clearly ahead of logistic" in run.stdout
    tables = {path.stem for path in (tmp_path / "out" / "tables").iterdir()}
    assert {"thresholds", "sample-size", "tripod-ai"} <= tables
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    aurocs = {name: m["metrics"]["auroc"]["estimate"] for name, m in results["models"].items()}
    recipe, data, spec = prepared(nonlinear(), predictors="noise,ward", patient=None, folds=3)
    assert aurocs["gam"] == pytest.approx(
        auroc(data.died, held_out_risks(recipe, data, spec).risks[0])
    )
    (pair,) = results["differences"]
    assert (results["best"], pair["model"], pair["other"]) == ("gam", "gam", "logistic")
    assert pair["auroc"]["estimate"] == pytest.approx(aurocs["gam"] - aurocs["logistic"])
    wanted = {f"figures/{name}.svg" for name in ("roc", "calibration", "differences")}
    assert wanted < set(results["files"])


def test_default_models_on_a_table_where_none_is_better():
    settings = {"boosting": {"effort": 0.05}}
    result = icurisk.compare(registry(500), folds=2, settings=settings, **OPTIONS)
    assert list(result["models"]) == ["logistic", "gam", "gam-cutoffs", "boosting"]
    assert len(result["differences"]) == 6
    assert "not clearly better than" in result.summary[1]


def test_only_stays_that_suit_every_model_are_used():
    cohort = simulate_cohort(500, layout="export")[0]
    recipes = [get_recipe("gam"), get_recipe("network")]
    (day_one, two_days), suited = shared_stays(recipes, cohort, Spec())
    assert suited[0] > suited[1] == len(day_one.died)
    assert day_one.stays.equals(two_days.stays)
    assert (day_one.hours, two_days.hours) == (24, 48)
    ages = day_one.features.values[:, [c.name for c in day_one.features.columns].index("Age")]
    assert ages == pytest.approx(day_one.stays["age"].to_numpy(), abs=1, nan_ok=True)
    assert sum(day_one.flow()["excluded"].values()) == 500 - suited[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "gam,gam"}, "two or more"),
        ({"models": "gam,logistc"}, "Did you mean 'logistic'"),
        ({"split": "bootstrap"}, "Use it with train"),
    ],
)
def test_wrong_options_say_why(options, message):
    with pytest.raises(UsageError, match=message):
        icurisk.compare(registry(), **OPTIONS | options)


def test_a_predictor_that_gives_away_the_outcome_stops_the_comparison():
    table = registry().with_columns(noise=pl.col("died") + pl.col("noise") / 100)
    with pytest.raises(InputError, match='confirm="noise"'):
        icurisk.compare(table, **OPTIONS)
