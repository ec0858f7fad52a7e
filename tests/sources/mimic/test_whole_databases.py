"""Whole databases: the two open demos, and simulated ones."""

import csv
import gzip
from datetime import datetime
from statistics import mean

import polars as pl
import pytest

import icurisk
from icurisk.sources.reading import read_cohort
from icurisk.sources.simulation import simulate_cohort
from icurisk.sources.simulation.mimic import UNUSED_ROWS_PER_USED, write_mimic_iii
from icurisk.spec import Spec


@pytest.mark.parametrize(
    ("version", "hours", "stays", "deaths"),
    [("iii", 48, 71, 26), ("iii", 24, 110, 33), ("iv", 48, 74, 12), ("iv", 24, 117, 14)],
)
def test_the_demos_cohorts(real_data, version, hours, stays, deaths):
    table = icurisk.features(real_data / f"mimic-{version}-demo", hours=hours).table
    assert (table.height, table["died"].sum()) == (stays, deaths)


def raw_rows(folder, table, column, wanted):
    path = next(p for p in folder.rglob("*.csv.gz") if p.name.lower() == f"{table}.csv.gz")
    with gzip.open(path, "rt", newline="", encoding="utf-8") as file:
        rows = csv.reader(file)
        header = next(rows)
        position = header.index(column)
        return [dict(zip(header, row, strict=True)) for row in rows if row[position] in wanted]


@pytest.mark.parametrize(("version", "key"), [("iii", "icustay_id"), ("iv", "stay_id")])
def test_features_equal_a_plain_computation_from_the_raw_rows(real_data, version, key):
    folder = real_data / f"mimic-{version}-demo"
    table = icurisk.features(folder, set="steinmeyer").table.gather_every(6)
    stays = raw_rows(folder, "icustays", key, set(table["stay_id"]))
    labs = raw_rows(folder, "labevents", "subject_id", set(table["patient_id"]))
    chart = raw_rows(folder, "chartevents", key, set(table["stay_id"]))
    compared = 0
    for stay in stays:

        def readings(rows, column, *items, stay=stay):
            start = datetime.fromisoformat(stay["intime"])
            timed = [
                ((datetime.fromisoformat(row["charttime"]) - start).total_seconds(), row)
                for row in rows
                if row[column] == stay[column] and int(row["itemid"]) in items
            ]
            return [
                (seconds, float(row["valuenum"]))
                for seconds, row in timed
                if 0 <= seconds <= 48 * 3600 and row["valuenum"] and row.get("error") != "1"
            ]

        parts = [dict(readings(chart, key, item)) for item in (220739, 223901, 223900)]
        whole = set(parts[0]) & set(parts[1]) & set(parts[2])
        expected = {
            "HR": readings(chart, key, 211, 220045),
            "Temp": readings(chart, key, 676, 223762)
            + [(time, (value - 32) / 1.8) for time, value in readings(chart, key, 678, 223761)],
            "BUN": readings(labs, "subject_id", 51006),
            "K": readings(labs, "subject_id", 50971, 50822),
            "lab 50902 Chloride": readings(labs, "subject_id", 50902),
        }
        if whole and all(len(part) == len(whole) for part in parts):
            expected["GCS"] = [(time, sum(part[time] for part in parts)) for time in whole]
        ours = table.filter(stay_id=stay[key]).row(0, named=True)
        for name, series in expected.items():
            values = [value for _, value in sorted(series) if value > 0]
            if values:
                found = [
                    ours[f"{name}_{statistic}"] for statistic in ("min", "max", "mean", "last")
                ]
                assert found == pytest.approx([min(values), max(values), mean(values), values[-1]])
                compared += 1
    assert compared > 5 * len(stays) > 50


def test_a_challenge_model_predicts_on_mimic_and_the_reverse(
    real_data, simulated_sets, logistic_file
):
    demo = real_data / "mimic-iv-demo"
    assert icurisk.predict(logistic_file, demo).table["risk"].count() == 74
    model = icurisk.train(demo, model="logistic").model
    # A model of one hour stops at the many labs that records never have, until they are confirmed.
    with pytest.raises(icurisk.InputError, match="'AnionGap': it is empty") as stop:
        icurisk.predict(model, simulated_sets / "set-b.tar.gz")
    absent = str(stop.value).rpartition("confirm=")[2].split('"')[1]
    back = icurisk.predict(model, simulated_sets / "set-b.tar.gz", confirm=absent)
    assert back.table["risk"].count() == 500
    assert "lack" in " ".join(back.notices)


def test_a_simulated_database_reads_back_as_it_was_drawn(tmp_path):
    drawn = [simulate_cohort(30, 1, "mimic-iii", first).cohort for first in (0, 30)]
    write_mimic_iii(drawn, tmp_path)
    ours, theirs = (read_cohort(data, Spec()) for data in (tmp_path, drawn))
    alike = ["stay_id", "patient_id", "sex", "icu_type", "admission_type", "earlier_stays", "died"]
    assert ours.stays[alike].equals(theirs.stays[alike])
    assert (ours.stays["age"] - theirs.stays["age"]).filter(
        ours.stays["age"] < 90
    ).abs().max() < 1.01
    assert sorted(ours.diagnoses.rows()) == sorted(theirs.diagnoses.rows())

    def in_stay(cohort):
        # Of two weights at one time, the reader keeps one.
        events = cohort.events.filter(pl.col("hours") >= 0, pl.col("variable") != "Weight")
        return sorted(events[:, :4].rows())

    assert in_stay(ours) == in_stay(theirs)
    items = pl.read_csv(tmp_path / "CHARTEVENTS.csv.gz", columns=["ITEMID"])["ITEMID"]
    assert (items >= 300_000).sum() == UNUSED_ROWS_PER_USED * (items < 300_000).sum()
