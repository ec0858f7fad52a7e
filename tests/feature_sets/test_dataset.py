from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from handmade import cohort_of

from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.dataset import build_dataset
from icurisk.sources.simulation import simulate_cohort
from icurisk.spec import Spec

STAYS = [
    ({}, None, None),
    ({"hours_observed": 48.0}, None, None),
    ({"age": 17.9}, "aged under 18", "aged under 18"),
    ({"neonatal": True}, "neonatal unit", "neonatal unit"),
    ({"death_hours": -1.0}, "died before ICU admission", "died before ICU admission"),
    ({"death_hours": 30.0}, "died within 48 hours", None),
    ({"death_hours": 5.0, "hours_observed": 5.0}, "died within 48 hours", None),
    ({"hours_observed": 47.9}, "left the ICU within 48 hours", None),
    (
        {"hours_observed": 10.0, "ongoing": True},
        "not yet observed for 48 hours",
        "not yet observed for 24 hours",
    ),
]


@pytest.mark.parametrize(("name", "expected"), [("steinmeyer", 1), ("saps2", 2)])
def test_each_excluded_stay_has_its_reason(name, expected):
    data = build_dataset(cohort_of(stays=[row[0] for row in STAYS]), FEATURE_SETS[name], Spec())
    assert data.reasons.to_list() == [row[expected] for row in STAYS]
    flow = data.flow()
    assert flow["stays"] + sum(flow["excluded"].values()) == flow["read"] == len(STAYS)
    assert len(data.features.values) == flow["stays"]


@pytest.mark.parametrize("name", ["rich", "steinmeyer", "steinmeyer-mimic", "saps2"])
def test_nothing_after_the_window_changes_a_feature(name):
    cohort = simulate_cohort(60, layout="mimic-iii").cohort
    hours = FEATURE_SETS[name].default_hours
    late = cohort.events.with_columns(hours=hours + 0.01 + pl.col("hours").abs())
    observed = pl.col("hours_observed")
    changed = replace(
        cohort,
        events=pl.concat([late, cohort.events]),
        stays=cohort.stays.with_columns(
            ~pl.col("died"),
            pl.col("hospital_days") + 9,
            pl.when(observed >= hours).then(observed + 99).otherwise(observed),
        ),
        diagnoses=cohort.diagnoses.with_columns(
            code=pl.when("current").then(pl.lit("042")).otherwise("code")
        ),
    )
    before, after = (build_dataset(c, FEATURE_SETS[name], Spec()) for c in (cohort, changed))
    np.testing.assert_array_equal(before.features.values, after.features.values)


def test_a_window_longer_than_the_source_holds_is_refused():
    with pytest.raises(UsageError, match="first 48 hours"):
        build_dataset(simulate_cohort(5).cohort, FEATURE_SETS["steinmeyer"], Spec(hours=72))


def test_an_unknown_outcome_is_excluded_and_never_a_survival():
    cohort = cohort_of(stays=[{"died": None}, {"died": True}, {}])
    data = build_dataset(cohort, FEATURE_SETS["steinmeyer"], Spec()).labelled()
    assert data.died.tolist() == [1, 0]
    assert data.flow()["excluded"] == {"outcome unknown": 1}


@pytest.mark.parametrize(
    ("died", "message"), [(None, "no stay has an outcome"), (False, "0 deaths and 2 survivors")]
)
def test_training_needs_both_outcomes(died, message):
    data = build_dataset(cohort_of(stays=[{"died": died}] * 2), FEATURE_SETS["steinmeyer"], Spec())
    with pytest.raises(InputError, match=message):
        data.labelled()


def test_stays_admissions_and_patients_are_counted_apart():
    stays = [{"patient_id": p, "admission_id": a} for p, a in ("q1", "q1", "p2", "q3")]
    data = build_dataset(cohort_of(stays=stays), FEATURE_SETS["steinmeyer"], Spec())
    assert [data.flow()[name] for name in ("stays", "admissions", "patients")] == [4, 3, 2]
    assert data.patients.tolist() == [0, 0, 1, 0]
