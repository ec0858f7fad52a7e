"""At which hour `predict` judges each stay."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from running import icurisk_command
from units import EXPORTED, NOW, export, stay

import icurisk
from icurisk.sources.simulation import simulate_cohort, simulate_registry

WINDOW_MODEL = Path(__file__).parent / "format-1" / "records-ensemble.icurisk"
CRASH = [(118, "Lactate", 14), (118, "GCS", 3)]


def rows(model, data, **options):
    table = icurisk.predict(model, data, **options).table
    return {row["stay_id"]: row for row in table.to_dicts()}


def hours(found):
    return {name: row["hour"] for name, row in found.items()}


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(60, seed=8, layout="export").cohort


@pytest.mark.parametrize("spec", [None, EXPORTED])
def test_a_stay_that_goes_on_is_judged_now_and_a_finished_one_at_hour_48(hourly_model, spec):
    data = export(
        stay("new", 3),
        stay("day 2", 30),
        stay("day 5", 120, changes=CRASH),
        stay("ended", 120, ended=True, changes=CRASH),
        stay("short", 30, ended=True),
        stay("just in", 0.5),
    )
    found = rows(hourly_model, data, spec=spec)
    expected = {"new": 3, "day 2": 30, "day 5": 120, "ended": 48, "short": None, "just in": None}
    assert hours(found) == expected
    assert found["day 5"]["risk"] > 3 * found["ended"]["risk"]
    assert found["short"]["note"] == "left the ICU within 48 hours"
    assert found["just in"]["note"] == "in the ICU for less than an hour"
    earlier = rows(hourly_model, data, spec=spec, at=48)
    assert earlier["day 5"]["risk"] == pytest.approx(found["ended"]["risk"])
    assert earlier["day 2"]["note"] == "not yet observed for 48 hours"


def test_a_stay_is_not_judged_at_its_last_hour(hourly_model):
    data = export(stay("left", 30, ended=True), stay("still in", 30))
    assert hours(rows(hourly_model, data, at=30)) == {"left": None, "still in": 30}
    course = hourly_model.predict(data, every=10)
    assert course.group_by("stay_id").agg("hour").sort("stay_id")["hour"].to_list() == [
        [10, 20],
        [10, 20, 30],
    ]


def test_a_feed_that_has_stopped_gives_an_older_risk_and_then_none(hourly_model):
    data = export(
        stay("late", 60, charted=50),
        stay("stopped", 60, charted=30),
        stay("never", 5, charted=0),
        stay("no labs", 60, without=["Lactate", "BUN"]),
    )
    found = rows(hourly_model, data, spec=EXPORTED)
    assert hours(found) == {"late": 50, "stopped": None, "never": None, "no labs": 60}
    assert "no readings in the last 10 hours" in found["late"]["note"]
    assert found["stopped"]["note"] == "no readings for over 24 hours"
    assert found["never"]["note"] == "no readings in the ICU yet"
    assert "lacks labs" in found["no labs"]["note"]
    course = hourly_model.predict(data, every=12, spec=EXPORTED).filter(stay_id="stopped")
    assert course["risk"].is_null().to_list() == [False, False, False, True, True]
    assert "no vital signs" not in (course["note"][1] or "")
    assert course["note"][-1] == "no readings after hour 30"


def test_long_after_training_ends_a_record_with_little_in_it_has_no_risk(hourly_model):
    little = ["GCS", "Lactate", "BUN"]
    data = export(stay("little", 120, without=little), stay("no GCS", 120, without=["GCS"]))
    for options in ({}, {"at": 100}):
        found = rows(hourly_model, data, **options)
        assert found["little"]["risk"] is None
        assert found["little"]["note"].startswith("too little is measured")
        assert found["no GCS"]["risk"] > 0
    course = hourly_model.predict(data, every=36).filter(stay_id="little")
    assert course["risk"].is_null().to_list() == [False, False, True]


def test_one_feed_that_stops_is_named_with_its_age(hourly_model):
    data = export(stay("a", 60))
    time = pl.col("time")
    late = pl.col("variable").is_in(["Lactate", "BUN"]) & (time > time.min() + pl.duration(hours=9))
    found = rows(hourly_model, data | {"events": data["events"].filter(~late)})
    assert "no labs for 50 hours" in found["a"]["note"]


def test_without_a_discharge_column_an_outcome_or_old_data_ends_a_stay(hourly_model):
    data = export(
        stay("now", 100),
        stay("died", 100, died=1, changes=[(95, "GCS", 3)]),
        stay("survived", 100, died=0, ago=100),
        stay("last month", 100, ago=700),
        drop=["discharged_at"],
    )
    expected = {"now": 100, "died": 48, "survived": 48, "last month": 48}
    assert hours(rows(hourly_model, data)) == expected
    assert hours(rows(hourly_model, data, spec=EXPORTED)) == expected


def test_without_a_discharge_column_the_end_of_the_data_is_never_judged(hourly_model):
    data = export(
        stay("brief", 10, died=1, ago=700), stay("now", 5, died=0), drop=["discharged_at"]
    )
    assert hours(rows(hourly_model, data, spec=EXPORTED)) == {"brief": None, "now": 5}


def test_a_model_of_one_window_gives_no_risk_before_it_or_after_it():
    data = export(stay("before", 30), stay("at", 48), stay("after", 120, changes=CRASH))
    found = rows(WINDOW_MODEL, data)
    assert hours(found) == {"before": None, "at": 48, "after": None}
    assert "--at 48" in found["after"]["note"]
    assert rows(WINDOW_MODEL, data, at=48)["after"]["risk"] == pytest.approx(found["at"]["risk"])
    for option in ("at", "every"):
        with pytest.raises(icurisk.UsageError, match="only at hour 48"):
            icurisk.predict(WINDOW_MODEL, data, **{option: 6})


@pytest.mark.parametrize("layout", ["export", "physionet2012"])
def test_data_of_day_1_alone_gives_the_risk_at_its_end_or_none(hourly_model, layout):
    whole = simulate_cohort(40, seed=8, layout=layout).cohort
    day_1 = whole.with_events(whole.events.filter(pl.col("hours") <= 24))
    found = icurisk.predict(hourly_model, day_1).table.with_row_index().drop_nulls("risk")
    assert found.height == icurisk.predict(hourly_model, whole).table["risk"].count() > 20
    assert found["hour"].is_between(20, 24).all()
    assert found["note"].str.contains("no readings after hour 2").all()
    first = found.row(0, named=True)
    then = icurisk.predict(hourly_model, whole, at=first["hour"]).table["risk"][first["index"]]
    assert first["risk"] == pytest.approx(then)
    windowed = icurisk.predict(WINDOW_MODEL, day_1).table
    assert windowed["risk"].count() == 0
    assert windowed["note"][first["index"]] == "no readings in the 12 hours before hour 48"
    with pytest.raises(icurisk.InputError, match="no readings in the 16 hours before hour 48"):
        icurisk.evaluate(day_1, model=hourly_model)


def test_a_challenge_record_that_stops_early_keeps_its_hours(hourly_model):
    whole = simulate_cohort(10, seed=8).cohort
    early = whole.with_events(whole.events.filter((pl.col("stay") > 0) | (pl.col("hours") < 20)))
    usual = icurisk.predict(hourly_model, early).table
    assert usual["hour"].to_list() == [48] * 10
    assert "no vital signs for" in usual["note"][0]
    course = icurisk.predict(hourly_model, early, every=24).table.filter(hour=48)
    assert course["risk"].to_list() == pytest.approx(usual["risk"].to_list())


def test_a_course_is_the_risks_at_its_hours_and_sees_nothing_later(hourly_model, cohort):
    course = icurisk.predict(hourly_model, cohort, every=6).table
    assert course["stay_id"].unique(maintain_order=True).equals(cohort.stays["stay_id"])
    assert (course["risk"].is_null() <= course["note"].is_not_null()).all()
    known_then = cohort.with_events(cohort.events.filter(pl.col("hours") <= 18))
    at_18 = icurisk.predict(hourly_model, known_then, at=18).table.drop_nulls("risk")
    assert course.filter(hour=18)["risk"].to_list() == pytest.approx(at_18["risk"].to_list())
    given = course.drop_nulls("risk")
    reached = given["risk"].to_numpy() >= hourly_model.threshold_at(given["hour"].to_numpy())
    assert np.array_equal(given["prediction"], reached)


def test_past_the_hours_of_a_short_model_there_is_no_risk(hourly_model):
    blend = replace(
        hourly_model.blend, landmarks=hourly_model.blend.landmarks[:1], reference_hour=6
    )
    short = replace(hourly_model, blend=blend, hours=6.0)
    found = rows(short, export(stay("early", 5), stay("late", 30)))
    assert hours(found) == {"early": 5, "late": None}
    assert found["late"]["note"].startswith("past hour 6")


def test_hours_that_cannot_be_given_are_refused(hourly_model, cohort):
    for options, message in (({"at": 0.5}, "start at hour 1"), ({"at": 6, "every": 6}, "either")):
        with pytest.raises(icurisk.UsageError, match=message):
            icurisk.predict(hourly_model, cohort, **options)
    table = simulate_registry(200)[0]
    with pytest.raises(icurisk.UsageError, match="trained on time series"):
        icurisk.predict(hourly_model, table)
    with pytest.raises(icurisk.UsageError, match="at=48 or less"):
        icurisk.predict(hourly_model, simulate_cohort(5).cohort, at=72)
    model = icurisk.train(table, model="logistic", outcome="died", predictors="Age").model
    with pytest.raises(icurisk.UsageError, match="no hours"):
        icurisk.predict(model, table, at=6)


def test_the_command_gives_a_simulated_ward_its_latest_risks(hourly_model, tmp_path):
    icurisk.save_model(hourly_model, model := tmp_path / "m.icurisk")
    icurisk.simulate(stays=8, layout="ward", out=tmp_path / "ward")
    run = icurisk_command("predict", model, tmp_path / "ward", "--out", tmp_path / "risks.csv")
    assert run.exit_code == 0, run.stderr
    table = pl.read_csv(tmp_path / "risks.csv")
    assert table.columns == ["stay_id", "risk", "prediction", "note", "hour"]
    assert table["hour"].drop_nulls().n_unique() >= 6


STOPPED = (stay("now", 30), stay("late", 20, ago=10), stay("stopped", 48, ago=72))


def moved(data, by):
    return {name: frame.with_columns(pl.col(pl.Datetime) + by) for name, frame in data.items()}


@pytest.mark.parametrize("drop", [[], ["discharged_at"]])
def test_other_stays_show_that_a_feed_has_stopped(hourly_model, drop):
    data = export(*STOPPED, stay("never", 72, charted=0), drop=drop)
    found = rows(hourly_model, data)
    assert hours(found) == {"now": 30, "late": 20, "stopped": None, "never": None}
    assert "no readings in the last 10 hours" in found["late"]["note"]
    assert found["never"]["note"] == "no readings in the ICU yet"
    alone = rows(hourly_model, export(STOPPED[1]))
    assert found["late"]["risk"] == pytest.approx(alone["late"]["risk"], rel=1e-12)
    assert rows(WINDOW_MODEL, data)["stopped"]["note"] == "no readings for over 24 hours"
    course = icurisk.predict(hourly_model, data, every=24).table.filter(stay_id="stopped")
    assert "no readings in the last 72 hours" in course["note"][-1]
    shown = {each["stay_id"]: each["risk"] for each in icurisk.ward(hourly_model, data)["stays"]}
    assert shown == {name: row["risk"] for name, row in found.items()}


def test_a_database_is_as_late_as_the_clock_unless_it_is_a_copy(hourly_model, tmp_path):
    def database(name, hours_ago, **columns):
        now = datetime.now().astimezone().replace(tzinfo=None)
        data = moved(
            export(stay("a", 30, died=0), **columns), now - NOW - timedelta(hours=hours_ago)
        )
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            for table, frame in data.items():
                frame.to_pandas().to_sql(table, connection, index=False)
        return tmp_path / name, data["events"]["time"].max()

    assert hours(rows(hourly_model, database("live.db", 0)[0])) == {"a": 30}
    assert hours(rows(hourly_model, database("view.db", 0, drop=["discharged_at"])[0])) == {"a": 30}
    stopped, copied = database("stopped.db", 72)
    result = icurisk.predict(hourly_model, stopped)
    assert result.table["note"].to_list() == ["no readings for over 24 hours"]
    assert "exported_at" in result.notices[0]
    copy = rows(hourly_model, stopped, spec={"stays": {"exported_at": copied}})
    assert hours(copy) == {"a": 30}


def test_a_reading_dated_in_the_future_moves_no_stay(hourly_model):
    now = datetime.now().astimezone().replace(tzinfo=None)
    data = moved(export(stay("a", 30), stay("b", 20)), now - NOW)
    mistyped = data["events"].tail(1).with_columns(pl.col("time").dt.offset_by("10y"))
    found = rows(hourly_model, data | {"events": pl.concat([data["events"], mistyped])})
    assert found == rows(hourly_model, data)


@pytest.mark.parametrize("others", [0, 2])
@pytest.mark.parametrize("extreme", [("BUN", 240), ("Lactate", 28), ("Lactate", 0.2)])
def test_one_very_sick_patient_does_not_stop_a_ward(hourly_model, others, extreme):
    well = (stay(f"well {number}", 6) for number in range(others))
    found = rows(hourly_model, export(stay("sick", 6, changes=[(0, *extreme)]), *well))
    assert all(row["risk"] for row in found.values())


def test_the_zeros_of_one_disconnected_line_do_not_stop_a_ward(hourly_model):
    data = export(stay("a", 6, changes=[(2, "NIMAP", 0)]), stay("b", 6, without=["NIMAP"]))
    assert hours(rows(hourly_model, data)) == {"a": 6, "b": 6}


@pytest.mark.parametrize(("hours_in", "noticed"), [(3, False), (60, True)])
def test_few_tests_are_no_finding_in_the_first_hours(hourly_model, hours_in, noticed):
    untested = (stay(f"{number}", hours_in, without=["BUN"]) for number in range(20))
    notices = icurisk.predict(hourly_model, export(stay("tested", hours_in), *untested)).notices
    assert any(notice.startswith("Far fewer") for notice in notices) == noticed
