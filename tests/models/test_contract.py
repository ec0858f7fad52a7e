"""What every named model promises, whatever its learners."""

import zipfile
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.models.recipes import MODELS, get_recipe
from icurisk.models.training import fit_blend, training_data
from icurisk.sources.reading import read_cohort
from icurisk.sources.simulation import simulate_cohort, simulate_registry
from icurisk.spec import load_spec

QUICK = {"ensemble": {"effort": 0.05}, "boosting": {"effort": 0.1}, "network": {"members": 3}}
PREDICTORS = ["Age", "admission_type", "GCS", "SysABP", "BUN_mg_dl", "Bilirubin_mg_dl"]
CASES = [(name, "table") for name in MODELS] + [
    (name, "events") for name in MODELS if name != "saps2"
]

pytestmark = pytest.mark.parametrize(("name", "kind"), CASES)


@cache
def stays(kind, seed):
    if kind == "events":
        return simulate_cohort(400, seed=seed, first=seed * 10_000).cohort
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


def risks(model, data):
    return icurisk.predict(model, data).table["risk"].to_numpy()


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


def test_a_risk_depends_on_its_stay_alone(name, kind):
    model, data = trained(name, kind), stays(kind, 2)
    whole = risks(model, data)
    for rows in (np.array([17]), np.random.default_rng(0).permutation(len(whole))[:90]):
        part = data.take(rows) if kind == "events" else data[rows]
        np.testing.assert_allclose(risks(model, part), whole[rows], rtol=1e-9)


def test_the_file_holds_the_whole_model_and_no_stay(name, kind, tmp_path):
    model, path = trained(name, kind), tmp_path / "model.icurisk"
    icurisk.save_model(model, path)
    np.testing.assert_array_equal(risks(path, stays(kind, 2)), risks(model, stays(kind, 2)))
    training = model.training["stays"]
    with zipfile.ZipFile(path) as archive:
        assert b"secret" not in archive.read("model.json")
        shapes = [np.load(archive.open(n)).shape for n in archive.namelist() if n.endswith(".npy")]
    assert not any(training in shape for shape in shapes)


def test_a_fold_is_blind_to_the_other_stays_and_to_jobs(name, kind):
    spec, recipe = load_spec(**options(name, kind)), get_recipe(name)
    data = training_data(read_cohort(stays(kind, 1), spec), recipe, spec)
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
    one = fit_blend(recipe, data, replace(spec, jobs=1), rows)
    other = fit_blend(recipe, changed, replace(spec, jobs=2), rows)
    np.testing.assert_array_equal(data.features.values, before)
    np.testing.assert_array_equal(one.logit(before), other.logit(before))
    assert one.threshold_ == other.threshold_
