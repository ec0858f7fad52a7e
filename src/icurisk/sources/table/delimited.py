"""Delimited text, plain or gzipped: its separator, its header, and rows that are all whole."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from icurisk.arrays import Ints
from icurisk.errors import InputError, UsageError
from icurisk.sources.table.cells import Notation
from icurisk.sources.table.sheet import (
    HEADER_SEARCH_ROWS,
    Sheet,
    Wanted,
    blank_rows,
    checked_header,
    find_header,
    numbered_rows,
    wanted_positions,
)

# A gzip file may grow to this many times its size, or to the allowance if that is more.
MOST_EXPANSION = 200
EXPANSION_ALLOWANCE = 256 * 2**20

# In order of preference: a comma is the likeliest to stand inside a cell.
_SEPARATORS = "\t;|,"
_TOP_BYTES = 2**20
_BATCH_ROWS = 50_000


def read_delimited(path: Path, name: str, encoding: str, wanted: Wanted) -> Sheet:
    text = _utf8(_inflated(path, name), name, encoding)
    separator, header_index, header_cells, header_lines = _layout(text, name, wanted)
    header = checked_header(name, header_cells)
    positions = wanted_positions(header, wanted) or [0]
    start = _after_lines(text, header_lines)
    first_row = header_index + 2
    cells, rows = _read_regular(text, start, separator, len(header), positions) or _read_irregular(
        text[start:], name, separator, header, positions, first_row
    )
    loaded = dict(zip(positions, cells, strict=True))
    return Sheet(name, header, loaded, rows + first_row, Notation(separator=separator))


def _inflated(path: Path, name: str) -> bytes:
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    most = max(EXPANSION_ALLOWANCE, MOST_EXPANSION * len(data))
    inflated = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while block := file.read(2**22):
                if inflated.write(block) and inflated.tell() > most:
                    raise InputError(
                        f"{name}: grows to over {MOST_EXPANSION} times its size, which is the "
                        "limit for gzip. If it is a real table, unpack it first."
                    )
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{name}: the gzip file is cut short or damaged. Copy it again."
        ) from error
    return inflated.getvalue()


def _utf8(data: bytes, name: str, encoding: str) -> bytes:
    fix = "Save it as CSV UTF-8, or name its encoding: Excel's are --encoding cp1252 and utf-16."
    try:
        text = data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError as error:
        raise UsageError(f"There is no text encoding '{encoding}'. Try cp1252.") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{name}, line {line}: the text is not {encoding}. {fix}") from error
    if b"\0" in text:
        raise InputError(f"{name}: holds zero bytes, so it is not a table in {encoding}. {fix}")
    if text.count(b"\r", 0, _TOP_BYTES) > text.count(b"\r\n", 0, _TOP_BYTES + 1):
        return re.sub(rb"\r+\n|\r", b"\n", text)
    return text


def _layout(text: bytes, name: str, wanted: Wanted) -> tuple[str, int, list[str], int]:
    """The separator; and the header's index, its cells and the line on which it ends."""
    top = text[:_TOP_BYTES].decode(errors="ignore")
    if not top.strip():
        raise InputError(f"{name}: the file is empty.")
    candidates = []
    for separator in _SEPARATORS:
        reader = csv.reader(
            io.StringIO(top, newline=""), delimiter=separator, skipinitialspace=True
        )
        rows, ends = [], []
        try:
            for row in islice(reader, HEADER_SEARCH_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
        except csv.Error:
            # An unclosed quote. Reading the body will say where.
            if not rows:
                continue
        index, hits = find_header(rows, wanted)
        width = len(rows[index])
        alike = Counter(map(len, rows[index:]))[width] if width > 1 else 0
        candidates.append(((hits, alike), (separator, index, rows[index], ends[index])))
    if not candidates:
        raise InputError(f"{name}, row 1: this is not a header. Is a quote left open?")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _after_lines(text: bytes, lines: int) -> int:
    position = 0
    for _ in range(lines):
        position = text.find(b"\n", position) + 1 or len(text)
    return position


def _read_regular(
    text: bytes, start: int, separator: str, width: int, positions: list[int]
) -> tuple[pl.DataFrame, pl.Series] | None:
    """The fast way, for a body whose every row is blank or as wide as the header."""
    widths = _row_widths(text, start, separator)
    if widths is None or not np.isin(widths, (1, width)).all():
        return None
    scan = pl.scan_csv(
        text,
        has_header=False,
        separator=separator,
        skip_lines=text.count(b"\n", 0, start),
        schema={str(position): pl.String for position in range(width)},
        missing_columns="insert",
    )
    try:
        cells = scan.select(map(str, positions)).collect()
        if cells.height != len(widths):
            return None
        blank = blank_rows(cells)
        if blank.any():
            doubtful = pl.int_range(pl.len()).is_in(blank.arg_true().implode())
            blank = blank.scatter(blank.arg_true(), blank_rows(scan.filter(doubtful).collect()))
    except pl.exceptions.PolarsError:
        return None
    if (widths[~blank.to_numpy()] != width).any():
        return None
    rows = numbered_rows(0, cells.height)
    return (cells.filter(~blank), rows.filter(~blank)) if blank.any() else (cells, rows)


def _row_widths(text: bytes, start: int, separator: str) -> Ints | None:
    """How many cells each row has. Polars would pad a short row without a word."""
    if text.find(b'"', start) >= 0 and text.find(f'{separator} "'.encode(), start) >= 0:
        return None  # Polars takes a quote after a space for part of the cell.
    plain = bytes(set(range(256)) - set(f'{separator}"\n'.encode()))
    above = len(text[:start].translate(None, plain))
    skeleton = text.translate(None, plain)[above:] + (b"" if text.endswith(b"\n") else b"\n")
    skeleton = re.sub(rb'"[^"]*"', b"", skeleton.replace(b'""', b""))
    if b'"' in skeleton:
        return None
    return np.diff(np.flatnonzero(np.frombuffer(skeleton, np.uint8) == ord("\n")), prepend=-1)


def _read_irregular(
    body: bytes,
    name: str,
    separator: str,
    header: tuple[str, ...],
    positions: list[int],
    first_row: int,
) -> tuple[pl.DataFrame, pl.Series]:
    """The slow way, which puts up with harmless oddities and says where any other stands."""
    schema = {"row": pl.UInt32, **{str(position): pl.String for position in positions}}
    records = (
        (index, *(row[position] or None for position in positions))
        for index, row in _whole_rows(body, name, separator, header, first_row)
    )
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(records, _BATCH_ROWS)):
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    cells = pl.concat(batches)
    return cells.drop("row"), cells["row"]


def _whole_rows(
    body: bytes, name: str, separator: str, header: tuple[str, ...], first_row: int
) -> Iterator[tuple[int, list[str]]]:
    lines = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    named = max((position + 1 for position, title in enumerate(header) if title), default=1)
    index = -1
    try:
        for index, row in enumerate(reader):
            if not "".join(row).strip():
                continue
            if len(row) < named or "".join(row[len(header) :]).strip():
                fix = (
                    "If the file was cut short, copy it again; else mend or remove the row."
                    if len(row) < named
                    else f"Put quotes around any cell that holds {separator!r}."
                )
                raise InputError(
                    f"{name}, row {first_row + index}: has {len(row)} cells where the header has "
                    f"{named}. {fix}"
                )
            yield index, row
    except csv.Error as error:
        raise InputError(
            f"{name}, row {first_row + index + 1}: a quoted cell does not end where it should. "
            "If the file was cut short, copy it again; else mend the row's quotes."
        ) from error
