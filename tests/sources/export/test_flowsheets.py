"""Events in a wide flowsheet, or spread over several tables, are the events of one long table."""

from datetime import datetime, timedelta

import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError
from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec

STAYS = "stay_id,hours_observed,died\na,60,0\nb,60,1\n"
HEADER = "stay_id,hours,variable,value,unit\n"
ROWS = ["a,1,HR,80,\n", "b,1,HR,90,\n", "a,1,Creatinine,88.4,umol/L\n", "b,2,Urine,50,mL\n"]
EXPECTED = [(0, 1, "Creatinine", 1), (0, 1, "HR", 80), (1, 1, "HR", 90), (1, 2, "Urine", 50)]
WIDE = "stay_id,hours,pulse,Creatinine (umol/L),urine_ml,died\n"
WIDE += "a,0,80,88.4,,0\nb,0,90,,,1\nb,1,,,50,1\n"


def write(folder, files):
    for name, text in {"stays.csv": STAYS, **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def events(data, **options):
    rows = read_cohort(data, load_spec(**options)).events
    return sorted(rows.select("stay", "hours", pl.col("variable").cast(str), "value").rows())


@pytest.mark.parametrize(
    "files",
    [
        {"flowsheet.csv": WIDE},
        {"events.csv": WIDE},
        {
            "events_2023.csv": HEADER + "".join(ROWS[:3]),
            "events_2024.csv": HEADER + "".join(ROWS[2:]),
        },
        {"events/1.csv": HEADER + "".join(ROWS[:2]), "events/x/2.csv": HEADER + "".join(ROWS[2:])},
        {
            "vitals.csv": "stay_id,minutes,8867-4\na,0,80\nb,0,90\n",
            "labs.csv": HEADER + "".join(ROWS[2:]),
        },
        {"events.csv": HEADER + "".join(ROWS), "labs.csv": "not,read\n", "~$events_x.xlsx": ""},
        {
            "Kurve.csv": "Fall,Stunde,HF\na,0,80\nb,0,90\n",
            "events.csv": HEADER + "".join(ROWS[2:]),
            "mapping.toml": '[events.tables.Kurve]\nstay = "Fall"\nhours = "Stunde"\n'
            '[variables]\nHF = { variable = "HR" }',
        },
    ],
)
def test_every_arrangement_gives_the_same_events(tmp_path, files):
    assert events(write(tmp_path, files)) == EXPECTED


def test_an_unknown_column_is_named_and_is_no_feature(tmp_path):
    cohort = read_cohort(write(tmp_path, {"flowsheet.csv": WIDE}), load_spec())
    assert cohort.unread == {"rows of the unmapped column 'died'": 3}


def counted_at(hours, by_clock=False, **mapping):
    admitted = datetime(2024, 3, 1, 10, 17)
    stays = pl.read_csv(STAYS.encode()).with_columns(admitted_at=admitted)
    times = [timedelta(hours=hour) for hour in hours]
    times = [admitted + time for time in times] if by_clock else times
    sheet = pl.DataFrame({"stay_id": "a", "time": times, "hr": 80.0})
    return [row[1] for row in events({"stays": stays, "flowsheet": sheet}, events=mapping)]


@pytest.mark.parametrize("by_clock", [False, True])
@pytest.mark.parametrize(
    ("hours", "delay"),
    [([0, 1, 2, 48], 1), ([0.7, 1.7, 4.7], 1), ([1, 1.25, 2], 0.25), ([1, 2, 2.1], 0)],
)
def test_rows_at_regular_steps_count_at_the_end_of_their_step(hours, delay, by_clock):
    assert counted_at(hours, by_clock) == pytest.approx([hour + delay for hour in hours])
    assert counted_at(hours, by_clock, row_hours=0) == pytest.approx(hours)


def test_longer_steps_must_be_stated():
    hours = list(range(-100, 40, 4))
    with pytest.raises(InputError, match=r"4 hours apart.*row_hours = 4"):
        counted_at(hours)
    assert counted_at(hours, row_hours=4) == [hour + 4 for hour in hours]


def test_a_column_without_a_clear_unit_is_refused(tmp_path):
    write(tmp_path, {"flowsheet.csv": "stay_id,hours,weight\na,1,80\nb,1,90\n"})
    with pytest.raises(InputError, match=r"flowsheet\.csv.*'weight'.*kg or lb"):
        events(tmp_path)


def test_a_table_that_the_mapping_lists_must_exist(tmp_path):
    with pytest.raises(InputError, match="has no labs table"):
        events(write(tmp_path, {"events.csv": WIDE}), events={"tables": {"labs": {}}})


def test_the_draft_covers_each_table(tmp_path):
    write(tmp_path, {"monitor.csv": "stay_id,hour,pulse,died\na,0,80,0\nb,0,90,1\n"})
    write(tmp_path, {"results.csv": HEADER + "".join(ROWS[2:])})
    assert "# row_hours = 1  # CHECK" in icurisk.draft_mapping(tmp_path)["mapping"]
    assert events(tmp_path) == EXPECTED


def test_the_draft_states_the_unit_that_one_sick_patient_would_leave_open(tmp_path):
    write(tmp_path, {"flowsheet.csv": "stay_id,hours,hr,creatinine\na,0,80,0.9\nb,0,90,1.1\n"})
    icurisk.draft_mapping(tmp_path)
    write(tmp_path, {"flowsheet.csv": "stay_id,hours,hr,creatinine\na,0,80,19\n"})
    assert events(tmp_path) == [(0, 1, "Creatinine", 19), (0, 1, "HR", 80)]
