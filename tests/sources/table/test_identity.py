"""A risk goes to the right stay, and a name finds only its own column."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import icurisk
from icurisk import InputError
from icurisk.sources.names import named
from icurisk.sources.table import read_table
from icurisk.spec import load_spec


def stays(count=300):
    random = np.random.default_rng(0)
    age = random.integers(20, 90, count)
    return pl.DataFrame({"Age": age, "died": random.random(count) < (age - 15) / 100})


def train(table, **options):
    options = {"outcome": "died", "predictors": "Age", "model": "logistic"} | options
    return icurisk.train(table, **options)


@pytest.mark.parametrize(("header", "given"), [("stay_id", None), ("id", None), ("Fall", "Fall")])
def test_a_usual_or_remembered_id_keeps_each_risk_with_its_stay(tmp_path, header, given):
    train(stays().with_row_index(header), id=given, out=tmp_path / "model")
    new = pl.DataFrame({header: [2, 1], "Age": [25, 88]})
    risks = dict(icurisk.predict(tmp_path / "model", new).table.select("stay_id", "risk").rows())
    assert risks["2"] < 0.3 < 0.6 < risks["1"]
    assert icurisk.explain(tmp_path / "model", new, stay=1)["risk"] == pytest.approx(risks["1"])


def test_row_numbers_are_headed_row_and_a_pandas_index_is_kept():
    named_columns = stays().with_row_index("Fall").with_columns(who=pl.col("Fall"), unit=1)
    model = train(named_columns, id="Fall", patient="who").model
    new = pl.DataFrame({"Age": [25, 88]})
    for table in (icurisk.predict(model, new).table, icurisk.score("saps2", new).table):
        assert table["row"].to_list() == ["1", "2"]
        assert "stay_id" not in table.columns
    indexed = pd.DataFrame({"Age": [25, 88]}, index=[7, 3])
    assert icurisk.predict(model, indexed).table["stay_id"].to_list() == ["7", "3"]


def test_a_model_remembers_its_patient_column():
    table = stays().with_columns(who=pl.int_range(pl.len()) // 2)
    model = train(table, patient="who").model
    assert icurisk.evaluate(table, model=model)["flow"]["patients"] == 150


@pytest.mark.parametrize("header", ["patient_id", "MRN", "Subject ID", "id"])
def test_a_usual_patient_header_is_used(header):
    table = pl.concat([stays().with_row_index(header)] * 3)
    assert train(table)["flow"]["patients"] == 300


def test_a_repeated_stay_id_stops():
    with pytest.raises(InputError, match=r"row 301.*also an earlier row's id"):
        train(pl.concat([stays().with_row_index("stay_id")] * 2))


def test_copied_rows_stay_on_one_side_of_a_split():
    random = np.random.default_rng(1)
    noise = pl.DataFrame(random.normal(size=(150, 3)), list("abc"))
    table = pl.concat([noise.with_columns(died=random.random(150) < 0.4)] * 4)
    result = train(
        table, predictors="a,b,c", model="boosting", report=True, settings={"effort": 0.1}
    )
    assert result["metrics"]["auroc"]["estimate"] < 0.62
    assert any("every predictor: 450" in notice for notice in result["flow"]["remarks"])
    assert not any(
        "every predictor" in n
        for n in train(stays().with_columns(sex=pl.col("Age") % 2), predictors="Age,sex").notices
    )


@pytest.mark.parametrize("role", ["patient", "admission", "site"])
def test_a_partly_blank_group_stops(role):
    with pytest.raises(InputError, match=f"row 2, column 'key': an empty cell names no {role}"):
        read_table(pl.DataFrame({"key": ["a", None, "b"]}), load_spec(**{role: "key"}))


def test_a_partly_blank_usual_patient_stops_training_but_not_prediction():
    table = stays().with_columns(patient=pl.when(pl.int_range(pl.len()) % 5 == 0).then("Age"))
    with pytest.raises(InputError, match="names no patient"):
        train(table)
    assert train(table, patient="").model.predict(table)["risk"].count() == 300


@pytest.mark.parametrize(
    ("asked", "header", "same"),
    [
        ("Lymph%", "Lymph#", False),
        ("Hb-1", "Hb+1", False),
        ("day-1", "day1", False),
        ("age>65", "age<65", False),
        ("hr_1_2", "hr_12", False),
        ("Lymph%", "lymph (%)", True),
        ("PaO2/FiO2", "pao2_fio2", True),
        ("In-hospital death?", "in_hospital_death", True),
    ],
)
def test_signs_in_a_name_count(asked, header, same):
    assert named(asked)(header) is same
    table, options = pl.DataFrame({header: [1.5]}), load_spec(predictors=[asked])
    if same:
        assert read_table(table, options).columns[asked].item() == 1.5
    else:
        with pytest.raises(InputError, match="there is no column"):
            read_table(table, options)


@pytest.mark.parametrize("left", [0, 2])
def test_merged_cells_hold_their_value_throughout(tmp_path, left):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "Exported in May")
        sheet = book.add_worksheet("stays")
        sheet.write_row(1, left, ["who", "a"])
        sheet.merge_range(2, left, 4, left, "P0")
        sheet.merge_range(5, left, 6, left, "P1")
        sheet.write_column(2, left + 1, [1, 2, 3, 4, 5])
    cohort = read_table(tmp_path / "in.xlsx", load_spec(patient="who", predictors="a"))
    assert cohort.stays["patient_id"].to_list() == ["P0"] * 3 + ["P1"] * 2


def test_two_header_rows_are_joined_or_named(tmp_path):
    path, rows = tmp_path / "in.csv", "15,70,40\n14,71,40\n13,72,40\n"
    path.write_text(f"GCS,Blood gas,\n,PaO2 (mmHg),FiO2 (%)\n{rows}")
    assert read_table(path, load_spec()).clinical["GCS"].to_list() == [15, 14, 13]
    path.write_text(f"GCS,Blood gas,\n,first,second\n{rows}")
    with pytest.raises(InputError, match="row 2: this looks like a second row of the header"):
        read_table(path, load_spec())
