import csv
import io
import random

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
