"""MIMIC's CSV files, a block at a time, so that a table of any size needs little memory.

The dialect is fixed. One thread decompresses the next block while Polars parses the last.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import numpy as np
import polars as pl
from isal import igzip

from icurisk.errors import InputError
from icurisk.sources.archives import GZIP_DAMAGE

ColumnType = Literal["id", "number", "time", "text"]

# Blocks fit the processor's cache, and are joined into parts that are worth a call to Polars.
BLOCK_BYTES, PART_BYTES = 2**21, 2**23
BATCH_ROWS = 2**19
MAX_ROW_BYTES = 2**20

_BLOCKS_AHEAD = 8
_AGAIN = "Download or copy the file again."
_EXPECTED = {"id": "an id", "number": "a number", "time": "a time such as 2130-02-04 16:00:00"}


@dataclass(frozen=True)
class Table:
    """The columns to read from one file."""

    path: Path
    columns: Mapping[str, ColumnType]
    prefilter: bool
    """Whether to drop unwanted rows before parsing. It changes only the speed."""

    def __post_init__(self) -> None:
        header = header_of(self.path)
        for name in self.columns:
            if header.count(name) != 1:
                fault = "has more than one" if name in header else "has no"
                raise InputError(
                    f"{self.path}: {fault} column {name}. "
                    "Use the table as PhysioNet serves it, with commas and its header line."
                )

    def read(self) -> pl.DataFrame:
        return pl.concat(self.batches(), rechunk=True)

    def batches(
        self, items: list[int] | None = None, advance: Callable[[float], None] = lambda _: None
    ) -> Iterator[pl.DataFrame]:
        """The rows, or only those of these `items`. `advance` is told the bytes of file read."""
        # Most rows are unwanted, so only their item is interpreted before they are filtered.
        schema = {
            name if name in self.columns else f"unused {position}": (
                pl.Int32 if name == "itemid" else pl.String
            )
            for position, name in enumerate(header_of(self.path))
        }
        wanted = (
            pl.any_horizontal(pl.all().is_not_null())
            if items is None
            else pl.col("itemid").is_in(pl.Series(items, dtype=pl.Int32).implode())
        )
        nothing = pl.DataFrame(schema=schema).select(*self.columns)
        waiting, rows = [nothing], 0
        blocks = self._prefiltered(_prefetched(_blocks(self.path, advance)), items)
        for part in _whole_rows(self.path, blocks):
            try:
                scan = pl.scan_csv(part, has_header=False, schema=schema)
                waiting.append(scan.select(*self.columns).filter(wanted).collect())
            except pl.exceptions.PolarsError as error:
                cause = str(error).splitlines()[0][:120]
                raise InputError(f"{self.path}: is damaged ({cause}). {_AGAIN}") from error
            rows += waiting[-1].height
            if rows >= BATCH_ROWS:
                yield self._parsed(pl.concat(waiting))
                waiting, rows = [nothing], 0
        yield self._parsed(pl.concat(waiting))

    def _prefiltered(self, blocks: Iterator[bytes], items: list[int] | None) -> Iterator[bytes]:
        if items is None or not self.prefilter:
            return blocks
        from icurisk.sources.mimic.prefilter import prefiltered

        return _prefetched(prefiltered(blocks, header_of(self.path).index("itemid"), items))

    def _parsed(self, texts: pl.DataFrame) -> pl.DataFrame:
        kinds = {name: kind for name, kind in self.columns.items() if name != "itemid"}
        rows = texts.with_columns(_PARSERS[kind](pl.col(name)) for name, kind in kinds.items())
        for name, kind in kinds.items():
            if rows[name].null_count() > texts[name].null_count():
                failed = texts[name].filter(rows[name].is_null() & (texts[name] != ""))
                if kind != "text" and len(failed):
                    raise InputError(
                        f"{self.path}, column {name}: {failed[0][:40]!r} is not {_EXPECTED[kind]}. "
                        "Use the table as PhysioNet serves it."
                    )
        return rows


def _time(text: pl.Expr) -> pl.Expr:
    """Dates of birth and death may lack a time of day, and a table saved anew may have ISO's T."""
    usual = text.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
    other = pl.when(usual.is_null()).then(text).str
    forms = ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S%.f")
    return pl.coalesce(usual, *(other.to_datetime(f, time_unit="us", strict=False) for f in forms))


_PARSERS: dict[ColumnType, Callable[[pl.Expr], pl.Expr]] = {
    # By way of a float, since pandas writes 200001.0 in a column that has gaps.
    "id": lambda text: text.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False),
    "number": lambda text: text.cast(pl.Float64, strict=False),
    "time": _time,
    "text": lambda text: text,
}


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file as it is stored, and its text."""
    try:
        with path.open("rb") as stored:
            gzipped = path.suffix.lower() == ".gz"
            yield stored, igzip.open(stored) if gzipped else stored  # type: ignore[no-untyped-call]
    except GZIP_DAMAGE as error:
        raise InputError(f"{path}: is cut short or damaged ({error}). {_AGAIN}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error


def header_of(path: Path) -> list[str]:
    """The column names in lower case: MIMIC-III has them in upper case, and its demo in lower."""
    with _opened(path) as (_, text):
        line = text.readline(MAX_ROW_BYTES).decode("utf-8-sig", errors="replace")
    return [name.strip().strip('"').lower() for name in line.split(",")]


def _blocks(path: Path, advance: Callable[[float], None]) -> Iterator[bytes]:
    """The text under the header, cut anywhere."""
    with _opened(path) as (stored, text):
        last, position = text.readline(MAX_ROW_BYTES), 0
        while block := text.read(BLOCK_BYTES):
            advance(stored.tell() - position)
            last, position = block, stored.tell()
            yield block
        # A gzip file has its checksum to show that it is whole. A plain one has only this.
        if text is stored and not last.endswith(b"\n"):
            raise InputError(
                f"{path}: is cut short inside its last row. {_AGAIN} "
                "If that row is whole, end it with a line break."
            )


def _prefetched(blocks: Iterator[bytes]) -> Iterator[bytes]:
    with ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, blocks, None) for _ in range(_BLOCKS_AHEAD))
        while (block := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, blocks, None))
            yield block


def _whole_rows(path: Path, blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The text in parts that end with a row. A quoted field may hold a line end."""
    waiting, size = [], 0
    for block in blocks:
        waiting.append(block)
        size += len(block)
        if size < PART_BYTES:
            continue
        text = b"".join(waiting)
        end = text.rfind(b"\n") + 1
        quotes = _quotes(text) - text.count(b'"', end)
        while quotes % 2 and size - end <= MAX_ROW_BYTES:
            end, later = text.rfind(b"\n", 0, end - 1) + 1, end
            quotes -= text.count(b'"', end, later)
        if size - end > MAX_ROW_BYTES:
            raise InputError(
                f"{path}: has an unclosed quote or a row of over {MAX_ROW_BYTES >> 20} MB. {_AGAIN}"
            )
        if end:
            yield text[:end]
        waiting, size = [text[end:]], size - end
    text = b"".join(waiting)
    if _quotes(text) % 2:
        raise InputError(f"{path}: is cut short or damaged: a quote is never closed. {_AGAIN}")
    if text:
        yield text


def _quotes(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord('"'))) if b'"' in text else 0
