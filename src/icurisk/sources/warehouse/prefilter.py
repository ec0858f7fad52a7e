"""Dropping the rows of unused items before they are parsed, which halves a large table's time.

Five of MIMIC's chart rows in six are unused. A row is dropped only if its item is a plain number
that is not wanted. Every other row, and any row at the edge of a piece, goes on to be parsed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from icurisk.compiling import compiled
from icurisk.sources.warehouse.vectors import count_bits, match_bits

_LINE_END, _QUOTE, _COMMA, _ZERO = b'\n",0'
_MOST_DIGITS = 9
# Unsigned positions spare Numba a test for negative indexes.
_ONE, _SPAN = np.uint64(1), np.uint64(64)


def prefilter(position: int, items: Any) -> Callable[[memoryview, bool, Any], tuple[int, bool]]:
    """A `Sieve` for the rows whose field number `position` is one of these items."""
    wanted = np.zeros(items.max() + 1, bool)
    wanted[items] = True

    def sieve(text: memoryview, in_quotes: bool, kept: Any) -> Any:
        arrays = (np.frombuffer(buffer, np.uint8) for buffer in (text, kept))
        return _filter_rows(*arrays, position, wanted, in_quotes)

    return sieve


@compiled
def _filter_rows(text: Any, kept: Any, position: int, wanted: Any, in_quotes: Any) -> Any:
    """Copy rows to `kept`. Gives their length, and whether the text ends inside quotes."""
    start = length = np.uint64(0)
    size = np.uint64(len(text))
    while start < size:
        # A row ends at the first line end outside quotes.
        end, ended, first_quote = start, False, size
        while end + _SPAN <= size and not ended:
            line_ends = match_bits(text, end, _LINE_END)
            on_line = line_ends ^ (line_ends - _ONE)
            quotes = match_bits(text, end, _QUOTE) & on_line
            if quotes:
                first_quote = min(first_quote, end + count_bits(quotes ^ (quotes - _ONE)))
                in_quotes ^= count_bits(quotes) & _ONE == _ONE
            end += count_bits(on_line)
            ended = line_ends != 0 and not in_quotes
        if not ended:
            for at in range(end, size):
                in_quotes ^= text[at] == _QUOTE
            end = size
        item = _number_in_field(text, start, min(end, first_quote), position)
        if start == 0 or not ended or item < 0 or (item < len(wanted) and wanted[item]):
            for offset in range(end - start):
                kept[length + offset] = text[start + offset]
            length += end - start
        start = end
    return length, in_quotes


@njit(inline="always")
def _number_in_field(text: Any, at: Any, end: Any, position: int) -> Any:
    """The whole number that fills this field of `text[at:end]`, or else -1."""
    while position and at < end and at + _SPAN <= np.uint64(len(text)):
        commas = match_bits(text, at, _COMMA)
        while position > 1 and commas:
            commas &= commas - _ONE
            position -= 1
        position -= commas != 0
        at += count_bits(commas ^ (commas - _ONE))
    number = digits = 0
    while at < end and _ZERO <= text[at] <= _ZERO + 9:
        number, digits, at = number * 10 + text[at] - _ZERO, digits + 1, at + _ONE
    filled = not position and at < end and text[at] == _COMMA
    return number if filled and 0 < digits <= _MOST_DIGITS else -1
