import csv
import io
import random
from datetime import datetime, timedelta

import numpy as np
import pytest

from icurisk.sources.warehouse import blocks, tokenizer
from icurisk.sources.warehouse.prefilter import prefilter

CELLS = ["", "7", "70", "007", "a,b", 'a"b', '"', "x\ny", "µmol/L", "12345678", "123456789"]
CELLS += ["a" * 8 + middle + "z" * 8 for middle in ("", "1", "2", "1" * 70, "1" * 69 + "2")]


def test_it_agrees_with_the_csv_module(monkeypatch):
    monkeypatch.setattr(tokenizer, "_FIRST_TABLE_BITS", 2)
    rng = random.Random(0)
    for _ in range(150):
        width, separator = rng.randint(2, 5), rng.choice(",;\t")
        rows = [rng.choices(CELLS, k=width) for _ in range(rng.randint(1, 30))]
        text = io.StringIO()
        ending, quoting = rng.choice(["\n", "\r\n"]), rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(
            rows
        )
        block = tokenizer.split(bytearray(text.getvalue(), "utf-8"), separator, width)
        position = rng.randrange(width)
        distinct, first, codes = block.column(position, np.arange(len(rows), dtype=np.uint32))
        expected = [row[position] or None for row in rows]
        assert distinct.gather(codes).to_list() == expected
        assert first.tolist() == [expected.index(cell) for cell in distinct]


@pytest.mark.parametrize(
    "rows", ["a\nb,c,d\n", 'a,5"\nb,6"\n', '"a"b,c\n', 'a,"b\n', "a,\0\n", "\n"]
)
def test_an_irregular_block_is_left_as_it_was(rows):
    for shift in range(56, 66):
        whole = f"{'x' * shift},y\n{rows}".encode()
        text = bytearray(whole)
        assert tokenizer.split(text, ",", 2) is None
        assert text == whole


def test_the_prefilter_drops_only_rows_of_other_items(tmp_path, monkeypatch):
    rng, path, dropped = random.Random(0), tmp_path / "rows.csv", 0
    cells = ["", "7", "7", "8", "8", "007", "70", "9" * 25, "7.0", "x", "a,8,b", 'a"b', "\n1,8,\n"]
    for _ in range(300):
        rows = [[str(n), *rng.choices(cells, k=rng.randint(0, 4))] for n in range(30)]
        with path.open("w", newline="") as file:
            csv.writer(file, lineterminator=rng.choice(["\n", "\r\n"])).writerows(rows)
        monkeypatch.setattr(blocks, "_PIECE_BYTES", rng.randint(1, 300))
        position, size = rng.randint(1, 3), rng.randint(1, 600)
        parts = blocks.blocks(path, 0, size=size, sieve=prefilter(position, np.array([7])))
        kept = [row for part in parts for row in csv.reader(io.StringIO(part.decode()))]
        assert kept == [row for row in rows if row in kept]
        assert {row[position] for row in rows if row not in kept} <= {"8", "70", ""}
        dropped += len(rows) - len(kept)
    assert dropped > 100


def test_only_real_iso_times_are_read_as_times():
    def times(*cells):
        block = tokenizer.split(bytearray("".join(f"x,{c}\r\n" for c in cells), "utf-8"), ",", 2)
        return block.times(1, np.arange(len(cells), dtype=np.uint32))

    rng = random.Random(0)
    moments = [datetime(1901, 1, 1) + timedelta(seconds=rng.randrange(2**34)) for _ in range(3000)]
    moments += [datetime(2000, 2, 29, 23, 59, 59)]
    assert times(*moments).to_list() == moments
    assert times("2024-01-31T14:30").item() == datetime(2024, 1, 31, 14, 30)
    for odd in (
        *("2100-02-29 10:00", "2024-04-31 10:00", "2024-13-01 10:00", "2024-00-01 10:00", ""),
        *("2024-01-00 10:00", "2024-01-01 24:00", "2024-01-01 10:60", "2024-01-01 10:00:60"),
        *("2024-01-01 10:00Z", "2024-01-01 10:00+01", "2024/01/01 10:00", "2024-01-01 1x:00"),
    ):
        assert times("2024-01-31 14:30", odd) is None
