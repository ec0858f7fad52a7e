"""What registries and spreadsheets write instead of plain values."""

from datetime import date, datetime, timedelta

import polars as pl
import pytest
import xlsxwriter

from icurisk import InputError
from icurisk.sources.table import read_table
from icurisk.spec import load_spec


def read(columns, **options):
    return read_table(pl.DataFrame(columns), load_spec(**options))


@pytest.mark.parametrize("missing", ["-1,999", [-1, 999], "a=-1, a=999,died=999"])
def test_codes_for_unknown_are_blank_and_counted_but_not_in_ids(missing):
    columns = {"stay_id": [999, 2, 3], "a": [-1.0, 2.5, 999.0], "died": ["1", "999", "0"]}
    cohort = read(columns, predictors="a", outcome="died", missing=missing)
    assert cohort.columns["a"].to_list() == [None, 2.5, None]
    assert cohort.stays.select("stay_id", "died").rows() == [
        ("999", True),
        ("2", None),
        ("3", False),
    ]
    assert sum(cohort.unread.values()) == 3


def test_a_code_for_one_column_leaves_the_others():
    cohort = read({"a": [-1, 2], "excess": [-1, 2]}, predictors="a,excess", missing="a=-1")
    assert cohort.columns.rows() == [(None, -1), (2, 2)]


@pytest.mark.parametrize(
    ("options", "died"),
    [
        ({"died": "2,3"}, [False, True, True, False]),
        ({"died": [2, 3]}, [False, True, True, False]),
        ({"died": 4, "survived": "1,2,3"}, [False, False, False, True]),
    ],
)
def test_several_values_for_death_or_survival(options, died):
    assert read({"end": [1, 2, 3, 4]}, outcome="end", **options).stays["died"].to_list() == died


@pytest.mark.parametrize(
    ("values", "died"),
    [([1, 2, 3, 4, 9], "2,3"), (["home", "icu", "ward", "rehab", "died at home"], "icu,ward")],
)
def test_a_doubtful_value_is_no_survival_among_several_deaths(values, died):
    assert "row 5" in read({"end": values}, outcome="end", died=died).outcome_fault


def test_full_width_limits_and_digits():
    values = read({"a": ["0.4", "＜0.01", "１．２"]}, predictors="a").columns["a"]
    assert values.to_list() == pytest.approx([0.4, 0.01, 1.2])
    assert values[1] < 0.01


def test_bare_day_numbers_follow_the_workbooks_epoch(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx", {"date_1904": True}) as book:
        book.add_worksheet().write_column(0, 0, ["admitted", 43465, 43466])
    dates = read_table(tmp_path / "in.xlsx", load_spec(date="admitted")).stays["admitted_at"]
    assert dates.to_list() == [datetime(2023, 1, 1), datetime(2023, 1, 2)]


def test_dates_that_a_spreadsheet_half_converted_stop():
    days = [date(2023, 1, 1) + timedelta(n) for n in range(90)]
    swapped = [f"{d:%Y-%d-%m}" if d.day <= 12 else f"{d:%d/%m/%Y}" for d in days]
    with pytest.raises(InputError, match=r"row 13.*swapped day and month"):
        read({"admitted": swapped}, date="admitted")
    two_spellings = [f"{d:%Y-%m-%d}" if d.month == 1 else f"{d:%d/%m/%Y}" for d in days]
    dates = read({"admitted": two_spellings}, date="admitted").stays["admitted_at"]
    assert dates.dt.date().to_list() == days


def test_all_faults_are_in_one_message():
    with pytest.raises(InputError, match=r"(?s)3 faults.*'clotted'.*no column 'b'.*not a date"):
        read({"a": ["1", "clotted"], "on": ["soon", "2024-01-01"]}, predictors="a,b", date="on")
