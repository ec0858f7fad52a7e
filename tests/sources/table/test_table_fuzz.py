"""Damaged files give a clear error, or just what a plain reading of their cells gives."""

import csv
import gzip
import io
import random

import polars as pl
import pytest

from icurisk.errors import InputError
from icurisk.sources.table import read_table
from icurisk.spec import load_spec

SPEC = load_spec(id="id", outcome="died", date="day", predictors="a,b,ward")
INSERTS = [*',;"\n\r\t .-e<0', "\ufeff", "\0", "NA", '""', "é", ",,", "\n\n", "1e999", "٣"]


def table(rng):
    return pl.DataFrame(
        {
            "id": [f"s{n}" for n in range(8)],
            "a": [round(rng.uniform(-5, 50), 2) for _ in range(8)],
            "remark": [rng.choice(["well", 'said "no"', "a, b", "x\ny", None]) for _ in range(8)],
            "ward": [rng.choice(["north", "south"]) for _ in range(8)],
            "day": [f"2024-01-{rng.randint(10, 28)}" for _ in range(8)],
            "died": [rng.randint(0, 1) for _ in range(8)],
            "b": [rng.choice([None, rng.randint(0, 99)]) for _ in range(8)],
        }
    )


def read_or_refuse(path):
    try:
        return read_table(path, SPEC)
    except InputError as error:
        message = str(error)
    assert path.name in message
    assert message.count("\n") <= 1
    return None


@pytest.mark.parametrize("seed", range(3))
def test_damaged_text(seed, tmp_path):
    rng, path, compared = random.Random(seed), tmp_path / "stays.csv", 0
    for _ in range(40):
        header, body = table(rng).write_csv().split("\n", 1)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(body))
            body = body[:at] + rng.choice(["", *INSERTS]) + body[at + rng.choice([0, 0, 1, 5]) :]
        path.write_bytes(f"{header}\n{body}".encode())
        cohort = read_or_refuse(path)
        if cohort is None:
            continue
        reader = csv.reader(io.StringIO(body, newline=""), skipinitialspace=True)
        rows = [row for row in reader if "".join(row).strip()]
        assert cohort.stays.height == len(rows), body
        assert all(len(row) >= 7 and not "".join(row[7:]).strip() for row in rows), body
        for name, position in (("a", 1), ("b", 6)):
            for row, value in zip(rows, cohort.columns[name], strict=True):
                if cohort.columns[name].dtype == pl.Float64 and value is not None:
                    written = row[position].strip("\ufeff<\t\r\n ").replace(",", ".")
                    assert value == pytest.approx(float(written)), body
        compared += 1
    assert compared >= 5


@pytest.mark.parametrize("kind", ["csv.gz", "xlsx", "parquet"])
def test_damaged_bytes(kind, tmp_path):
    rng, path = random.Random(0), tmp_path / f"stays.{kind}"
    frame = table(rng)
    if kind == "csv.gz":
        path.write_bytes(gzip.compress(frame.write_csv().encode(), mtime=0))
    elif kind == "xlsx":
        frame.write_excel(path)
    else:
        frame.write_parquet(path)
    whole, clean = path.read_bytes(), read_table(path, SPEC)
    for _ in range(30):
        data = bytearray(whole)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        path.write_bytes(data[: rng.choice([len(data), len(data), rng.randrange(len(data))])])
        cohort = read_or_refuse(path)
        # Parquet carries no checksum, so a changed value in it cannot be noticed.
        if cohort is not None and kind != "parquet":
            assert cohort.columns.equals(clean.columns)
