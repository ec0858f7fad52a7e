"""A file that is streamed in many small pieces gives what it gives when it is read whole."""

import gzip
import random
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import icurisk
from icurisk.errors import InputError
from icurisk.sources.engine import runs
from icurisk.sources.export import long_tables, placing
from icurisk.sources.partitions import Partitions
from icurisk.sources.reading import read_cohort
from icurisk.sources.warehouse import blocks, folder
from icurisk.spec import load_spec

START = datetime(2024, 3, 11, 10)
HEADER = "stay_id,time,variable,value,unit"
READINGS = [
    ("HR", "80", "/min"),
    ("hr", "91.5", ""),
    ("Creatinine", "88.4", "µmol/L"),
    ("Creatinine", "1.2", "mg/dL"),
    ("Creatinine", "<0.3", "mg/dL"),
    ("MechVent", "yes", ""),
    ("MechVent", "no", ""),
    ("GCS", "8T", ""),
    ('"Pupils, ""left""\nside"', "sluggish", ""),
    ("Urine", "100", "mL"),
    ("Urine", "", "mL"),
]


def rows(count=600, form="%Y-%m-%d %H:%M"):
    rng = random.Random(0)
    return [
        ",".join((str(rng.randrange(21)), f"{time:{form}}", *rng.choice(READINGS)))
        for time in (START + timedelta(hours=rng.randrange(72)) for _ in range(count))
    ]


def write(path, lines, name="events.csv", encode=str.encode, first_stay=0):
    path.mkdir(exist_ok=True)
    stays = (
        f"{first_stay + stay},{START},{START + timedelta(hours=60)},70\n" for stay in range(20)
    )
    (path / "stays.csv").write_text("stay_id,admitted_at,discharged_at,age\n" + "".join(stays))
    (path / name).write_bytes(encode("".join(f"{line}\n" for line in (HEADER, *lines))))
    return path


def read(data, **options):
    return read_cohort(data, load_spec(**options))


def in_order(cohort):
    events = cohort.events.cast({"variable": pl.String})
    return events.sort(events.columns)


@pytest.fixture
def in_pieces(monkeypatch):
    def start():
        for module, name, size in (
            (long_tables, "STREAMED_BYTES", 0),
            (long_tables, "_TOP_BYTES", 2000),
            (long_tables, "_PIECE_BYTES", 2000),
            (placing, "_FEWEST_FOR_A_FORMAT", 10),
            (blocks, "BLOCK_BYTES", 6000),
            (folder, "BATCH_ROWS", 200),
            (runs, "HELD_EVENTS", 150),
            (runs, "PARTITION_EVENTS", 150),
        ):
            monkeypatch.setattr(module, name, size)

    return start


SAVED = {
    "plain": {},
    "gzip": {"name": "events.csv.gz", "encode": lambda text: gzip.compress(text.encode())},
    "excel": {"encode": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")},
    "title and no last line end": {"encode": lambda text: f"Report\n\n{text[:-1]}".encode()},
    "blank rows": {"encode": lambda text: text.replace("\n7,", "\n\n,,,,\n7,").encode()},
    "stray quotes": {"encode": lambda text: text.replace(",GCS,8T,", ',Line,5,5" tube').encode()},
}


@pytest.mark.parametrize("saved", SAVED)
def test_streaming_changes_nothing(tmp_path, in_pieces, saved):
    whole = read(write(tmp_path, rows(), **SAVED[saved]))
    in_pieces()
    streamed = read(tmp_path)
    assert isinstance(streamed.event_store, Partitions)
    assert len(streamed.event_store.parts) > 2
    assert_frame_equal(in_order(streamed), in_order(whole), check_exact=True)
    assert streamed.unread == whole.unread
    assert whole.unread["exact duplicates of events"] > 0
    assert whole.events.filter(variable="Creatinine")["value"].round(
        2
    ).unique().sort().to_list() == [0.3, 1, 1.2]


def test_parquet_other_encodings_and_other_dates_are_streamed_too(tmp_path, in_pieces):
    expected = in_order(read(write(tmp_path / "csv", rows())))
    in_pieces()
    write(tmp_path / "german", rows(form="%d.%m.%Y %H:%M"), encode=lambda t: t.encode("cp1252"))
    assert_frame_equal(in_order(read(tmp_path / "german", encoding="cp1252")), expected)
    with pytest.raises(InputError, match=r"events\.csv: the text is not utf-8"):
        read(tmp_path / "german")
    events = tmp_path / "csv" / "events.csv"
    pl.read_csv(events, try_parse_dates=True).write_parquet(events.with_suffix(".parquet"))
    events.unlink()
    assert_frame_equal(in_order(read(tmp_path / "csv")), expected)


@pytest.mark.parametrize("blank_lines", [0, 3])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("3,soon,HR,80,", "row 552, column 'time': 'soon' is not a date"),
        (f"3,{START},MechVent,maybe,", "row 552, column 'value': 'maybe' is neither yes nor no"),
        (f"3,{START},HR", "row 552: the header has 5 cells, and this row has 3"),
    ],
)
def test_a_bad_cell_deep_in_the_file_gets_its_row(tmp_path, in_pieces, bad, message, blank_lines):
    lines = [*[""] * blank_lines, *rows()]
    lines[550] = bad
    in_pieces()
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, lines))


def test_day_and_month_cannot_change_places_between_batches(tmp_path, in_pieces, monkeypatch):
    in_pieces()
    # Rows of one length, so that the first block ends just where the order changes.
    lines = [f"3,{day} 11:00,HR,80," for day in ("13/03/2024", "03/13/2024") for _ in range(100)]
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100 * (len(lines[0]) + 1) - 1)
    with pytest.raises(InputError, match="rows from 2 and those from 102 differ"):
        read(write(tmp_path, lines))


def test_a_late_row_settles_the_order_of_day_and_month(tmp_path, in_pieces):
    in_pieces()
    lines = [*["3,11/03/2024 12:00,HR,80,"] * 500, "3,13/03/2024 10:00,HR,90,"]
    assert read(write(tmp_path, lines)).events["hours"].sort().to_list() == [2, 48]


def test_all_the_variables_that_lack_units_are_named_at_once(tmp_path):
    values = {"Creatinine": 15, "Bilirubin": 15, "Glucose": 20, "Urea": 12, "TroponinT": 15}
    lines = [f"{n},{START},{name},{value}," for name, value in values.items() for n in range(5)]
    with pytest.raises(InputError, match="There are 5 faults") as caught:
        read(write(tmp_path, lines))
    assert all(f"variable '{name}'" in str(caught.value) for name in values)


@pytest.mark.parametrize(("missing", "left"), [("999", [80]), ("HR=999", [80, 999])])
def test_codes_for_unknown_apply_to_events(tmp_path, missing, left):
    lines = [f"1,{START},HR,999,", f"1,{START},HR,80,", f"1,{START},Urine,999,mL"]
    assert read(write(tmp_path, lines), missing=missing).events["value"].sort().to_list() == left


def test_any_stays_come_out_of_joined_partitions(tmp_path, in_pieces):
    later = [f"1{line}" for line in rows() if line[2] == ","]
    data = [write(tmp_path / "a", rows()), write(tmp_path / "b", later, first_stay=110)]
    chosen, whole = np.array([25, 3, 19, 20, 0]), read(data)
    features = icurisk.features(data).table
    in_pieces()
    streamed = read(data)
    assert_frame_equal(
        in_order(streamed.take(chosen).until(30)), in_order(whole.take(chosen).until(30))
    )
    assert_frame_equal(icurisk.features(data).table, features, check_exact=True)


def test_a_draft_samples_all_parts_of_a_large_file(tmp_path, in_pieces):
    in_pieces()
    write(tmp_path, [f"1,{START},{name},80," for name in ("HR", "MAP") for _ in range(400)])
    draft = icurisk.draft_mapping(tmp_path)["mapping"]
    assert "From a sample" in draft
    assert '"MAP" = { variable = "MAP", unit = "mmHg" }' in draft
