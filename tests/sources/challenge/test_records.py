import gzip
import io
import tarfile
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from icurisk.errors import InputError
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec

RECORD = """Time,Parameter,Value
00:00,RecordID,7
00:00,HR,80
00:00,Age,54
00:00,Gender,0
00:00,Height,-1
00:00,ICUType,4
00:00,Weight,70.5
03:06,DiasABP,-1
10:45,,1.9
12:30,Urine,100
12:30,Urine,50
20:00,WBC,1.25e+01
21:07,HR,90
48:00,Urine,0
"""
OTHER = "Time,Parameter,Value\n00:00,RecordID,8\n00:00,Age,90\n00:00,Gender,-1\n"
OUTCOMES = """RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death
7,-1,-1,5,-23,1
8,10,4,-1,-1,0
"""
RECORDS = {"set-a/7.txt": RECORD, "set-a/8.txt": OTHER}


def read(path):
    return read_cohort(path, Spec())


def tar_bytes(records):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, text in records.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set-a").mkdir()
    for name, text in RECORDS.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "Outcomes-a.txt").write_text(OUTCOMES)
    (tmp_path / "set-a.tar.gz").write_bytes(gzip.compress(tar_bytes(RECORDS)))
    with zipfile.ZipFile(tmp_path / "set-a.zip", "w") as archive:
        for name, text in RECORDS.items():
            archive.writestr(name, text)
    return tmp_path


@pytest.mark.parametrize("name", ["set-a", "set-a.tar.gz", "set-a.zip"])
def test_every_known_fault_of_the_records_is_read_right(folder, name):
    cohort = read(folder / name)
    assert cohort.stays.select("stay_id", "age", "sex", "icu_type", "died").rows() == [
        ("7", 54.0, "female", "surgical", True),
        ("8", 90.0, None, None, False),
    ]
    assert cohort.stays["survival_days"].to_list() == [None, None]
    assert cohort.events.select("hours", "variable", "value").rows() == [
        (0.0, "HR", 80.0),
        (0.0, "Weight", 70.5),
        (12.5, "Urine", 100.0),
        (12.5, "Urine", 50.0),
        (20.0, "WBC", 12.5),
        (1267 / 60, "HR", 90.0),
        (48.0, "Urine", 0.0),
    ]
    assert cohort.unread == {"rows without a parameter name": 1, "values given as -1 (unknown)": 2}


def test_a_single_record_finds_its_outcome(folder):
    assert read(folder / "set-a" / "7.txt").stays["died"].to_list() == [True]


def test_an_outcome_that_is_not_given_is_unknown(folder):
    (folder / "Outcomes-a.txt").write_text(OUTCOMES.replace("8,10,4,-1,-1,0\n", ""))
    assert read(folder / "set-a").stays["died"].to_list() == [True, None]
    (folder / "Outcomes-a.txt").write_text(OUTCOMES.replace("-1,-1,0", "-1,-1,-1"))
    assert read(folder / "set-a").stays["died"].to_list() == [True, None]
    (folder / "Outcomes-a.txt").unlink()
    assert read(folder / "set-a").stays["died"].to_list() == [None, None]


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (OUTCOMES + "7,1,1,5,-1,0\n", "7"),
        (OUTCOMES.replace("-23,1", "-23,2"), "row 2"),
        (OUTCOMES.replace("In-hospital_death", "x"), "In-hospital_death"),
        (OUTCOMES[:-8], "cut"),
    ],
)
def test_faulty_outcomes_are_refused(folder, outcomes, message):
    (folder / "Outcomes-a.txt").write_text(outcomes)
    with pytest.raises(InputError, match=rf"Outcomes-a\.txt.*{message}"):
        read(folder / "set-a")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
        lambda text: "Exported record\n\n" + text.replace("\n", "\n\n,,\n"),
        lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.split()),
        lambda text: text.replace("03:06", "3:06:00"),
        lambda text: text.replace("\n", "\r"),
        str.upper,
    ],
)
def test_a_resaved_record_reads_the_same(folder, resave):
    clean = read(folder / "set-a")
    (folder / "set-a" / "7.txt").write_bytes(resave(RECORD).encode())
    assert_frame_equal(read(folder / "set-a").events, clean.events, check_exact=True)
    assert_frame_equal(read(folder / "set-a").stays, clean.stays)


@pytest.mark.parametrize(
    "line",
    ["12:30,HR", "12:30,HR,fast", "12:61,HR,80", "noon,HR,80", "12:30,HR,80,5", "1:00,HR,nan"],
)
def test_a_malformed_line_is_named(folder, line):
    (folder / "set-a" / "8.txt").write_text(f"{OTHER}{line}\n")
    with pytest.raises(InputError, match=rf"8\.txt, line 5: '{line}'"):
        read(folder / "set-a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "header"),
        (OTHER.replace("00:00,RecordID,8\n", ""), "no RecordID"),
        (OTHER.replace("RecordID,8", "RecordID,7"), "same RecordID"),
        (OTHER + "00:00,RecordID,9\n", "RecordID twice"),
        (OTHER.replace("RecordID,8", "RecordID,8.125"), "whole number"),
        (OTHER.replace(",", ";") + "01:00;Temp;36,5\n01:00;Urine;1.200\n", "line 6"),
    ],
)
def test_a_malformed_record_is_named(folder, text, message):
    (folder / "set-a" / "8.txt").write_text(text)
    with pytest.raises(InputError, match=rf"8\.txt.*{message}"):
        read(folder / "set-a")


@pytest.mark.parametrize("name", ["set-a.tar.gz", "set-a.zip"])
@pytest.mark.parametrize("kept", [0.5, 0.99])
def test_a_truncated_archive_is_named(folder, name, kept):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(InputError, match=f"{name}.*cut short"):
        read(folder / name)


def test_a_tar_cut_between_two_records_is_not_taken_for_whole(folder):
    (folder / "set-a.tar").write_bytes(tar_bytes(RECORDS)[:1024])
    with pytest.raises(InputError, match="cut short"):
        read(folder / "set-a.tar")


def test_an_archive_that_expands_without_reason_is_refused(folder):
    (folder / "set-a.tar.gz").write_bytes(gzip.compress(bytes(40_000_000), compresslevel=6))
    with pytest.raises(InputError, match="limits for an archive"):
        read(folder / "set-a.tar.gz")


def test_a_set_given_twice_is_refused(folder):
    with pytest.raises(InputError, match="stay 7 occurs twice"):
        read([folder / "set-a", folder / "set-a.zip"])


def test_a_zip_entry_that_swallows_the_next_is_refused(folder):
    data = bytearray((folder / "set-a.zip").read_bytes())
    comment_length = data.index(b"PK\x01\x02") + 32
    data[comment_length] = 200
    (folder / "set-a.zip").write_bytes(data)
    with pytest.raises(InputError, match="list of files is incomplete"):
        read(folder / "set-a.zip")


@pytest.mark.parametrize("name", ["set-a.tar.gz", "set-a.zip", "set-a/7.txt", "Outcomes-a.txt"])
def test_fuzzed_files_give_a_cohort_or_a_clear_error(folder, name):
    packed = name.endswith(("gz", "zip"))
    source = folder / (name if packed else "set-a")
    whole, original = read(source), (folder / name).read_bytes()
    rng, refused = np.random.default_rng(0), 0
    for _ in range(80):
        damaged = bytearray(original)
        start = rng.integers(len(damaged))
        damaged[start : start + rng.integers(1, 4)] = rng.bytes(rng.integers(0, 4))
        (folder / name).write_bytes(damaged)
        try:
            cohort = read(source)
        except InputError:
            refused += 1
            continue
        assert cohort.stays.height == 2
        assert cohort.events["value"].is_finite().all()
        if packed:
            assert_frame_equal(cohort.events, whole.events)
    assert refused > 20


def test_set_a_is_read_whole(set_a):
    assert (set_a.stays.height, set_a.stays["died"].sum()) == (4000, 554)
    descriptors = 4 * 4000
    assert set_a.events.height + sum(set_a.unread.values()) + descriptors == 1_757_980
    series = set_a.events.filter(~pl.col("variable").is_in(["Height", "Weight"]))
    assert series["stay"].n_unique() == 4000 - 3
