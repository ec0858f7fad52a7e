import json
import re

import numpy as np
import polars as pl
import pytest
from reference.table_one_tableone import ANSWERS, table

import icurisk
from icurisk.report.html import render


def rows(found):
    return {row["variable"]: row for row in found["variables"]}


def test_table_one_agrees_with_tableone():
    theirs = json.loads(ANSWERS.read_text(encoding="utf-8"))
    ours = rows(icurisk.describe(pl.DataFrame(table()), outcome="died")["table_one"])

    def numbers(name, column):
        return [float(each) for each in re.findall(r"[\d.]+", theirs[name][column])]

    marker = "marker, median [Q1,Q3]"
    assert [ours["marker"]["overall"]["missing"]] == numbers(marker, "Missing")
    for at, group in enumerate("10"):
        low, median, high = ours["marker"]["groups"][at]["quartiles"]
        assert [median, low, high] == pytest.approx(numbers(marker, group), abs=1e-7)
        for name, levels in (("ward", "abcd"), ("cancer", "01")):
            counts = {level: numbers(f"{name}, n (%) {level}", group)[0] for level in levels}
            assert ours[name]["groups"][at]["counts"] == counts
    for name, line in (
        ("marker", marker),
        ("cancer", "cancer, n (%) 0"),
        ("ward", "ward, n (%) a"),
    ):
        (expected,) = numbers(line, "SMD (0,1)")
        assert ours[name]["standardised_difference"] == pytest.approx(expected, abs=5e-4)


def test_every_fault_is_found_at_once_and_no_id_is_shown():
    draw, count = np.random.default_rng(0), 400
    died = (draw.random(count) < 0.3).astype(int)
    columns = {
        "stay_id": [f"S{max(row, 1)}X" for row in range(count)],
        "patient_id": [None, *(f"P{row}X" for row in range(1, count))],
        "name": [f"Name {row}X" for row in range(count)],
        "unit": [None, *"AB" * (count // 2)][:count],
        "died": died,
        "creatinine (mg/dL)": ["haemolysed", *map(str, draw.integers(60, 200, count - 1))],
        "frailty": [999, *draw.integers(1, 9, count - 1).tolist()],
        "HR": [900, *draw.integers(60, 140, count - 1).tolist()],
        "status": died * 2,
    }
    result = icurisk.describe(pl.DataFrame(columns), outcome="died", site="unit")
    assert {(fault["code"], fault["column"]) for fault in result["faults"]} == {
        ("stay_id", None),
        ("blank_group", None),
        ("blank_group", "unit"),
        ("unreadable", "creatinine (mg/dL)"),
        ("unit_or_coding", "creatinine (mg/dL)"),
        ("code_for_unknown", "frailty"),
        ("implausible", "HR"),
        ("suspected_leak", "status"),
    }
    assert result["by_site"]["groups"] == {"A": 200, "B": 199, "not recorded": 1}
    assert result["missing"]["patterns"][1] == {"missing": ["creatinine (mg/dL)"], "stays": 1}
    assert not re.search(r"(S|P|Name )\d+X", json.dumps(dict(result)))


def test_a_table_needs_no_outcome_and_its_totals_are_no_stay():
    frame = pl.DataFrame({"ward": ["a", "b", "a", "Total"], "x": [1.5, 2, 4, 7.5]})
    result = icurisk.describe(frame)
    assert [fault["code"] for fault in result["faults"]] == ["totals"]
    assert rows(result["table_one"])["x"]["overall"]["quartiles"] == [1.75, 2, 3]
    assert "2 <span" in render(result.page)[0]


def test_a_stay_without_charted_ventilation_counts_as_not_ventilated():
    events = pl.DataFrame({"stay_id": ["a"], "hours": 1, "variable": "MechVent", "value": 1})
    result = icurisk.describe({"stays": pl.DataFrame({"stay_id": list("abc")}), "events": events})
    assert rows(result["table_one"])["MechVent"]["overall"]["counts"] == {"0": 2, "1": 1}


def test_charting_counts_plausible_readings_inside_the_window(monkeypatch):
    monkeypatch.setattr("icurisk.feature_sets.building.BATCH_EVENTS", 4)
    stays = pl.DataFrame({"stay_id": ["a", "b", "c"]})
    events = pl.DataFrame(
        {
            "stay_id": list("aaaaabbb"),
            "hours": [1, 3, 5, 6, 60, 2, 6, 10],
            "variable": "HR",
            "value": [80, 90, 100, 900, 70, 60, 60, 90],
        }
    )
    result = icurisk.describe({"stays": stays, "events": events})
    expected = {"stays": 2, "readings": 6, "first_hour": 1.5, "hours_between": 3}
    assert result["charting"] == [{"variable": "HR", "readings_a_stay": [3, 3, 3], **expected}]
    assert result["flow"]["dropped"] == {"implausible HR": 1}
    assert rows(result["table_one"])["HR"]["overall"] == {"missing": 1, "quartiles": [75, 80, 85]}
