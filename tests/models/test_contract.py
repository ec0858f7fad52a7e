"""What every named model promises, whatever its learners."""

import re
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.models.recipes import MODELS, get_recipe
from icurisk.models.recipes.catalogue import RECIPES
from icurisk.models.training import fit_blend, training_data
from icurisk.sources.reading import read_cohort
from icurisk.sources.simulation import simulate_cohort, simulate_registry
from icurisk.spec import load_spec
from icurisk.stored import PARTS

QUICK = {"ensemble": {"effort": 0.05}, "boosting": {"effort": 0.1}, "network": {"members": 3}}
PREDICTORS = ["Age", "admission_type", "GCS", "SysABP", "BUN_mg_dl", "Bilirubin_mg_dl"]
CASES = [(name, "table") for name in MODELS] + [
    (name, "events") for name in MODELS if name != "saps2"
]

every_model = pytest.mark.parametrize(("name", "kind"), CASES)


@cache
def stays(kind, seed):
    if kind == "events":
        cohort = simulate_cohort(400, seed=seed, first=seed * 10_000).cohort
        ids = pl.col("stay_id", "patient_id", "admission_id") + "-secret"
        return replace(cohort, stays=cohort.stays.with_columns(ids))
    table = simulate_registry(500, seed=seed)[0]
    return table.with_columns(stay_id=pl.format("stay-{}-secret", pl.int_range(pl.len())))


def options(name, kind):
    chosen = {"model": name, "settings": QUICK}
    if kind == "table":
        chosen |= {"outcome": "died", "id": "stay_id"}
        chosen |= {} if name.startswith("saps2") else {"predictors": PREDICTORS}
    return chosen


@cache
def trained(name, kind):
    return icurisk.train(stays(kind, 1), jobs=2, **options(name, kind)).model


def training_set(name, kind):
    spec = load_spec(**options(name, kind))
    return training_data(read_cohort(stays(kind, 1), spec), get_recipe(name), spec)


def leaks(path, data):
    """What a model file gives away of the training stays, in its document or its arrays."""
    assert data.stays["stay_id"].str.contains("secret").all()
    with zipfile.ZipFile(path) as archive:
        document = archive.read("model.json").decode()
        arrays = [np.load(archive.open(n)) for n in archive.namelist() if n != "model.json"]
    texts = [document, *(str(array.tolist()) for array in arrays if array.dtype.kind in "SU")]
    numbers = [np.array(re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", document), dtype=float)]
    numbers += [array.ravel() for array in arrays if array.dtype.kind in "fiu"]
    held = as_bytes(np.concatenate(numbers))
    # A row of a few values could match by coincidence.
    rows = [row for row in data.features.values[:40] if len(np.unique(row)) > 3]
    found = {
        "id": any("secret" in text for text in texts),
        "row": any(as_bytes(row) in held for row in rows),
        "a value for each stay": any(len(data.rows) in array.shape for array in arrays),
    }
    return {leak for leak, present in found.items() if present}


def as_bytes(values):
    with np.errstate(over="ignore"):
        return np.nan_to_num(values, nan=-1).astype(np.float32).tobytes()


def risks(model, data):
    return icurisk.predict(model, data).table["risk"].to_numpy()


@every_model
def test_risks_are_informative_probabilities(name, kind):
    result = icurisk.evaluate(stays(kind, 2), model=trained(name, kind))
    predicted = risks(trained(name, kind), stays(kind, 2))
    scored = predicted[~np.isnan(predicted)]
    # Only a severity score leaves out the stays in which next to nothing was measured.
    assert len(scored) >= len(predicted) * (0.97 if name.startswith("saps2") else 1)
    assert ((scored > 0) & (scored < 1)).all()
    assert result["metrics"]["auroc"]["estimate"] > 0.62
    if name != "saps2":
        assert 0.6 < result["metrics"]["observed_expected"]["estimate"] < 1.6


@every_model
def test_a_risk_depends_on_its_stay_alone(name, kind):
    model, data = trained(name, kind), stays(kind, 2)
    whole = risks(model, data)
    for rows in (np.array([17]), np.random.default_rng(0).permutation(len(whole))[:90]):
        part = data.take(rows) if kind == "events" else data[rows]
        np.testing.assert_allclose(risks(model, part), whole[rows], rtol=1e-9)


@every_model
def test_the_file_holds_the_whole_model_and_no_stay(name, kind, tmp_path):
    model, path = trained(name, kind), tmp_path / "model.icurisk"
    icurisk.save_model(model, path)
    np.testing.assert_array_equal(risks(path, stays(kind, 2)), risks(model, stays(kind, 2)))
    assert leaks(path, training_set(name, kind)) == set()


@pytest.mark.parametrize("kind", ["table", "events"])
def test_the_search_for_leaks_finds_each_that_is_planted(kind, tmp_path):
    model, data = trained("logistic", kind), training_set("logistic", kind)
    stay_id, values, path = data.stays["stay_id"][5], data.features.values, tmp_path / "model"

    def found(array=None, setting=None):
        method = replace(model.method, settings={"planted": setting})
        profile = model.profile if array is None else replace(model.profile, missing=array)
        icurisk.save_model(replace(model, method=method, profile=profile), path)
        return leaks(path, data)

    assert found(setting=stay_id) == found(setting=np.array([stay_id])) == {"id"}
    assert found(values[:20]) == found(values[:20].astype(np.float32)) == {"row"}
    assert found(setting=np.nan_to_num(values[:20], nan=-1).tolist()) == {"row"}
    assert found(np.zeros(len(values))) == {"a value for each stay"}


def test_every_recipe_is_listed_by_name():
    assert set(RECIPES) == set(MODELS)


def test_the_model_that_the_docs_add_can_be_trained_saved_and_applied(monkeypatch, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
    (code,) = (
        block for block in re.findall(r"```python\n(.*?)```", page, re.S) if "@stored" in block
    )
    module = {}
    try:
        exec(code, module)
        (recipe,) = module["RECIPES"]
        monkeypatch.setitem(RECIPES, recipe.name, recipe)
        icurisk.train(
            stays("table", 1),
            out=tmp_path / "m",
            **options(recipe.name, "table") | {"settings": {}},
        )
        result = icurisk.evaluate(stays("table", 2), model=tmp_path / "m")
    finally:
        PARTS.pop("mean_difference", None)
    assert result["metrics"]["auroc"]["estimate"] > 0.62


@every_model
def test_a_fold_is_blind_to_the_other_stays_and_to_jobs(name, kind):
    spec, recipe = load_spec(**options(name, kind)), get_recipe(name)
    data = training_set(name, kind)
    rows = np.arange(300)
    values = data.features.values.copy()
    values[300:] = 0
    held_out = pl.int_range(pl.len()) >= 300
    flipped = data.cohort.stays.with_columns(died=pl.col("died") ^ held_out)
    changed = replace(
        data,
        cohort=replace(data.cohort, stays=flipped),
        features=replace(data.features, values=values),
    )
    before = data.features.values.copy()
    one = fit_blend(recipe, data, spec.updated(jobs=1), rows)
    other = fit_blend(recipe, changed, spec.updated(jobs=2), rows)
    np.testing.assert_array_equal(data.features.values, before)
    np.testing.assert_array_equal(one.logit(before), other.logit(before))
    assert one.threshold_ == other.threshold_
