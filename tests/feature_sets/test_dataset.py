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
        event_store=pl.concat([late, cohort.events]),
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


def test_a_models_column_that_is_not_computed_is_an_error():
    data = build_dataset(cohort_of([(0, 1, "GCS", 9)]), FEATURE_SETS["rich"], Spec())
    renamed = [replace(c, name=c.name.replace("GCS.", "Coma.")) for c in data.features.columns]
    with pytest.raises(InputError, match=r"needs the columns Coma\.mean"):
        data.aligned(renamed)


def test_only_what_a_source_cannot_record_becomes_missing():
    events = [(0, -2, "BUN", 30), (0, 1, "BUN", 20), (0, 1, "HR", 80)]
    stays = [{"admission_type": "medical", "hours_before_icu": 3.0, "earlier_stays": 1.0}]
    mimic = cohort_of(events, stays, [(0, "4280", 9, False)], "mimic-iii")
    trained = build_dataset(mimic, FEATURE_SETS["rich"], Spec()).features
    challenge = cohort_of(events[1:], layout="physionet2012")
    data = build_dataset(challenge, FEATURE_SETS["rich"], Spec(), trained.inputs)
    values = data.aligned(trained.columns)[0].features.values
    lost = np.isnan(values[0]) & ~np.isnan(trained.values[0])
    names = {column.name for column, gone in zip(trained.columns, lost, strict=True) if gone}
    assert names == data.features.unrecorded
    assert {"BUN.before", "AdmissionType", "EarlierStays"} < names
