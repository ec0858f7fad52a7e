"""Files of format 1, made from simulated data, must open in every later release."""

import json
import shutil
from pathlib import Path

import pytest
from scipy.special import expit, logit

import icurisk
from icurisk.models.recipes.catalogue import RECIPES
from icurisk.sources.simulation import simulate_cohort, simulate_registry

FILES = Path(__file__).parent / "format-1"
RISKS = json.loads((FILES / "risks.json").read_text())


def new_stays(name):
    return FILES / ("table.csv" if name.startswith("table") else "set-a.tar.gz")


def saved_again(name, folder):
    icurisk.save_model(icurisk.load_model(FILES / f"{name}.icurisk"), folder / "format-2.icurisk")
    return icurisk.load_model(folder / "format-2.icurisk")


@pytest.mark.parametrize("name", RISKS)
def test_a_model_file_gives_the_same_risks(name):
    risks = icurisk.predict(FILES / f"{name}.icurisk", new_stays(name)).table["risk"]
    assert risks.to_list() == pytest.approx(RISKS[name], abs=1e-6)


@pytest.mark.parametrize("name", RISKS)
def test_saved_as_format_2_it_keeps_its_risks_details_and_explanations(name, tmp_path):
    model = saved_again(name, tmp_path)
    table = icurisk.predict(model, new_stays(name)).table
    assert table["risk"].to_list() == pytest.approx(RISKS[name], abs=1e-6)
    details = RECIPES[model.name].details(model.blend, model.columns)
    assert bool(details) == (model.name not in ("ensemble", "boosting", "mlp-mse", "mlp-kl"))
    first = table.drop_nulls("risk").row(0, named=True)
    explained = icurisk.explain(model, new_stays(name), stay=first["stay_id"])
    assert explained["risk"] == pytest.approx(first["risk"])


@pytest.mark.parametrize("name", ["table-recalibrated", "records-network"])
def test_saved_as_format_2_it_can_be_recalibrated(name, tmp_path):
    model, out = saved_again(name, tmp_path), tmp_path / "local.icurisk"
    table = name.startswith("table")
    local = simulate_registry(400, seed=9)[0] if table else simulate_cohort(250, seed=9).cohort
    icurisk.recalibrate(model, local, out=out)
    *earlier, update = icurisk.load_model(out).recalibrations
    assert len(earlier) == len(model.recalibrations)
    expected = expit(update["intercept"] + update["slope"] * logit(RISKS[name]))
    risks = icurisk.predict(out, new_stays(name)).table["risk"]
    assert risks.to_list() == pytest.approx(expected, abs=1e-6)


def test_a_model_does_not_depend_on_the_recipe_that_has_its_name_today(monkeypatch):
    monkeypatch.delitem(RECIPES, "ensemble")
    model = icurisk.load_model(FILES / "table-ensemble.icurisk")
    risks = icurisk.predict(model, FILES / "table.csv").table["risk"]
    assert risks.to_list() == pytest.approx(RISKS["table-ensemble"], abs=1e-6)
    subject = icurisk.evaluate(FILES / "training.csv", model=model)["subject"]
    assert subject["method"].startswith("a blend of gradient-boosted trees, a ridge logistic")
    assert subject["settings"] == {"effort": 0.05}


def test_a_model_file_still_knows_its_training_stays():
    result = icurisk.evaluate(FILES / "training.csv", model=FILES / "table-gam.icurisk")
    assert result["overlap"]["matched"] == 400


def test_grid_results_open_without_any_new_training(tmp_path):
    store = Path(shutil.copy(FILES / "experiments.jsonl", tmp_path))
    given = {"spec": FILES / "study.toml", "grid": FILES / "searched.toml", "out": tmp_path}
    icurisk.grid(FILES / "training.csv", **given)
    assert store.read_bytes() == (FILES / "experiments.jsonl").read_bytes()
    assert (tmp_path / "best.toml").exists()
