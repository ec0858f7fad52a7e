"""Numbers, dates, outcomes, categories and risks, as people write them."""

from datetime import datetime

import polars as pl
import pytest

from icurisk.errors import InputError
from icurisk.sources.table.cells import Cells, Notation
from icurisk.sources.table.columns import MAX_LEVELS, read_predictor, read_risk, read_score
from icurisk.sources.table.dates import evident_order, read_clock, read_dates
from icurisk.sources.table.numbers import read_numbers
from icurisk.sources.table.outcomes import read_outcome


def cells(*values, name="x", **notation):
    rows = pl.Series(range(2, len(values) + 2))
    return Cells("t.csv", name, pl.Series(values), rows, Notation(**notation))


def test_numbers():
    written = {
        "0": 0,
        "-6": -6,
        "−6": -6,
        "+2": 2,
        ".5": 0.5,
        "1e-3": 0.001,
        " 7 ": 7,
        "0,125": 0.125,
        "36,5": 36.5,
        "1.234,5": 1234.5,
        "1,234.5": 1234.5,
        "1,234,567": 1234567,
        "1 234,5": 1234.5,
        "1'234": 1234,
        "'12": 12,
        '="12"': 12,
        ">500": 500,
        "≤ 3": 3,
        **dict.fromkeys(["", "NA", "n/a", "NaN", "NULL", ".", "-", "#N/A"]),
    }
    assert read_numbers(cells(*written)).to_list() == list(written.values())


def test_a_value_under_a_limit_stays_under_it():
    value = read_numbers(cells("<0.01"))[0]
    assert value < 0.01
    assert value == pytest.approx(0.01)


@pytest.mark.parametrize("word", ["none", "inf", "12 mg", "1.2.3", "1 2", "5-7", "98%", "#DIV/0!"])
def test_a_word_among_numbers_is_reported_with_its_row(word):
    with pytest.raises(InputError, match=r"t.csv, row 3, column 'x'.* is not a number"):
        read_predictor(cells("1", word, "2"), categorical=False)


def test_many_words_still_do_not_turn_numbers_into_categories():
    with pytest.raises(InputError, match=r"row 2.*'not done'.*--categorical"):
        read_predictor(cells(*["not done"] * 9, "2.5"), categorical=False)
    with pytest.raises(InputError, match="'72 kg' is a number with a unit"):
        read_predictor(cells("72 kg", "80.5 kg"), categorical=False)


def test_a_comma_before_three_digits_goes_by_the_evidence():
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        read_numbers(cells("1,234", "900"))
    assert read_numbers(cells("1,234", "0,5"))[0] == 1.234
    assert read_numbers(cells("1,234", "2,345.5"))[0] == 1234
    assert read_numbers(cells("1,234", decimal_marks={"."}))[0] == 1234
    assert read_numbers(cells("1,234", decimal_marks={","}))[0] == 1.234
    assert read_numbers(cells("1,234", decimal=","))[0] == 1.234
    assert read_numbers(cells("1,234", decimal="."))[0] == 1234


@pytest.mark.parametrize(
    ("written", "categorical", "read"),
    [
        (
            ["Male", " male", "FEMALE", "NA", "none"],
            False,
            ["Male", "Male", "FEMALE", None, "none"],
        ),
        (["<40", "40-59", ">=60"], False, ["<40", "40-59", ">=60"]),
        (["<39", ">=39"], False, ["<39", ">=39"]),
        ([">500"], False, [500.0]),
        (["1", "2.0", "3+"], True, ["1", "2", "3+"]),
        ([1.0, 2.5, None], True, ["1", "2.5", None]),
        ([True, False], False, ["true", "false"]),
    ],
)
def test_categories(written, categorical, read):
    assert read_predictor(cells(*written), categorical).to_list() == read


def test_too_many_categories():
    with pytest.raises(InputError, match=r"501 categories.*limit is 500"):
        read_predictor(cells(*(f"ward{n}" for n in range(MAX_LEVELS + 1))), categorical=False)


@pytest.mark.parametrize(
    ("death", "survival"),
    [
        *[("1", "0"), (1, 0), (1.0, 0.0), ("1.0", "0,0"), ("Yes", "No"), ("y", "n"), (True, False)],
        *[("Died", "Lived"), ("Expired", "Alive"), ("TRUE", "FALSE"), (" dead ", "SURVIVED")],
    ],
)
def test_outcomes(death, survival):
    assert read_outcome(cells(death, survival, None), None).to_list() == [True, False, None]


def test_coded_outcomes_ask_which_is_death():
    with pytest.raises(InputError, match=r"holds 1, 2. Say which means death with --died"):
        read_outcome(cells("1", "2"), None)
    assert read_outcome(cells("1", "2", ""), "2").to_list() == [False, True, None]
    assert read_outcome(cells(1, 2), "1").to_list() == [True, False]


@pytest.mark.parametrize("name", ["survived", "Alive at discharge", "vital_status"])
def test_a_flag_named_for_survival_is_not_read_upside_down(name):
    with pytest.raises(InputError, match="could mean survival"):
        read_outcome(cells("1", "0", name=name), None)
    assert read_outcome(cells("yes", "no", name=name), "0").to_list() == [False, True]
    assert read_outcome(cells("Dead", "Alive", name=name), None).to_list() == [True, False]


@pytest.mark.parametrize(
    ("written", "died", "message"),
    [
        (["0", "1", "9"], None, "row 4.*'9' is neither"),
        (["0", "1", "9"], "1", "row 4.*'9' is neither"),
        (["1", "2", "9"], "2", "unclear which mean survival"),
        (["Dead", "Alive", "Transferred"], "Dead", "row 4.*'Transferred'"),
        (["1", "2"], "3", "but not '3'"),
        (["Dead", "Alive"], "alive", "names survival"),
    ],
)
def test_an_unclear_outcome_is_never_a_survival(written, died, message):
    with pytest.raises(InputError, match=message):
        read_outcome(cells(*written), died)


def test_unknown_is_no_outcome():
    assert read_outcome(cells("D", "A", "Unknown"), "d").to_list() == [True, False, None]


def test_risks():
    assert read_risk(cells("0", "1", "0,25", "")).to_list() == [0, 1, 0.25, None]
    assert read_risk(cells("12.5%", "0,7 %", "")).to_list() == [0.125, 0.007, None]
    with pytest.raises(InputError, match=r"row 3.*'35' is above 1.*percent"):
        read_risk(cells(0.4, 35.0))
    with pytest.raises(InputError, match=r"row 3.*'-1' is not a risk"):
        read_risk(cells(0.4, -1.0))
    with pytest.raises(InputError, match="no percent sign"):
        read_risk(cells("12%", "0.3"))


def test_scores():
    assert read_score(cells(40, 217)).to_list() == [40, 217]  # Each score checks its own range.
    with pytest.raises(InputError, match="holds risks"):
        read_score(cells(0.4, 0.2))


@pytest.mark.parametrize(
    "written",
    [
        *["2024-01-31 14:30", "2024-01-31T14:30:00", "2024/1/31 14:30:00.000", "31.01.2024 14:30"],
        *["1/31/2024 2:30 PM", "31/01/24 14:30", "31-Jan-2024 14:30", "January 31st, 2024, 2:30pm"],
        *["Wed, 31 Jan 2024 14:30:00 GMT", "2024-01-31T15:30:00+01:00", "2024-01-31T14:30Z"],
        *[
            "31JAN2024:14:30:00",
            "20240131T1430",
            "20240131143000",
            "45322.6041667",
            " 2024-01-31 14:30",
        ],
    ],
)
def test_dates(written):
    assert read_dates(cells(written, None)).to_list() == [datetime(2024, 1, 31, 14, 30), None]


def test_years_months_and_midnight():
    read = read_dates(
        cells("2019", "2019-03", "20190304", "3 Mar 2019 24:00", "Mar 4 2019 12:00 AM")
    )
    assert read.to_list() == [
        datetime(2019, 1, 1),
        datetime(2019, 3, 1),
        *[datetime(2019, 3, 4)] * 3,
    ]


def test_day_and_month_are_never_guessed():
    with pytest.raises(InputError, match=r"row 3.*'01/02/2024'.*--date-order"):
        read_dates(cells("01/01/2024", "01/02/2024"))
    assert read_dates(cells("01/02/2024", date_order="mdy"))[0] == datetime(2024, 1, 2)
    assert read_dates(cells("01/02/2024", "13/02/2024"))[0] == datetime(2024, 2, 1)
    assert evident_order(cells("01/02/2024", "02/13/2024")) == "mdy"
    assert read_dates(cells("01/02/2024"), "dmy")[0] == datetime(2024, 2, 1)


def test_two_digit_years_may_come_first_or_last():
    written = ("24-02-01", "24-02-13 08:30", "2024-02-14")
    assert read_dates(cells(*written, date_order="ymd")).to_list() == [
        *(datetime(2024, 2, 1), datetime(2024, 2, 13, 8, 30), datetime(2024, 2, 14))
    ]
    assert read_dates(cells(*written, date_order="dmy"))[0] == datetime(2001, 2, 24)
    assert read_dates(cells("01-02-24", "13-02-24"))[0] == datetime(2024, 2, 1)
    assert read_dates(cells("24-02-71", "24-02-13"))[0] == datetime(1971, 2, 24)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["13/02/2024", "02/13/2024"], "row 3.*month first"),
        (["24-02-01", "24-02-13"], "row 2.*year or its day first.*ymd or dmy"),
        (["2024-02-01", "2024-02-30"], "row 3.*is not a date"),
        (["2024-02-01 10:00Z", "2024-02-01 10:00"], "row 3.*no time zone"),
        (["2024-02-01 25:00"], "is not a date"),
        (["soon"], "is not a date"),
        (["2024-02-01 ١٠:00"], "is not a date"),
    ],
)
def test_faulty_dates(written, message):
    with pytest.raises(InputError, match=message):
        read_dates(cells(*written))


def test_clock_times():
    assert read_clock(cells("03:06", "47:30:00", "-0:30", "2:15 pm", "")).to_list() == [
        *(3.1, 47.5, -0.5, 14.25, None)
    ]
    with pytest.raises(InputError, match="'3:75' is not a time"):
        read_clock(cells("3:75"))
