"""Splitting delimited text into cells, and each column into its distinct cells and their codes.

Ids, names, units and even values repeat, so whatever interprets a column then sees a small part of
it. The tokenizer itself reads only ISO times, and leaves any irregular block to a general parser.
"""

import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from icurisk.compiling import compiled
from icurisk.sources.warehouse.vectors import count_bits, match_bits, word_at

Positions = NDArray[np.uint32]

_LINE_END, _RETURN, _QUOTE, _NUL = map(np.uint8, b'\n\r"\0')
# Unsigned positions spare Numba a test for negative indexes.
_ZERO, _ONE, _WORD, _TOP, _SPAN = map(np.uint64, (0, 1, 8, 63, 64))
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_MONTH_DAYS = np.array([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_DAYS_BEFORE_MONTH = np.cumsum(_MONTH_DAYS) - _MONTH_DAYS
_DAYS_TO_1970, _NO_DAY = 719162, 2**31
_DASH, _COLON, _SPACE, _T, _DIGIT_ZERO = b"-: T0"
_FIRST_TABLE_BITS = 18
_memory = threading.local()


class Coded(NamedTuple):
    distinct: pl.Series
    """In order of appearance, without their quotes. An empty cell is null."""
    first: Positions
    """The first row that holds each."""
    codes: Positions
    """For each row, its cell's position in `distinct`."""


@dataclass(frozen=True)
class Block:
    text: NDArray[np.uint8]
    starts: Positions
    """Where each cell begins, row by row, and then where one more would."""
    width: int

    @property
    def height(self) -> int:
        return len(self.starts) // self.width

    def times(self, position: int, rows: Positions) -> pl.Series | None:
        """None unless every cell is a time such as 2024-01-31 14:30, with or without seconds."""
        found = np.empty(len(rows), np.int64)
        if not _read_times(self.text, self.starts[position:], self.width, rows, found):
            return None
        return pl.Series(found).cast(pl.Datetime("us"))

    def column(self, position: int, rows: Positions) -> Coded:
        """Raises `UnicodeError` unless the cells are UTF-8."""
        codes, count, bits = np.empty(len(rows), np.uint32), -1, _FIRST_TABLE_BITS
        while count < 0:
            table = _reused("table", 2**bits)
            table.fill(0)
            entries = _reused("entries", 2 ** (bits + 2)).view(np.uint64).reshape(-1, 4)
            count = _encode(
                self.text, self.starts[position:], self.width, rows, bits, table, entries, codes
            )
            bits += 2
        joined = _joined(self.text, entries[:count]).tobytes().decode()
        cells = pl.Series([joined]).str.split("\0")[0].head(count)
        if '"' in joined:
            bare = cells.str.strip_prefix('"').str.strip_suffix('"')
            cells = bare.str.replace_all('""', '"', literal=True)
        return Coded(cells.set(cells == "", None), entries[:count, 3].astype(np.uint32), codes)


def split(text: bytearray, separator: str, width: int) -> Block | None:
    """None unless every row has `width` cells, with quotes only around whole cells.

    The block can be used until this thread splits the next one.
    """
    size = len(text)
    # The tokenizer reads whole vectors, and so a little past the end.
    text += b" " * int(_SPAN)
    array = np.frombuffer(text, np.uint8)
    starts = _reused("starts", size + 2 * int(_SPAN))
    count = _cell_starts(array, size, np.uint8(ord(separator)), width, starts)
    if count >= 0:
        return Block(array, starts[: count + 1], width)
    del array
    del text[size:]
    return None


def _reused(name: str, size: int) -> Positions:
    """Fresh memory costs more than the work that is done in it."""
    held = vars(_memory)
    if len(held.get(name, ())) < size:
        held[name] = np.empty(2 * size, np.uint32)
    array: Positions = held[name][:size]
    return array


@compiled
def _cell_starts(text: Any, size: int, separator: Any, width: int, starts: Any) -> int:
    """Fill in `starts`. Gives the number of cells, or -1 if the text is irregular."""
    starts[0] = 0
    count, rows, faults = _ONE, _ZERO, _ZERO
    in_quotes, after_edge, after_closing = _ZERO, _ONE, _ZERO
    for at in range(_ZERO, np.uint64(size), _SPAN):
        line_ends, quotes = match_bits(text, at, _LINE_END), match_bits(text, at, _QUOTE)
        ends = line_ends | match_bits(text, at, separator)
        edges = ends | quotes
        faults |= match_bits(text, at, _NUL)
        if quotes | in_quotes | after_closing:
            inside = quotes
            for step in (1, 2, 4, 8, 16, 32):
                inside ^= inside << np.uint64(step)
            inside ^= _ZERO - in_quotes
            closing = quotes & ~inside
            faults |= quotes & inside & ~(edges << _ONE | after_edge)
            faults |= (closing << _ONE | after_closing) & ~(edges | match_bits(text, at, _RETURN))
            in_quotes, after_closing = inside >> _TOP, closing >> _TOP
            ends &= ~inside
        after_edge = edges >> _TOP
        rows += count_bits(line_ends & ends)
        # Writing eight at a time, wanted or not, spares a branch that is hard to guess.
        last = count + count_bits(ends)
        while count < last:
            for offset in range(_WORD):
                starts[count + offset] = at + count_bits(~ends & (ends - _ONE)) + _ONE
                ends &= ends - _ONE
            count += _WORD
        count = last
    if faults or in_quotes or count - _ONE != rows * np.uint64(width):
        return -1
    for cell in range(np.uint64(width), count, np.uint64(width)):
        if text[starts[cell] - _ONE] != _LINE_END:
            return -1
    return np.int64(count - _ONE)  # type: ignore[return-value]


@compiled
def _encode(
    text: Any, starts: Any, width: int, rows: Any, bits: int, table: Any, entries: Any, codes: Any
) -> int:
    """Fill in `codes`. Gives the number of distinct cells, or -1 if the hash table is too small.

    An entry holds a cell's first eight bytes, its last eight, its length and start, and its row.
    """
    count, mask = _ZERO, np.uint64(len(table) - 1)
    for index in range(np.uint64(len(rows))):
        cell = np.uint64(rows[index]) * np.uint64(width)
        start, end = np.uint64(starts[cell]), np.uint64(starts[cell + _ONE]) - _ONE
        end -= np.uint64(end > start and text[end - _ONE] == _RETURN)
        length = end - start
        head = word_at(text, start)
        head &= (_ONE << (length * _WORD & _TOP)) - _ONE | _ZERO - np.uint64(length >= _WORD)
        tail = word_at(text, start + max(length, _WORD) - _WORD) & _ZERO - np.uint64(length > _WORD)
        mixed = head * _MIXERS[0] + tail * _MIXERS[1]
        middle = _WORD
        while middle + _WORD < length:
            mixed = (mixed ^ mixed >> np.uint64(32) ^ word_at(text, start + middle)) * _MIXERS[1]
            middle += _WORD
        slot = (mixed ^ mixed >> np.uint64(32)) * _MIXERS[0] >> np.uint64(64 - bits)
        while table[slot]:
            known = table[slot] - _ONE
            place = entries[known, 2]
            same = (entries[known, 0] == head) & (entries[known, 1] == tail)
            same &= place >> np.uint64(32) == length
            middle = _WORD
            while same and middle + _WORD < length:
                same = word_at(text, np.uint32(place) + middle) == word_at(text, start + middle)
                middle += _WORD
            if same:
                break
            slot = (slot + _ONE) & mask
        if not table[slot]:
            if count == len(entries):
                return -1
            entries[count, 0], entries[count, 1] = head, tail
            entries[count, 2], entries[count, 3] = length << np.uint64(32) | start, index
            count += _ONE
            table[slot] = count
        codes[index] = table[slot] - _ONE
    return np.int64(count)  # type: ignore[return-value]


@compiled
def _joined(text: Any, entries: Any) -> Any:
    """The entries' cells, each ended by a zero byte."""
    size = _ZERO
    for entry in range(len(entries)):
        size += (entries[entry, 2] >> np.uint64(32)) + _ONE
    joined = np.empty(size, np.uint8)
    at = _ZERO
    for entry in range(len(entries)):
        length, start = entries[entry, 2] >> np.uint64(32), np.uint32(entries[entry, 2])
        for offset in range(length):
            joined[at + offset] = text[start + offset]
        joined[at + length] = 0
        at += length + _ONE
    return joined


@compiled
def _read_times(text: Any, starts: Any, width: int, rows: Any, microseconds: Any) -> bool:
    """Fill in `microseconds` since 1970. Gives whether every cell is an ISO time."""

    def two_digits(at: Any) -> Any:
        tens, ones = text[np.uint64(at)] - _DIGIT_ZERO, text[np.uint64(at + 1)] - _DIGIT_ZERO
        return tens * 10 + ones if 0 <= tens <= 9 and 0 <= ones <= 9 else -10_000

    def days_since_1970(at: Any) -> Any:
        year, month = two_digits(at) * 100 + two_digits(at + 2), two_digits(at + 5)
        day = two_digits(at + 8)
        if text[at + 4] != _DASH or text[at + 7] != _DASH or year < 1000 or not 1 <= month <= 12:
            return _NO_DAY
        leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
        if not 1 <= day <= _MONTH_DAYS[month] + (leap and month == 2):
            return _NO_DAY
        past = year - 1
        days = past * 365 + past // 4 - past // 100 + past // 400 - _DAYS_TO_1970
        return days + _DAYS_BEFORE_MONTH[month] + (leap and month > 2) + day - 1

    days, day_start, day_end = _NO_DAY, _ZERO, _ZERO
    for index in range(np.uint64(len(rows))):
        cell = np.uint64(rows[index]) * np.uint64(width)
        at, end = np.int64(starts[cell]), np.int64(starts[cell + _ONE]) - 1
        length = end - at - (end > at and text[np.uint64(end - 1)] == _RETURN)
        if length != 16 and (length != 19 or text[np.uint64(at + 16)] != _COLON):
            return False
        # Most rows have the day of the row above.
        written = word_at(text, np.uint64(at)), word_at(text, np.uint64(at + 2))
        if written != (day_start, day_end):
            days, (day_start, day_end) = days_since_1970(at), written
        gap, colon = text[np.uint64(at + 10)], text[np.uint64(at + 13)]
        if days == _NO_DAY or colon != _COLON or (gap != _SPACE and gap != _T):
            return False
        hour, minute = two_digits(at + 11), two_digits(at + 14)
        second = two_digits(at + 17) if length == 19 else 0
        if not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60):
            return False
        microseconds[index] = (((days * 24 + hour) * 60 + minute) * 60 + second) * 1_000_000
    return True
