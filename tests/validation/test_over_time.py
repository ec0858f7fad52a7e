"""Results by hour and by period, alerts over whole stays, and recalibration at every hour."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import icurisk
from icurisk.report.html import render
from icurisk.sources.simulation import simulate_cohort
from icurisk.validation import by_hour, development
from icurisk.validation.alerts import alert_results

pytestmark = pytest.mark.usefixtures("figures_not_saved")


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(600, seed=11, layout="export").cohort


@pytest.fixture(scope="module")
def evaluated(hourly_model, cohort):
    return icurisk.evaluate(cohort, model=hourly_model)


def alerts_of(risks, died, patients=None):
    """Each stay has its risks at hours 6, 12 and so on, and any death at hour 50."""
    rows = [(s, 6.0 * (i + 1), risk) for s, own in enumerate(risks) for i, risk in enumerate(own)]
    course = pl.DataFrame(rows, ["stay", "hour", "risk"], orient="row").with_columns(threshold=0.5)
    stays = pl.DataFrame(
        {
            "stay": range(len(risks)),
            "died": died,
            "patient": patients or range(len(risks)),
            "hours": 24.0,
            "death_hours": [50.0 if each else None for each in died],
        }
    )
    return alert_results(course, stays, None)


def test_alerts_are_counted_by_episode():
    risks = [[0.6, 0.7, 0.1, 0.5], [0.9, 0.1, 0.1, 0.1], [0.1, 0.1, 0.8, 0.8], [0.1] * 4, [0.2] * 4]
    found = alerts_of(risks, [True, False, True, True, False])
    assert found["alerts"] == 4
    names = ("per_100_days", "deaths_caught", "survivors_alerted", "died_after_alert")
    assert [found[name]["estimate"] for name in names] == pytest.approx([80, 2 / 3, 1 / 2, 2 / 3])
    assert found["warning_hours"]["estimate"] == (44 + 32) / 2


def test_more_stays_of_the_same_patients_do_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    risks, died = rng.random((200, 4)).tolist(), (rng.random(200) < 0.5).tolist()
    once, twice = alerts_of(risks, died), alerts_of(2 * risks, 2 * died, 2 * [*range(200)])
    for name in ("per_100_days", "deaths_caught", "warning_hours"):
        assert twice[name] == pytest.approx(once[name], rel=0.01)


def test_the_interval_of_the_alert_rate_agrees_with_a_bootstrap():
    rng = np.random.default_rng(1)
    risks = rng.random((500, 4))
    found = alerts_of(risks.tolist(), [True] * 500)["per_100_days"]
    counts = (np.diff((risks >= 0.5) * 1, prepend=0) == 1).sum(axis=1)
    limits = np.quantile(100 * rng.choice(counts, (4000, 500)).mean(axis=1), [0.025, 0.975])
    assert [found["low"], found["high"]] == pytest.approx(limits, rel=0.005)


def test_each_hour_is_judged_on_the_stays_then_in_the_unit(hourly_model, cohort, evaluated):
    at_6 = next(each for each in evaluated["by_hour"]["hours"] if each["hour"] == 6)
    table = icurisk.predict(hourly_model, cohort, at=6).table.hstack([cohort.stays["died"]])
    table = table.drop_nulls("risk")
    assert at_6["stays"] == table.height > 1.3 * evaluated["stays"]
    assert at_6["auroc"]["estimate"] == pytest.approx(roc_auc_score(table["died"], table["risk"]))
    ratio = table["died"].sum() / table["risk"].sum()
    assert at_6["observed_expected"]["estimate"] == pytest.approx(ratio)
    alone = icurisk.evaluate(cohort, model=hourly_model, at=6)
    assert alone["metrics"]["auroc"] == pytest.approx(at_6["auroc"])
    assert alone["threshold"] == pytest.approx(at_6["threshold"])
    page = render(evaluated.page)[0]
    assert all(title in page for title in ("By hour of the stay", "Alerts over whole", "Over time"))


def test_training_stays_are_recognised_at_another_hour(hourly_model):
    training = simulate_cohort(700, seed=3, layout="export").cohort
    overlap = icurisk.evaluate(training, model=hourly_model, at=6)["overlap"]
    assert overlap["overlaps"]
    assert overlap["new_stays"] is None
    with pytest.raises(icurisk.InputError, match="trained this model"):
        icurisk.recalibrate(hourly_model, training, at=6)


def test_no_patient_trains_the_model_that_gives_their_course(cohort, monkeypatch):
    tested = []

    def watched(model, whole, rows, *others):
        tested.append((set(whole.stays["patient_id"][rows]), model.blend.landmarks[0].stays))
        return by_hour.checked_course(model, whole, rows, *others)

    monkeypatch.setattr(development, "checked_course", watched)
    found = icurisk.train(cohort, settings={"effort": 0.02}, folds=2, report=True)
    (first, trained_without_first), (second, trained_without_second) = tested
    assert not first & second
    at_6 = next(each for each in found["by_hour"]["hours"] if each["hour"] == 6)
    assert trained_without_first + trained_without_second == at_6["stays"]
    at_48 = next(each for each in found["by_hour"]["hours"] if each["hour"] == 48)
    assert at_48["auroc"] == pytest.approx(found["metrics"]["auroc"])


def test_recalibration_holds_at_early_hours_too(hourly_model, cohort, tmp_path):
    # Here, unlike in training, nobody dies after a short stay.
    lives = pl.col("hours_observed") < 48
    stays = cohort.stays.with_columns(
        died=pl.col("died") & ~lives, death_hours=pl.when(~lives).then("death_hours")
    )
    local = replace(cohort, stays=stays)
    found = icurisk.recalibrate(hourly_model, local, out=tmp_path / "local.icurisk")
    assert found["by_hour"][0]["shift"] < -0.2
    for hour in (6, 48):
        table = icurisk.predict(tmp_path / "local.icurisk", local, at=hour).table
        deaths = stays["died"].filter(table["risk"].is_not_null()).sum()
        assert table["risk"].sum() == pytest.approx(deaths, rel=0.01)
        assert table["prediction"].equals(
            icurisk.predict(hourly_model, local, at=hour).table["prediction"]
        )


def test_a_feed_that_is_lost_shows_in_its_period(hourly_model, cohort):
    late = (cohort.stays["admitted_at"].dt.year() == 2023).gather(cohort.events["stay"])
    lost = cohort.with_events(cohort.events.filter(~(late & (pl.col("variable") == "GCS"))))
    found = icurisk.evaluate(lost, model=hourly_model, at=24, period="year")
    periods = {each["period"]: each for each in found["by_period"]["periods"]}
    assert periods["2023"]["measured"]["GCS"] == 0 < periods["2022"]["measured"]["GCS"] - 0.9
    assert periods["2023"]["completeness"] < periods["2022"]["completeness"]
    assert "Far fewer stays have GCS in 2023" in render(found.page)[0]


def test_drift_in_a_column_of_risks_shows_in_its_period():
    rng = np.random.default_rng(0)
    odds, year = rng.normal(-2, 1.5, 3000), rng.integers(2020, 2023, 3000)
    table = pl.DataFrame(
        {
            "risk": expit(odds),
            "died": rng.random(3000) < expit(odds + (year == 2022)),
            "when": [f"{y}-0{rng.integers(1, 10)}-1{rng.integers(10)}" for y in year],
        }
    )
    found = icurisk.evaluate(table, risk="risk", outcome="died", date="when", period="year")
    last = table.filter(year == 2022)
    ratio = found["by_period"]["periods"][-1]["observed_expected"]["estimate"]
    assert ratio == pytest.approx(last["died"].sum() / last["risk"].sum())
    assert "More died than expected: 2022." in render(found.page)[0]
