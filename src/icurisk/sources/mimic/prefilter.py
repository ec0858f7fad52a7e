"""Dropping the rows of unused items before they are parsed, which halves a large table's time.

Five chart rows in six are unused. A row is dropped only if its item is a plain number that is not
wanted. Every other row, and any row at the edge of a block, goes on to the CSV parser.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, types
from numba.extending import intrinsic

_LINE_END, _QUOTE, _COMMA, _ZERO = b'\n",0'
_MOST_DIGITS = 9
# Unsigned positions spare Numba a test for negative indexes.
_ONE, _SPAN = np.uint64(1), np.uint64(64)
_intrinsic: Callable[[Any], Any] = intrinsic


def prefiltered(blocks: Iterable[bytes], position: int, items: Sequence[int]) -> Iterator[bytes]:
    """The text without the rows whose field number `position` is another item than these."""
    wanted = np.bincount(items).astype(bool)
    in_quotes = False
    for block in blocks:
        kept = np.empty(len(block), np.uint8)
        length, in_quotes = _filter_rows(
            np.frombuffer(block, np.uint8), position, wanted, in_quotes, kept
        )
        yield kept[:length].tobytes()


@_intrinsic
def _match_bits(_typing: Any, text: Any, at: Any, byte: Any) -> Any:
    """A bit for each of `text[at : at + 64]` that equals `byte`: one vector comparison."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        span = ir.VectorType(ir.IntType(8), int(_SPAN))
        data = context.make_array(text)(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(data, [arguments[1]]), span.as_pointer())
        sought = ir.Constant(span, byte.literal_value)
        equal = builder.icmp_unsigned("==", builder.load(place, align=1), sought)
        return builder.bitcast(equal, ir.IntType(64))

    return (types.uint64(text, at, byte), generate) if isinstance(byte, types.Literal) else None


@_intrinsic
def _count_bits(_typing: Any, marks: Any) -> Any:
    return types.uint64(marks), lambda _context, builder, _signature, bits: builder.ctpop(bits[0])


@njit(nogil=True)
def _filter_rows(text: Any, position: int, wanted: Any, in_quotes: Any, kept: Any) -> Any:
    """Copy rows to `kept`. Gives their length, and whether the text ends inside quotes."""
    start = length = np.uint64(0)
    size = np.uint64(len(text))
    while start < size:
        # A row ends at the first line end outside quotes.
        end, ended, first_quote = start, False, size
        while end + _SPAN <= size and not ended:
            line_ends = _match_bits(text, end, _LINE_END)
            on_line = line_ends ^ (line_ends - _ONE)
            quotes = _match_bits(text, end, _QUOTE) & on_line
            if quotes:
                first_quote = min(first_quote, end + _count_bits(quotes ^ (quotes - _ONE)))
                in_quotes ^= _count_bits(quotes) & _ONE == _ONE
            end += _count_bits(on_line)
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
        commas = _match_bits(text, at, _COMMA)
        while position > 1 and commas:
            commas &= commas - _ONE
            position -= 1
        position -= commas != 0
        at += _count_bits(commas ^ (commas - _ONE))
    number = digits = 0
    while at < end and _ZERO <= text[at] <= _ZERO + 9:
        number, digits, at = number * 10 + text[at] - _ZERO, digits + 1, at + _ONE
    filled = not position and at < end and text[at] == _COMMA
    return number if filled and 0 < digits <= _MOST_DIGITS else -1
