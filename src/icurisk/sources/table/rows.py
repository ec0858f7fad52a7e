"""The rows under a delimited file's header. Each must be whole, or the file is refused."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import filterfalse, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from icurisk.arrays import Ints
from icurisk.errors import InputError
from icurisk.sources.table.cells import MISSING_WORDS, Notation
from icurisk.sources.table.sheet import blank_rows, numbered_rows

_BATCH_ROWS = 50_000


class Body(NamedTuple):
    name: str
    text: bytes
    """The whole file, as UTF-8."""
    start: int
    first_row: int
    header: tuple[str, ...]
    notation: Notation

    @property
    def separator(self) -> str:
        return str(self.notation.separator)


def read_body(
    body: Body, positions: list[int], numbers: Mapping[int, set[str]]
) -> tuple[pl.DataFrame, pl.Series]:
    """The columns at `positions`, and the row numbers, without blank rows.

    `numbers` holds the top cells of those columns that may be given as numbers rather than text.
    Three ways are tried, each slower and more tolerant than the last; all give the same values.
    """
    widths = _row_widths(body)
    if widths is not None and ((widths == len(body.header)) | (widths == 1)).all():
        typed = _plain_numbers(body, numbers)
        for attempt in [typed, {}] if typed else [typed]:
            if found := _read_with_polars(body, widths, positions, attempt):
                return found
    return _read_row_by_row(body, positions)


def _row_widths(body: Body) -> Ints | None:
    """How many cells each row has. Polars would pad a short row without a word."""
    text, start = body.text, body.start
    if text.find(b'"', start) >= 0 and text.find(b' "', start) >= 0:
        return None  # Polars takes a quote after a space for part of the cell.
    plain = bytes(set(range(256)) - set(f'{body.separator}"\n'.encode()))
    above = len(text[:start].translate(None, plain))
    skeleton = text.translate(None, plain)[above:] + (b"" if text.endswith(b"\n") else b"\n")
    whole = f"{body.separator * (len(body.header) - 1)}\n".encode()
    if skeleton == whole * (count := len(skeleton) // len(whole)):
        return np.full(count, len(whole))
    if b'"' in skeleton:
        skeleton = re.sub(rb'"[^"]*"', b"", skeleton.replace(b'""', b""))
    if b'"' in skeleton:
        return None
    return np.diff(np.flatnonzero(np.frombuffer(skeleton, np.uint8) == ord("\n")), prepend=-1)


def _uses_commas(notation: Notation) -> bool:
    return notation.decimal == "," or (notation.decimal is None and notation.decimal_marks == {","})


def _plain_numbers(body: Body, samples: Mapping[int, set[str]]) -> dict[int, str]:
    """The columns whose top cells are plain numbers, each with its word for a missing one."""
    if not samples or (body.notation.dots_ambiguous and re.search(rb"\.\d{3}(?!\d)", body.text)):
        return {}
    mark = "," if _uses_commas(body.notation) else r"\."
    number = re.compile(rf" *-?\d*{mark}?\d+(?:[eE][-+]?\d+)?")
    plain = {}
    for position, cells in samples.items():
        words = list(islice(filterfalse(number.fullmatch, cells), 2))
        if len(words) <= 1 and all(word.lower() in MISSING_WORDS for word in words):
            plain[position] = "".join(words)
    return plain


def _read_with_polars(
    body: Body, widths: Ints, positions: list[int], typed: Mapping[int, str]
) -> tuple[pl.DataFrame, pl.Series] | None:
    width = len(body.header)
    scan = pl.scan_csv(
        body.text,
        has_header=False,
        separator=body.separator,
        skip_lines=body.text.count(b"\n", 0, body.start),
        schema={str(at): pl.Float64 if at in typed else pl.String for at in range(width)},
        null_values={str(at): word for at, word in typed.items() if word} or None,
        decimal_comma=bool(typed) and _uses_commas(body.notation),
        missing_columns="insert",
    )
    try:
        cells = scan.select(map(str, positions)).collect()
        if cells.height != len(widths):
            return None
        blank = blank_rows(cells)
        if blank.any():
            if any(typed.values()):
                return None  # A row of NAs is a stay, and can no longer be told from an empty one.
            doubtful = pl.int_range(pl.len()).is_in(blank.arg_true().implode())
            blank = blank.scatter(blank.arg_true(), blank_rows(scan.filter(doubtful).collect()))
    except pl.exceptions.PolarsError:
        return None
    if (widths[~blank.to_numpy()] != width).any():
        return None
    rows = numbered_rows(body.first_row, cells.height)
    return (cells.filter(~blank), rows.filter(~blank)) if blank.any() else (cells, rows)


def _read_row_by_row(body: Body, positions: list[int]) -> tuple[pl.DataFrame, pl.Series]:
    """Accepts harmless irregular rows, and names the place of any other."""
    schema = {"row": pl.UInt32, **{str(position): pl.String for position in positions}}
    records = (
        (number, *(row[position] or None for position in positions))
        for number, row in _whole_rows(body)
    )
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(records, _BATCH_ROWS)):
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    cells = pl.concat(batches)
    return cells.drop("row"), cells["row"]


def _whole_rows(body: Body) -> Iterator[tuple[int, list[str]]]:
    data = io.BytesIO(body.text)
    data.seek(body.start)
    lines = io.TextIOWrapper(data, encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=body.separator, skipinitialspace=True, strict=True)
    named = max((position + 1 for position, title in enumerate(body.header) if title), default=1)
    number = body.first_row - 1
    try:
        for number, row in enumerate(reader, body.first_row):
            if not "".join(row).strip():
                continue
            if len(row) < named or "".join(row[len(body.header) :]).strip():
                fix = (
                    "If the file was cut short, copy it again; otherwise correct or remove the row."
                    if len(row) < named
                    else f"Put quotes around any cell that holds {body.separator!r}."
                )
                raise InputError(
                    f"{body.name}, row {number}: the header has {named} cells, and this row has "
                    f"{len(row)}. {fix}"
                )
            yield number, row
    except csv.Error as error:
        raise InputError(
            f"{body.name}, row {number + 1}: a quoted cell does not end where it should. "
            "If the file was cut short, copy it again; otherwise correct the row's quotes."
        ) from error
