"""A text file, plain or gzipped, in blocks of whole rows, so that any size needs little memory."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip

from icurisk.errors import InputError
from icurisk.parallel import ahead
from icurisk.progress import progress
from icurisk.sources.archives import GZIP_DAMAGE

BLOCK_BYTES = 2**24
MAX_ROW_BYTES = 2**20
# Loading the compiled tokenizer takes half a second, which less text would not win back.
LARGE_BYTES = 2**27

Sieve = Callable[[memoryview, bool, memoryview], tuple[int, bool]]
"""Copies the rows that may be wanted from some text, which may begin inside quotes, to a buffer.

Gives their length, and whether the text ends inside quotes.
"""

AGAIN = "Download or copy the file again."

_USUAL_EXPANSION = 10
# Text is unpacked and sifted in pieces that stay in the processor's cache.
_PIECE_BYTES, _PIECES_AHEAD = 2**21, 6
# Room to finish a block's last row without moving the block.
_SPARE_BYTES = 2**12


def text_size(path: Path) -> int:
    """About how many bytes the file's rows would take as plain text."""
    size, suffix = path.stat().st_size, path.suffix.lower()
    if suffix == ".gz" and 4 <= size < LARGE_BYTES // 4:
        # A gzip file ends with the length of its text, or of the last of its parts.
        with path.open("rb") as file:
            file.seek(-4, io.SEEK_END)
            stated = int.from_bytes(file.read(), "little")
        if size < stated < size * _USUAL_EXPANSION:
            return stated
    return size * (_USUAL_EXPANSION if suffix in (".gz", ".parquet", ".xlsx") else 1)


def is_large(path: Path) -> bool:
    return text_size(path) >= LARGE_BYTES


@contextmanager
def opened(path: Path) -> Iterator[tuple[io.BufferedReader, io.BufferedReader]]:
    """The file as it is stored, and its text."""
    try:
        with path.open("rb") as stored:
            gzipped = stored.peek(2).startswith(b"\x1f\x8b")
            yield stored, igzip.open(stored) if gzipped else stored  # type: ignore[no-untyped-call]
    except GZIP_DAMAGE as error:
        raise InputError(f"{path}: is cut short or damaged ({error}). {AGAIN}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error


def blocks(
    path: Path,
    skip_lines: int,
    must_end: bool = False,
    encoding: str | None = None,
    size: int | None = None,
    sieve: Sieve | None = None,
    jobs: int | None = 1,
) -> Iterator[bytearray]:
    """The text after `skip_lines`. With an `encoding` it becomes UTF-8, with line ends of one kind.

    A gzip file has its checksum to show that it is whole. A plain one has only its last line
    break, which `must_end` asks for.
    """
    with (
        opened(path) as (stored, text),
        progress(path.name, path.stat().st_size) as advance,
        # One gzip stream can be unpacked only in order, so its thread is given no other work.
        closing(ahead(iter(partial(text.read, _PIECE_BYTES), b""), _PIECES_AHEAD, jobs)) as pieces,
    ):
        room = min(size or BLOCK_BYTES, max(_SPARE_BYTES, 2 * text_size(path)))
        kept = text if sieve is None else io.BufferedReader(_Sifted(pieces, sieve))
        read, read_line = _readers(kept, encoding, room)
        for _ in range(skip_lines):
            read_line()
        position = 0
        while block := read():
            block += (line := read_line())
            if len(line) >= MAX_ROW_BYTES:
                raise InputError(f"{path}: has a row of over {MAX_ROW_BYTES >> 20} MB. {AGAIN}")
            # A quoted cell may hold a line end. A quote that is never closed is the parser's case.
            quotes, longest = count_quotes(block), len(block) + MAX_ROW_BYTES
            while quotes % 2 and len(block) < longest and (line := read_line()):
                block += line
                quotes += line.count(b'"')
            if not block.endswith(b"\n"):
                if must_end and text is stored:
                    raise InputError(
                        f"{path}: is cut short inside its last row. {AGAIN} "
                        "If that row is whole, end it with a line break."
                    )
                block += b"\n"
            advance(stored.tell() - position)
            position = stored.tell()
            yield block


class _Sifted(io.RawIOBase):
    """What a sieve leaves of a text. It always keeps the first row, which is the header."""

    def __init__(self, pieces: Iterator[bytes], sieve: Sieve) -> None:
        self._pieces, self._sieve = pieces, sieve
        self._rest, self._in_quotes = memoryview(b""), False

    def readable(self) -> bool:
        return True

    def readinto(self, room: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        length, self._in_quotes = self._sieve(rest[: len(room)], self._in_quotes, room)
        self._rest = rest[len(room) :]
        return length


def _readers(
    text: io.BufferedReader[Any], encoding: str | None, size: int
) -> tuple[Callable[[], bytearray], Callable[[], bytes]]:
    """Functions that read a block, and the rest of a line."""
    if encoding is not None:
        decoded = io.TextIOWrapper(text, encoding)
        return (
            lambda: bytearray(decoded.read(size), "utf-8"),
            lambda: decoded.readline(MAX_ROW_BYTES).encode(),
        )

    def read() -> bytearray:
        block = bytearray(size + _SPARE_BYTES if text.peek(1) else 0)
        with memoryview(block) as view, view[:size] as room:
            filled = text.readinto(room)
        del block[filled:]
        return block

    return read, lambda: text.readline(MAX_ROW_BYTES)


def count_quotes(text: bytearray) -> int:
    if b'"' not in text:
        return 0
    codes = np.frombuffer(text, np.uint8)
    starts = range(0, len(codes), _PIECE_BYTES)
    return sum(int(np.count_nonzero(codes[at : at + _PIECE_BYTES] == ord('"'))) for at in starts)
