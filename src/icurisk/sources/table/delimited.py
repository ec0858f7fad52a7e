"""Delimited text, plain or gzipped: its encoding, its separator and its header."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from icurisk.errors import InputError, UsageError
from icurisk.sources.archives import MAX_EXPANSION, unpacked
from icurisk.sources.table.cells import Notation
from icurisk.sources.table.numbers import decimal_marks
from icurisk.sources.table.rows import Body, read_body
from icurisk.sources.table.sheet import (
    Sheet,
    Wanted,
    checked_header,
    find_header,
    wanted_positions,
    whole_header,
)
from icurisk.spec import ReadingOptions

# Any gzip file may grow to this size, however small it is.
EXPANSION_ALLOWANCE = 256 * 2**20

# In order of preference: a comma is the most likely to occur inside a cell.
_SEPARATORS = "\t;|,"
_TOP_BYTES = 2**20
_SAMPLE_ROWS = 1000
_OTHER_ENCODING = (
    "Save it as CSV UTF-8, or name its encoding: Excel's are --encoding cp1252 and utf-16."
)


class _Top(NamedTuple):
    separator: str
    rows_above: int
    lines: int
    """The lines up to the header's end."""
    every: list[list[str]]
    rows: list[list[str]]
    """Those under the header that have its width."""


def read_delimited(
    path: Path, name: str, options: ReadingOptions, wanted: Wanted, numeric: Wanted | None
) -> Sheet:
    text = as_utf8(_decompressed(path, name), name, options.encoding)
    body, positions, sample = body_of(text, name, options, wanted)
    numbers = {at: sample[at] for at in positions if numeric and numeric(body.header[at])}
    cells, rows = read_body(body, positions, numbers)
    return Sheet(name, body.header, dict(zip(positions, cells, strict=True)), rows, body.notation)


def body_of(
    text: bytes, name: str, options: ReadingOptions, wanted: Wanted
) -> tuple[Body, list[int], dict[int, set[str]]]:
    """What lies under the header, the positions of the wanted columns, and their top cells."""
    top = _read_top(text, name, wanted)
    header = checked_header(name, whole_header(name, top.every, top.rows_above))
    positions = wanted_positions(header, wanted)
    columns = list(zip(*top.rows, strict=True)) or [()] * len(header)
    sample = {position: set(columns[position]) - {""} for position in positions}
    marks = decimal_marks([pl.Series(list(chain(*sample.values())), dtype=pl.String)])
    notation = Notation(options.decimal, options.date_order, top.separator, marks)
    body = Body(name, text, _after_lines(text, top.lines), top.rows_above + 2, header, notation)
    return body, positions, sample


def _decompressed(path: Path, name: str) -> bytes:
    data = unpacked(path, max(EXPANSION_ALLOWANCE, MAX_EXPANSION * path.stat().st_size))
    if data is None:
        raise InputError(
            f"{name}: grows to over {MAX_EXPANSION} times its size, which is the limit for gzip. "
            "If it is a real table, unpack it first."
        )
    return data


@contextmanager
def decoding(name: str, encoding: str) -> Iterator[None]:
    """Explains the errors of decoding a file."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{name}: the text is not {encoding}. {_OTHER_ENCODING}") from error
    except LookupError as error:
        raise UsageError(f"There is no text encoding '{encoding}'. Try cp1252.") from error


def as_utf8(data: bytes, name: str, encoding: str) -> bytes:
    """A file's text as UTF-8, with lines that end as Polars expects."""
    with decoding(name, encoding):
        plain = encoding == "utf-8" and data.isascii()
        text = data if plain else data.decode(encoding).removeprefix("\ufeff").encode()
    if b"\0" in text:
        raise InputError(
            f"{name}: holds zero bytes, so it is not a table in {encoding}. {_OTHER_ENCODING}"
        )
    return re.sub(rb"\r+\n|\r", b"\n", text) if ends_lines_with_returns(text) else text


def ends_lines_with_returns(text: bytes) -> bool:
    return text.count(b"\r", 0, _TOP_BYTES - 1) > text.count(b"\r\n", 0, _TOP_BYTES)


def _read_top(text: bytes, name: str, wanted: Wanted) -> _Top:
    """Under the separator that shows most wanted names, or else most rows of one width."""
    top = text[:_TOP_BYTES].decode(errors="ignore")
    if not top.strip():
        raise InputError(f"{name}: the file is empty.")
    candidates = []
    # Separators that never occur would all give the same rows.
    absent = [separator for separator in _SEPARATORS if separator not in top]
    for separator in (each for each in _SEPARATORS if each not in absent[1:]):
        reader = csv.reader(
            io.StringIO(top, newline=""), delimiter=separator, skipinitialspace=True
        )
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, _SAMPLE_ROWS))
        except csv.Error:
            # An unclosed quote. Reading the body will say where.
            if not rows:
                continue
        index, hits = find_header(rows, wanted)
        width = len(rows[index])
        alike = [row for row in rows[index + 1 :] if len(row) == width]
        quality = hits, width > 1 and len(alike) + 1
        lines = index + 1 + "".join(chain(*rows[: index + 1])).count("\n")
        candidates.append((quality, _Top(separator, index, lines, rows, alike)))
    if not candidates:
        raise InputError(f"{name}, row 1: this is not a header. Is a quote left open?")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _after_lines(text: bytes, lines: int) -> int:
    position = 0
    for _ in range(lines):
        position = text.find(b"\n", position) + 1 or len(text)
    return position
