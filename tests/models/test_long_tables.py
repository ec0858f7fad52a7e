import numpy as np
import pytest

import icurisk
from icurisk.models import blend
from icurisk.models.seen import SeenRows
from icurisk.sources.simulation import simulate_registry


@pytest.mark.parametrize(
    ("rows", "deaths", "folds"),
    [(9000, 4000, 5), (75_000, 9000, 3), (100_000, 5000, 2), (10**6, 3000, 5), (10**5, 99_000, 5)],
)
def test_fewer_folds_need_many_rows_and_many_of_each_outcome(rows, deaths, folds):
    assert blend.kept_fold_count((np.arange(rows) < deaths).astype(int)) == folds


def test_with_two_folds_a_training_stay_is_traced_to_the_learners_that_never_saw_it(monkeypatch):
    monkeypatch.setattr(blend, "_ENOUGH_ROWS", 10)
    monkeypatch.setattr(blend, "_ENOUGH_DEATHS", 10)
    left_out, logits = [], blend._logits
    monkeypatch.setattr(blend, "_logits", lambda ls, v: left_out.append(v) or logits(ls, v))
    table = simulate_registry(400)[0].drop_nulls(["HR", "Temp", "SysABP"])
    columns = {"outcome": "died", "predictors": ["Age", "HR", "Temp", "SysABP"]}
    model = icurisk.train(table, model="logistic", jobs=1, **columns).model
    assert [set(model.seen.fold_of(rows)) for rows in left_out if len(rows)] == [{0}, {1}]

    whole = icurisk.predict(model, table).table
    monkeypatch.setattr("icurisk.models.prediction._BLOCK_ROWS", 70)
    assert icurisk.predict(model, table, jobs=2).table.equals(whole)


def test_the_filters_do_not_depend_on_the_size_of_a_block(monkeypatch):
    values = np.random.default_rng(0).normal(size=(300, 2)).round(3)
    folds = np.arange(300) % 5
    whole = SeenRows.of(values, folds)
    found = whole.fold_of(values)
    monkeypatch.setattr("icurisk.models.seen._BLOCK_ROWS", 70)
    parts = SeenRows.of(values, folds)
    np.testing.assert_array_equal(parts.filters, whole.filters)
    np.testing.assert_array_equal(parts.fold_of(values), found)
    assert parts.rounded_chances == whole.rounded_chances
