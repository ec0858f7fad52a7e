"""An export's long tables, in batches: text and Parquet files of any size, frames and queries."""

import codecs
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from icurisk.errors import InputError
from icurisk.parallel import ahead, pipelined
from icurisk.sources.export.batches import Batch, Column, batches_of
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.delimited import as_utf8, body_of, decoding, ends_lines_with_returns
from icurisk.sources.table.loading import read_sheet
from icurisk.sources.table.rows import Body, read_body
from icurisk.sources.table.sheet import Sheet, Wanted, blank_rows, numbered_rows
from icurisk.sources.warehouse.blocks import blocks, opened, text_size
from icurisk.sources.warehouse.database import Relation
from icurisk.sources.warehouse.folder import parquet_batches
from icurisk.spec import ReadingOptions
lazy from icurisk.sources.warehouse.tokenizer import Coded, split

STREAMED_BYTES = 2**25
"""A smaller file is read whole, which is quicker."""

_TOP_BYTES, _TOP_ROWS = 2**20, 2000
_SAMPLE_PIECES, _PIECE_BYTES, _PIECE_ROWS = 128, 2**18, 4096
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".gz")

Stays = tuple[str, pl.Series]
"""The header of the stay's id, and the ids that are asked for."""


@dataclass(frozen=True)
class LongTable:
    """A table that is in memory as a whole."""

    top: Sheet
    """The header, and the first rows at least."""

    def batches(self, headers: list[str], stays: Stays | None = None) -> Iterator[Batch]:
        """These columns of `top`, in all the rows. Only a database leaves out other `stays`."""
        return batches_of(self.top, headers)

    def sample(self) -> Sheet:
        """Some rows, from all parts of the table where it can be entered anywhere."""
        return self.top


def open_long_table(
    source: Any, name: str | None, options: ReadingOptions, wanted: Wanted, numeric: Wanted | None
) -> LongTable:
    if isinstance(source, Relation):
        top = read_sheet(source.read(_TOP_ROWS), options, wanted, source.name)
        return _Queried(top, options, source.header, source)
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path is not None and path.is_file() and text_size(path) >= STREAMED_BYTES:
        with opened(path) as (_, text):
            start = text.read(_TOP_BYTES)
        if start.startswith(b"PAR1"):
            first = next(parquet_batches(path, pl.all().head(_TOP_ROWS)))
            return _Parquet(
                read_sheet(first, options, wanted, path.name), options, first.columns, path
            )
        if path.suffix.lower() in _TEXT_SUFFIXES and not start.startswith(b"PK\x03\x04"):
            return _Text.opened(path, start, options, wanted)
    return LongTable(read_sheet(source, options, wanted, name, numeric))


@dataclass(frozen=True)
class _Typed(LongTable):
    options: ReadingOptions
    columns: list[str]
    """As the source spells them."""

    def _spelt(self, headers: Iterable[str]) -> list[str]:
        return [self.columns[self.top.header.index(header)] for header in headers]

    def _batches(self, frames: Iterable[pl.DataFrame], headers: list[str]) -> Iterator[Batch]:
        row = 1
        for frame in frames:
            sheet = read_sheet(frame, self.options, name=self.top.name)
            marks = sheet.notation.decimal_marks | self.top.notation.decimal_marks
            notation = replace(sheet.notation, decimal_marks=marks)
            rows = numbered_rows(row, frame.height)
            yield from batches_of(replace(sheet, rows=rows, notation=notation), headers)
            row += frame.height


@dataclass(frozen=True)
class _Queried(_Typed):
    relation: Relation

    def batches(self, headers: list[str], stays: Stays | None = None) -> Iterator[Batch]:
        where = None if stays is None else {self._spelt([stays[0]])[0]: stays[1]}
        return self._batches(self.relation.frames(self._spelt(headers), where), headers)

    def sample(self) -> Sheet:
        rows = self.relation.read(_SAMPLE_PIECES * _PIECE_ROWS)
        return read_sheet(rows, self.options, name=self.top.name)


@dataclass(frozen=True)
class _Parquet(_Typed):
    path: Path

    def batches(self, headers: list[str], stays: Stays | None = None) -> Iterator[Batch]:
        columns = pl.nth([self.top.header.index(header) for header in headers])
        return self._batches(parquet_batches(self.path, columns), headers)

    def sample(self) -> Sheet:
        scan = pl.scan_parquet(self.path.resolve(), glob=False, hive_partitioning=False)
        step = max(
            _PIECE_ROWS, (height := scan.select(pl.len()).collect().item()) // _SAMPLE_PIECES
        )
        pieces = (scan.slice(start, _PIECE_ROWS).collect() for start in range(0, height, step))
        return read_sheet(pl.concat(pieces), self.options, name=self.top.name)


@dataclass(frozen=True)
class _Text(LongTable):
    path: Path
    body: Body
    """Of the file's top."""
    encoding: str | None
    """None where the bytes can be used as they are."""
    options: ReadingOptions

    @classmethod
    def opened(cls, path: Path, start: bytes, options: ReadingOptions, wanted: Wanted) -> _Text:
        with decoding(path.name, options.encoding):
            plain = codecs.lookup(options.encoding).name in ("utf-8", "utf-8-sig")
            first = next(blocks(path, 0, encoding=options.encoding, size=_TOP_BYTES), b"")
        text = as_utf8(bytes(first), path.name, "utf-8")
        body, positions, _ = body_of(text, path.name, options, wanted)
        encoding = None if plain and not ends_lines_with_returns(start) else options.encoding
        return cls(_sheet(body, positions), path, body, encoding, options)

    def batches(self, headers: list[str], stays: Stays | None = None) -> Iterator[Batch]:

        body = self.body
        positions = [body.header.index(header) for header in headers]

        def coded(text: bytearray) -> list[Coded | pl.Series] | bytes:
            size = len(text)
            if block := split(text, body.separator, len(body.header)):
                rows = np.arange(block.height, dtype=np.uint32)
                with suppress(UnicodeError):
                    return [
                        block.column(at, rows)
                        if (times := block.times(at, rows)) is None
                        else times
                        for at in positions
                    ]
            return bytes(text[:size])

        row, jobs = body.first_row, self.options.jobs
        for found in pipelined(coded, ahead(self._blocks(), 1, jobs), jobs):
            if isinstance(found, bytes):
                text = as_utf8(found, body.name, "utf-8")
                sheet = _sheet(body._replace(text=text, start=0, first_row=row), positions)
                yield from batches_of(sheet, headers)
                filled = len(text.rstrip(f' \t\r\n"{body.separator}'.encode()))
                row = (sheet.rows[-1] if sheet.height else row) + text.count(b"\n", filled)
                continue
            height = len(found[0].codes if isinstance(found[0], Coded) else found[0])
            numbers, columns = numbered_rows(row, height), {}
            for header, one in zip(headers, found, strict=True):
                if isinstance(one, Coded):
                    first = pl.Series(one.first + row)
                    cells = Cells(body.name, header, one.distinct, first, body.notation)
                    columns[header] = Column(cells, pl.Series(one.codes))
                else:
                    columns[header] = Column(Cells(body.name, header, one, numbers, body.notation))
            yield _without_blank_rows(Batch(columns, numbers))
            row += height

    def sample(self) -> Sheet:
        positions, sheets = list(self.top.loaded), [self.top]
        for piece in self._pieces():
            # A piece may begin or end inside a quoted cell.
            with suppress(InputError):
                text = as_utf8(bytes(piece), self.body.name, self.encoding or "utf-8")
                sheets.append(_sheet(self.body._replace(text=text, start=0), positions))
        loaded = {at: pl.concat(sheet.loaded[at] for sheet in sheets) for at in positions}
        return replace(self.top, loaded=loaded, rows=numbered_rows(1, len(loaded[positions[0]])))

    def _pieces(self) -> Iterator[bytes]:
        size = self.path.stat().st_size
        with opened(self.path) as (stored, text):
            # A packed file can be entered only at its start, and UTF-16 has no plain line ends.
            if text is stored and b"\0" not in stored.peek():
                for start in range(_TOP_BYTES, size, max(_PIECE_BYTES, size // _SAMPLE_PIECES)):
                    stored.seek(start)
                    yield stored.read(_PIECE_BYTES).partition(b"\n")[2].rpartition(b"\n")[0]
                return
        for block in islice(self._blocks(), _SAMPLE_PIECES):
            piece = block[:_PIECE_BYTES].rpartition(b"\n")[0]
            yield piece.decode(errors="replace").encode(self.encoding or "utf-8", errors="replace")

    def _blocks(self) -> Iterator[bytearray]:
        lines = self.body.text.count(b"\n", 0, self.body.start)
        with decoding(self.body.name, self.options.encoding):
            yield from blocks(self.path, lines, encoding=self.encoding)


def _sheet(body: Body, positions: list[int]) -> Sheet:
    cells, rows = read_body(body, positions, {})
    loaded = dict(zip(positions, cells, strict=True))
    return Sheet(body.name, body.header, loaded, rows, body.notation)


def _without_blank_rows(batch: Batch) -> Batch:
    if not all(column.distinct.values.has_nulls() for column in batch.columns.values()):
        return batch
    frame = pl.DataFrame({header: batch.cells(header).values for header in batch.columns})
    return batch.where(~blank_rows(frame))
