"""Files of format 1, made from simulated data, must open in every later release."""

import json
import shutil
from pathlib import Path

import pytest

import icurisk

FILES = Path(__file__).parent / "format-1"
RISKS = json.loads((FILES / "risks.json").read_text())


@pytest.mark.parametrize("name", RISKS)
def test_a_model_file_gives_the_same_risks(name):
    data = FILES / ("table.csv" if name.startswith("table") else "set-a.tar.gz")
    risks = icurisk.predict(FILES / f"{name}.icurisk", data).table["risk"]
    assert risks.to_list() == pytest.approx(RISKS[name], abs=1e-6)


def test_a_model_file_still_knows_its_training_stays():
    result = icurisk.evaluate(FILES / "training.csv", model=FILES / "table-gam.icurisk")
    assert result["overlap"]["matched"] == 400


def test_grid_results_open_without_any_new_training(tmp_path):
    store = Path(shutil.copy(FILES / "experiments.jsonl", tmp_path))
    given = {"spec": FILES / "study.toml", "grid": FILES / "searched.toml", "out": tmp_path}
    icurisk.grid(FILES / "training.csv", **given)
    assert store.read_bytes() == (FILES / "experiments.jsonl").read_bytes()
    assert (tmp_path / "best.toml").exists()
