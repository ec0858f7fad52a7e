"""Held-out risks: no patient on both sides, and nothing learnt from the stays that are tested."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from registries import prepared, registry

from icurisk.errors import InputError, UsageError
from icurisk.sources.source import MIMIC_IV
from icurisk.validation.resampling import held_out_risks, refitted_risks
from icurisk.validation.splits import plan_splits
from icurisk.validation.statistics.metrics import auroc

SCHEMES = {
    "folds": {"folds": 4, "repeats": 2},
    "temporal": {"split": "temporal", "date": "admitted"},
    "site": {"split": "site", "site": "hospital"},
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_patient_stands_on_both_sides(scheme):
    _, data, spec = prepared(registry(), **SCHEMES[scheme])
    plan = plan_splits(data, spec)
    for split in plan.splits:
        assert not set(data.patients[split.train]) & set(data.patients[split.test])
    for repeat in range(plan.repeats):
        tested = np.concatenate([split.test for split in plan.splits if split.repeat == repeat])
        assert np.array_equal(np.sort(tested), plan.rows)


def test_repeats_are_dealt_anew():
    _, data, spec = prepared(registry(), **SCHEMES["folds"])
    splits = plan_splits(data, spec).splits
    assert len({tuple(split.test) for split in splits}) == 8


def test_a_temporal_split_trains_on_the_past_alone():
    table = registry()
    _, data, spec = prepared(table, **SCHEMES["temporal"])
    plan = plan_splits(data, spec)
    (split,), days = plan.splits, table["admitted"]
    assert days[split.train].max() < days[split.test].min()
    assert len(split.test) == pytest.approx(270, abs=5)
    assert plan.scheme["withheld"] == 900 - len(split.train) - len(split.test) > 0


def test_each_site_is_left_out_once():
    table = registry()
    _, data, spec = prepared(table, **SCHEMES["site"])
    for site, split in zip("ABC", plan_splits(data, spec).splits, strict=True):
        assert set(table["hospital"][split.test]) == {site}
        assert site not in set(table["hospital"][split.train])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "temporal"}, "Name the column with --date"),
        ({"split": "site"}, "Name the column with --site"),
        ({"split": "site", "site": "stay"}, "2 to 250 sites, and there are 900"),
        ({"split": "site", "site": "hospital", "repeats": 3}, "--repeats has no effect"),
        ({"split": "bootstrap"}, "holds no stay out"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(options, message):
    _, data, spec = prepared(registry(), **options)
    with pytest.raises(InputError, match=message):
        plan_splits(data, spec)


def test_mimics_shifted_dates_are_refused():
    _, data, spec = prepared(registry(), **SCHEMES["temporal"])
    with pytest.raises(UsageError, match="shifts each patient's dates"):
        plan_splits(replace(data, cohort=replace(data.cohort, source=MIMIC_IV)), spec)


@pytest.mark.parametrize(
    ("deaths", "folds", "message"),
    [(4, 10, "10 patients who died .* there are 4 and 96"), (5, 5, "there are 4 and 76")],
)
def test_too_few_deaths_give_the_counts(deaths, folds, message):
    table = registry(100, stays_a_patient=1).with_columns(died=pl.int_range(100) < deaths)
    _, data, spec = prepared(table, folds=folds)
    with pytest.raises(InputError, match=message):
        plan_splits(data, spec)


def test_test_outcomes_change_neither_risks_nor_the_threshold():
    table = registry(500, stays_a_patient=1)
    flipped = table.with_columns(died=(pl.col("died") == 1) ^ (pl.int_range(500) >= 400))
    train, test = np.arange(400), np.arange(400, 500)
    (risks, threshold), (same, also) = (
        refitted_risks(*prepared(each), train, test) for each in (table, flipped)
    )
    assert np.array_equal(risks, same)
    assert threshold == also


def test_patients_cannot_be_recognised_across_folds():
    # Each patient has a fingerprint and four stays with one outcome, and there is nothing else.
    rng = np.random.default_rng(0)
    marks = {f"mark{index}": rng.normal(size=150) for index in range(4)}
    table = pl.DataFrame({"person": np.arange(150), "died": rng.random(150) < 0.4, **marks})
    # Exact copies would be kept together even without the patient's id.
    table = pl.concat(table.with_columns(pl.col(*marks) + visit / 1e6) for visit in range(4))
    options = {
        "model": "boosting",
        "predictors": list(marks),
        "settings": {"effort": 0.1},
        "folds": 2,
    }

    def held_out_auroc(**more):
        recipe, data, spec = prepared(table, **options | more)
        return auroc(data.died, held_out_risks(recipe, data, spec).risks[0])

    assert held_out_auroc() < 0.6 < held_out_auroc(patient=None)


def test_any_number_of_jobs_gives_the_same_risks():
    one, two = (held_out_risks(*prepared(registry(400), folds=2, jobs=jobs)) for jobs in (1, 2))
    assert np.array_equal(one.risks, two.risks)
