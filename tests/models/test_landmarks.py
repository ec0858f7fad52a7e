"""The default model on event data: any hour, gaps, and the direction of its risks."""

import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.clinical.harm import harms
from icurisk.feature_sets.eligibility import exclusion_reasons
from icurisk.feature_sets.hourly.signals import signals_of
from icurisk.models import landmarks
from icurisk.models.course import features_at, risks_at
from icurisk.models.recipes import get_recipe
from icurisk.models.training import training_data
from icurisk.sources.simulation import simulate_cohort
from icurisk.spec import Spec

NAME, TIME = pl.col("variable"), pl.col("hours")
QUICK = {"settings": {"effort": 0.05}, "jobs": 1}


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(300, seed=11, layout="export").cohort


@pytest.fixture(scope="module")
def stays(cohort):
    """Some stays that are in the unit at hour 30, with nothing from after it."""
    rows = np.flatnonzero(exclusion_reasons(cohort, 30, False).is_null().to_numpy())
    return cohort.take(rows[:50]).until(30)


def risks(model, stays, events=None, hour=30.0):
    rows = np.arange(stays.stays.height)
    changed = stays if events is None else stays.with_events(events)
    return risks_at(model, changed, rows, np.full(len(rows), hour))


def test_each_landmark_learns_from_the_stays_that_were_in_the_unit(cohort):
    model = icurisk.train(cohort, hours=24, **QUICK).model
    for mark in model.blend.landmarks:
        present = cohort.stays.filter(exclusion_reasons(cohort, mark.hour, False).is_null())
        assert (mark.stays, mark.deaths) == (present["died"].count(), present["died"].sum())
    assert [mark.hour for mark in model.blend.landmarks] == [6, 24]
    hours = np.array([1.0, 24.0, 25.0])
    found = risks_at(model, cohort, np.zeros(3, int), hours)
    assert found["risk"].is_null().to_list() == [False, False, True]
    assert found["threshold"][1] == model.threshold != found["threshold"][0]


def test_with_enough_deaths_there_are_late_landmarks_and_blends_for_each_lacking_feed(
    cohort, monkeypatch, tmp_path
):
    monkeypatch.setattr(landmarks, "_DEATHS_FOR_DETAIL", 10)
    monkeypatch.setattr(landmarks, "_FEWEST_LATE", 10)
    monkeypatch.setattr(landmarks, "LANDMARK_HOURS", (96.0, 336.0))
    monkeypatch.setattr(landmarks, "MOST_STAYS", 150)
    icurisk.train(cohort, settings={"effort": 0.34}, threshold=0.4, out=tmp_path / "model")
    model = icurisk.load_model(tmp_path / "model")
    first, late = model.blend.landmarks
    assert (first.hour, first.stays, late.hour, model.last_hour) == (48, 150, 96, np.inf)
    assert model.threshold_at(np.array([2.0, 70.0, 400.0])).tolist() == [0.4] * 3

    rows = np.flatnonzero(exclusion_reasons(cohort, 48, False).is_null().to_numpy())
    no_gcs = cohort.with_events(cohort.events.filter(NAME != "GCS"))
    values = features_at(model, no_gcs, rows, np.full(len(rows), 48.0))
    same = np.isclose(model.logit(values), first.blends["GCS"].logit(values))
    assert same.mean() > 0.5


def test_who_has_a_seldom_recorded_vital_sign_teaches_nothing(cohort):
    survivors = np.flatnonzero(cohort.stays["died"].not_().fill_null(False).to_numpy())
    chosen = np.intersect1d(survivors, cohort.events.filter(NAME == "RespRate", TIME < 30)["stay"])
    kept = (NAME != "RespRate") | pl.col("stay").is_in(chosen.tolist())
    leaking = cohort.with_events(cohort.events.filter(kept))
    without = cohort.with_events(cohort.events.filter(NAME != "RespRate"))
    model = icurisk.train(leaking, hours=30, **QUICK).model

    def odds(source):
        return model.logit(features_at(model, source, chosen, np.full(len(chosen), 30.0)))

    assert abs(np.median(odds(leaking) - odds(without))) < 0.1
    fast = pl.when(NAME == "RespRate").then(35.0).otherwise("value")
    gasping = leaking.with_events(leaking.events.with_columns(value=fast))
    assert np.median(odds(gasping) - odds(without)) > 0.3


def test_a_short_stay_stands_on_its_patients_side_of_a_split(cohort):
    data = training_data(cohort, get_recipe("ensemble"), Spec())
    sides = [landmarks.stays_of(data, np.flatnonzero(data.patients % 2 == k)) for k in (0, 1)]
    assert sorted(np.concatenate(sides)) == list(range(cohort.stays.height))
    one, other = (set(cohort.stays["patient_id"].gather(side)) for side in sides)
    assert not one & other


def test_a_risk_depends_on_its_own_stay_and_hour_alone(hourly_model, cohort):
    rows, hours = np.array([5, 2, 5, 9]), np.array([3.0, 17.5, 40.0, 100.0])
    together = risks_at(hourly_model, cohort, rows, hours)["risk"]
    for row, hour, risk in zip(rows, hours, together, strict=True):
        alone = cohort.take(np.array([row])).until(hour)
        assert risks(hourly_model, alone, hour=hour)["risk"][0] == pytest.approx(risk, rel=1e-9)


def test_the_row_says_what_is_lacking(hourly_model, stays):
    lacking = risks(hourly_model, stays, stays.events.filter(~NAME.is_in(["GCS", "Urine"])))
    assert lacking["lacking"].str.contains("GCS, urine").all()
    assert lacking["risk"].is_not_null().all()


@pytest.mark.parametrize("latest_only", [False, True])
def test_a_grossly_abnormal_value_does_not_lower_the_risk(hourly_model, stays, latest_only):
    before = risks(hourly_model, stays)["risk"].to_numpy()
    latest = TIME.max().over("stay", "variable") == TIME
    for one in signals_of(hourly_model.inputs):
        if one.harm is None or one.name == "PaO2/FiO2":
            continue
        moved = NAME.is_in(one.sources) & (latest | (not latest_only))
        factor = NAME.cast(pl.String).replace_strict(one.harm.sources, default=1.0)
        for scale in harms()[one.name].scales.values():
            value = pl.when(moved).then(scale[-1] / factor).otherwise("value")
            after = risks(hourly_model, stays, stays.events.with_columns(value=value))["risk"]
            assert (after.to_numpy() < 0.95 * before).mean() <= 0.02, (one.name, scale[-1])


@pytest.mark.parametrize(("name", "value"), [("pH", 6.9), ("K", 8.5), ("HR", 25.0)])
def test_one_life_threatening_reading_raises_the_odds_clearly(hourly_model, stays, name, value):
    new = pl.select(
        stay=pl.int_range(stays.stays.height, dtype=pl.UInt32),
        hours=30.0,
        variable=pl.lit(name, pl.Categorical),
        value=value,
    )
    before, after = (
        risks(hourly_model, stays, events)["risk"].to_numpy()
        for events in (None, pl.concat([stays.events, new], how="diagonal"))
    )
    assert np.median(after / (1 - after) * (1 - before) / before) > 2
    assert after.min() > 0.7 * hourly_model.blend.death_rate_at(np.array([30.0]))[0]
