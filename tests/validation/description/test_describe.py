import json
import re

import numpy as np
import polars as pl
import pytest
from reference.table_one_tableone import ANSWERS, table
from sources.standards.test_omop import TABLES as OMOP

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


def test_every_fault_of_an_export_is_listed_and_the_rest_described(tmp_path):
    (tmp_path / "stays.csv").write_text("""stay_id,admitted_at,discharged_at,sex,died
secret1,2024-01-01 08:00,2024-01-04 08:00,f,0
secret2,2024-01-02 08:00,2024-01-01 09:00,m,1
secret3,soon,2024-01-04 08:00,m,0
secret4,2024-01-03 08:00,2024-01-06 08:00,7,0
secret4,2024-01-03 09:00,2024-01-06 08:00,f,0
""")
    (tmp_path / "events.csv").write_text("""stay_id,time,variable,value,unit
secret1,2024-01-01 09:00,HR,80,
secret1,never,HR,81,
secret4,never,HR,82,
secret1,2024-01-01 10:00,HR,900,
secret1,2024-01-01 09:00,MechVent,3,
secret1,2024-01-01 09:00,GCS,3,
secret1,2024-01-01 09:00,Creatinine,1,stones
""")
    result = icurisk.describe(tmp_path, cache=tmp_path / "kept")
    found = [(fault["code"], fault["column"]) for fault in result["faults"]]
    refused = ["stay_id", "admitted_at", "discharged_at", "sex", "time", "value", None]
    assert found == [*(("refused", name) for name in refused), ("implausible", "HR")]
    assert result["flow"]["stays"] == 3
    assert {"HR", "GCS"} <= {each["variable"] for each in result["charting"]}
    assert "secret" not in repr(dict(result))
    # What was read past its faults must not reach the cache, for other commands to find.
    assert not list(tmp_path.glob("kept/*.events"))

    (tmp_path / "events.csv").write_text("stay_id,time,variable,value\nsecret1,never,HR,80\n")
    with pytest.raises(icurisk.InputError, match=r"(?s)There are \d faults.*'soon'.*'never'"):
        icurisk.describe(tmp_path)


def test_a_standards_faulty_cells_are_all_listed(tmp_path):
    faulty = {
        "person": OMOP["person"] + "\n2,8532,1960",
        "measurement": OMOP["measurement"].replace("98.6", "warm").replace("03-04 08", "03-44 08"),
    }
    for name, text in (OMOP | faulty).items():
        (tmp_path / f"{name}.csv").write_text("\n".join(map(str.strip, text.splitlines())) + "\n")
    result = icurisk.describe(tmp_path)
    assert [fault["code"] for fault in result["faults"]] == ["refused"] * 3
    assert result["flow"]["stays"] == 4


def test_values_that_their_header_shows_to_be_impossible():
    table = pl.DataFrame(
        {
            "los": [2.5, -1.0, 3.0] * 10,
            "UnitAdmission": ["2024-01-02 08:00"] * 30,
            "UnitDischarge": ["2024-01-04 20:00", "2024-01-01 08:00", "2024-01-02"] * 10,
            "death_risk": [140.0, *[20.0] * 29],
            "base_excess": [-3.0, 1.0, 2.0] * 10,
        }
    )
    found = icurisk.describe(table)["faults"]
    faults = {each["column"]: each["text"] for each in found if each["code"] == "implausible"}
    assert faults.keys() == {"los", "UnitDischarge", "death_risk"}
    assert "10, from row 2" in faults["los"]
    assert "10, from row 2" in faults["UnitDischarge"]
