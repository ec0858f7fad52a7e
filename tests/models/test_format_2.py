"""Files of format 2, made from simulated data, must open in every later release."""

import json
from pathlib import Path

import pytest

import icurisk

FILES = Path(__file__).parent / "format-2"
RISKS = json.loads((FILES / "risks.json").read_text())


@pytest.mark.parametrize("name", RISKS)
def test_a_model_file_gives_the_same_risks_and_explains_them(name):
    model = icurisk.load_model(FILES / f"{name}.icurisk")
    data = FILES.with_name("format-1") / ("table.csv" if "table" in name else "set-a.tar.gz")
    table = icurisk.predict(model, data, every=6 if "hourly" in name else None).table
    assert table["risk"].to_list() == pytest.approx(RISKS[name], abs=1e-6)
    last = table.drop_nulls("risk").row(-1, named=True)
    explained = icurisk.explain(model, data, stay=last["stay_id"])
    assert explained["risk"] == pytest.approx(last["risk"])
