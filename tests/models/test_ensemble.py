"""`icurisk.Ensemble` is what `train` fits."""

import numpy as np
import polars as pl
import pytest
from registries import OPTIONS, registry

import icurisk
from icurisk.models.learners.base_learner import column_roles
from icurisk.models.recipes import get_recipe
from icurisk.models.soft_labels import soft_labels_of
from icurisk.models.training import fit_blend, training_data
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec


def test_on_a_table_it_gives_the_risks_of_train():
    table = registry().with_columns(noise=pl.when(pl.int_range(pl.len()) > 2).then("noise"))
    trained = icurisk.train(table, **OPTIONS, settings={"effort": 0.05}, seed=3).model
    X = table.select(OPTIONS["predictors"].split(","))
    model = icurisk.Ensemble(0.05, random_state=3).fit(X, table["died"], groups=table["person"])
    expected = icurisk.predict(trained, table).table["risk"]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-9)


def test_on_events_it_gives_them_with_emphasis_and_soft_labels(simulated_sets):
    recipe, spec = get_recipe("ensemble"), Spec(set="rich", settings={"effort": 0.02})
    data = training_data(read_cohort(simulated_sets / "set-a.tar.gz", spec), recipe, spec)
    values, died = data.features.values, data.died
    days = (data.stays[name].to_numpy() for name in ("hospital_days", "survival_days"))
    model = icurisk.Ensemble(0.02, **column_roles(data.features.columns))
    model.fit(values, died, data.patients, soft_labels_of(died, *days))
    expected = fit_blend(recipe, data, spec).logit(values)
    np.testing.assert_allclose(model.decision_function(values), expected, atol=1e-9)


@pytest.mark.parametrize("labels", [[0.5] * 19, [2] * 20, [np.nan] * 20])
@pytest.mark.parametrize("kind", [icurisk.Ensemble, icurisk.BoostedTrees])
def test_soft_labels_are_checked(kind, labels):
    with pytest.raises(icurisk.InputError, match="from 0 to 1 for each of 20 rows"):
        kind().fit(np.eye(20), np.arange(20) % 2, soft_labels=labels)
