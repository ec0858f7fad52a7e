"""Scores and day-one features from time series."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from handmade import cohort_of, features_of

import icurisk
from icurisk.scores.catalogue import score_names
from icurisk.sources.cohort import Meaning
from icurisk.sources.simulation import simulate_cohort


def stay(events=(), diagnoses=(), layout="mimic-iii", **descriptors):
    descriptors = {"admission_type": "medical", **descriptors}
    codes = [(0, *diagnosis) for diagnosis in diagnoses]
    return cohort_of([(0, *event) for event in events], [descriptors], codes, layout)


def scored(name="saps2", *arguments, **descriptors):
    return icurisk.score(name, stay(*arguments, **descriptors)).table.row(0, named=True)


GAS = [(5, "FiO2", 0.55), (6, "PaO2", 55)]


@pytest.mark.parametrize(
    ("item", "events", "points"),
    [
        ("temperature", [(1, "Temp", 36.5), (2, "Temp", 39.5)], 3),
        ("temperature", [(1, "Temp", 36.5), (2, "Temp", 98.9)], 0),
        ("heart_rate", [(1, "HR", 38), (2, "HR", 165)], 11),
        ("heart_rate", [(-0.1, "HR", 38), (0, "HR", 60), (24, "HR", 130), (24.1, "HR", 38)], 4),
        ("systolic_pressure", [(1, "NISysABP", 60), (2, "SysABP", 205)], 13),
        ("urine", [(1, "UrineIrrigant", 3000), (2, "Urine", 3200)], 11),
        ("urine", [(1, "UrineIrrigant", 3000)], None),
        ("urine", [(2, "Urine", 0)], 11),
        ("urine", [(2, "Urine", 500), (2, "Urine", 500)], 0),
        ("oxygenation", [(4, "MechVent", 1), *GAS], 9),
        ("oxygenation", [(4, "CPAP", 1), *GAS], 9),
        ("oxygenation", [(-1, "MechVent", 1), (-1, "FiO2", 1), (1, "PaO2", 80)], 11),
        ("oxygenation", [(6.5, "MechVent", 1), *GAS], 9),
        ("oxygenation", GAS, 0),
        ("oxygenation", [(4, "MechVent", 1), (5, "MechVent", 0), *GAS], None),
        ("oxygenation", [*GAS, (12, "MechVent", 1), (12, "FiO2", 0.4), (13, "PaO2", 120)], 6),
    ],
)
def test_the_worst_value_of_the_first_day(item, events, points):
    assert scored("saps2", events)[f"{item}_points"] == points


def test_worked_example_of_a_stay_of_eight_hours():
    values = [("HR", 69.5), ("HR", 110), ("SysABP", 105), ("SysABP", 200), ("Temp", 37.2)]
    values += [("FiO2", 0.4), ("PaO2", 60), ("Urine", 200), ("K", 2.9), ("Na", 145), ("GCS", 10)]
    row = scored("saps2", [(3, *value) for value in values], age=67.0, hours_observed=8.0)
    assert (row["score"], row["urine_points"]) == (37, 4)
    assert row["risk"] == pytest.approx(0.196366, abs=5e-7)


@pytest.mark.parametrize(
    ("codes", "points"),
    [
        ([("4019", 9)], 0),
        ([("042", 9)], 17),
        ([("1977", 9), ("20300", 9)], 10),
        ([("1991", 9)], 9),
        ([("1992", 9), ("20530", 9), ("B20", 9), ("C801", 10)], 0),
        ([("C7951", 10)], 9),
        ([("C9100", 10), ("B20", 10)], 17),
    ],
)
def test_the_most_severe_chronic_disease(codes, points):
    assert (
        scored("saps2", [], [(*code, True) for code in codes])["chronic_disease_points"] == points
    )


def test_only_the_score_sees_this_admissions_diagnoses():
    cohort = stay([(1, "HR", 80)], [("042", 9, True), ("1977", 9, False)])
    assert icurisk.features(cohort, set="saps2").table["ChronicDisease"][0] == "metastatic cancer"
    result = icurisk.score("saps2", cohort)
    assert result.table["chronic_disease_points"][0] == 17
    assert any("coded at discharge" in notice for notice in result.notices)


def test_features_take_the_end_that_earns_more_or_lies_further_from_normal():
    ends = {"HR": (38, 165), "K": (3.1, 4.4), "Na": (138, 150), "Temp": (34, 37), "GCS": (7, 15)}
    events = [(hour, name, pair[hour]) for name, pair in ends.items() for hour in (0, 1)]
    events += [(1, "UrineIrrigant", 500), (2, "Urine", 100), (25, "GCS", 3)]
    features = features_of(stay(events), "saps2")
    assert [features[name][0] for name in (*ends, "Urine")] == [38, 3.1, 150, 37, 7, 0]


def test_every_stay_has_a_row():
    stays = [{"age": 5.0}, {"hours_observed": 3.0, "ongoing": True}, {"death_hours": 2.0}]
    table = icurisk.score("saps2", cohort_of([(2, 1, "HR", 30)], stays)).table
    assert table["score"].to_list() == [None, None, 23]
    assert table["note"].to_list()[:2] == ["aged under 18", "not yet observed for 24 hours"]


def test_an_export_is_partial_for_what_it_never_charts():
    result = icurisk.score("saps2", stay([(1, "HR", 80), *GAS], layout="export"))
    assert {"oxygenation", "bilirubin"} < set(result["flow"]["partial"])
    assert "heart_rate" not in result["flow"]["partial"]


def test_an_export_gives_chronic_disease_as_a_column():
    cohort = replace(
        stay([(1, "HR", 80)], layout="export"),
        diagnoses=None,
        clinical=pl.DataFrame({"disease": ["AIDS"], "type": ["unscheduled surgical"]}),
        meanings={"disease": Meaning("ChronicDisease"), "type": Meaning("AdmissionType")},
    )
    row = icurisk.score("saps2", cohort).table.row(0, named=True)
    assert (row["chronic_disease_points"], row["admission_type_points"]) == (17, 6)


def test_another_window_gets_no_published_risk():
    cohort = simulate_cohort(20, layout="mimic-iii")[0]
    result = icurisk.score("saps2", cohort, hours=12)
    assert result["flow"]["no_risk"].endswith("first 24 hours, not 12")
    assert icurisk.score("saps2", cohort).table["risk"].is_not_null().any()


@pytest.mark.parametrize("name", score_names())
def test_a_stays_points_depend_on_that_stay_alone(name):
    cohort = simulate_cohort(40, layout="mimic-iii")[0]
    together = icurisk.score(name, cohort).table
    shuffled = cohort.with_events(cohort.events.sample(fraction=1, shuffle=True, seed=0))
    for row in (0, 17, 39):
        alone = icurisk.score(name, shuffled.take(np.array([row]))).table
        # The note lists what the source lacks, which one stay cannot show.
        assert alone.drop("note").equals(together[row].drop("note"))


def test_saps1_gives_the_challenges_published_event_1(set_a):
    predicted, died = icurisk.score("saps1", set_a).table["score"] >= 20, set_a.stays["died"]
    assert round((predicted & died).sum() / max(predicted.sum(), died.sum()), 4) == 0.2962


def test_the_challenge_has_13_of_the_15_items(set_a):
    result = icurisk.score("saps2", set_a)
    assert result["flow"]["partial"] == ["chronic_disease", "admission_type"]
    assert result.table["risk"].is_null().all()
    assert (
        result.table.select(pl.sum_horizontal("^.*_points$") == pl.col("score")).to_series().all()
    )
