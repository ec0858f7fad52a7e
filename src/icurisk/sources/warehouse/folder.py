"""A folder's tables: CSV files, plain or gzipped, and Parquet files."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from icurisk.errors import InputError
from icurisk.parallel import ahead, pipelined
from icurisk.sources.warehouse.blocks import (
    AGAIN,
    MAX_ROW_BYTES,
    Sieve,
    blocks,
    count_quotes,
    is_large,
    opened,
)
from icurisk.sources.warehouse.tables import Keep, Table, Tables
lazy from icurisk.sources.warehouse.prefilter import prefilter
lazy from icurisk.sources.warehouse.tokenizer import split

BATCH_ROWS = 2**19
"""Of a Parquet file."""

# Of two files of one name, the later kind is read.
_SUFFIXES = (".csv.gz", ".csv", ".parquet")
_LARGEST_ITEM = 2**26


class Folder(Tables):
    """A table is a file in the folder or in a subfolder, or else a subfolder with all its files."""

    path: Path

    def __init__(self, path: Path, jobs: int | None) -> None:
        super().__init__()
        self.path, self.name, self._jobs = path, path.resolve().name, jobs

    @cached_property
    def names(self) -> dict[str, Path]:
        own = _listed(self.path)
        folders = [child for child in own if child.is_dir()]
        inside = [file for folder in folders for file in _listed(folder)]
        found = {folder.name.lower(): folder for folder in folders}
        for files in (inside, own):
            found |= {
                file.name.lower().removesuffix(suffix): file
                for suffix in _SUFFIXES
                for file in files
                if file.name.lower().endswith(suffix)
            }
        return found

    def files_of(self, name: str) -> tuple[Path, ...]:
        path = self.names[name]
        if not path.is_dir():
            return (path,)
        return tuple(
            file
            for file in sorted(path.rglob("[!.]*"))
            if file.name.lower().endswith(_SUFFIXES) and file.is_file()
        )

    def place(self, name: str) -> str:
        return str(self.names[name])

    def header(self, name: str) -> list[str]:
        files = self.files_of(name)
        return _header(files[0]) if files else []

    def rows(self, table: Table, keep: Keep, stays: Keep) -> Iterator[pl.DataFrame]:
        for file in table.files:
            header = _header(file)
            if absent := [name for name in table.columns if name not in header]:
                raise InputError(
                    f"{file}: has no column {absent[0]}, unlike the table's first file. "
                    "Keep only the table's own files in its folder."
                )
            positions = {name: header.index(name) for name in table.columns}
            if _is_parquet(file):
                columns = (pl.nth(position).alias(name) for name, position in positions.items())
                for cells in parquet_batches(file, *columns):
                    yield table.typed_rows(cells, keep)
            else:
                yield from self._text_rows(file, table, positions, keep)

    def _text_rows(
        self, file: Path, table: Table, positions: dict[str, int], keep: Keep
    ) -> Iterator[pl.DataFrame]:
        if "\r" in _first_line(file).strip():
            raise InputError(
                f"{file}: its lines end as on an old Macintosh. Save it as an ordinary CSV file."
            )
        separator, width, large = _separator(file), len(_header(file)), is_large(file)

        def parsed(text: bytearray) -> pl.DataFrame:
            if large and (rows := _coded_rows(text, separator, width, table, positions, keep)):
                return pl.DataFrame(rows)
            return table.typed_rows(_plain_cells(file, text, separator, width, positions), keep)

        sieve = _sieve(positions, keep) if large and separator == "," else None
        texts = blocks(file, 1, must_end=True, sieve=sieve, jobs=self._jobs)
        return pipelined(parsed, ahead(texts, 2, self._jobs) if large else texts, self._jobs)


def _sieve(positions: dict[str, int], keep: Keep) -> Sieve | None:
    for name, items in keep.items():
        if items.dtype.is_integer() and len(items) and items.is_between(0, _LARGEST_ITEM).all():
            return prefilter(positions[name], items.drop_nulls().to_numpy())
    return None


def _coded_rows(
    text: bytearray, separator: str, width: int, table: Table, positions: dict[str, int], keep: Keep
) -> list[pl.Series] | None:
    """Each distinct cell is parsed once, and only in the rows that are kept."""

    block = split(text, separator, width)
    if block is None:
        return None
    rows = np.arange(block.height, dtype=np.uint32)

    def typed(name: str) -> pl.Series:
        times = block.times(positions[name], rows) if table.columns[name] == "time" else None
        if times is not None:
            return times.alias(name)
        coded = block.column(positions[name], rows)
        return table.typed(name, coded.distinct).gather(coded.codes)

    try:
        for name, values in keep.items():
            column = block.column(positions[name], rows)
            wanted = table.typed(name, column.distinct).is_in(values.implode()).fill_null(False)
            rows = rows[np.flatnonzero(wanted.to_numpy().take(column.codes))]
        return [typed(name) for name in positions]
    except UnicodeError:
        return None


def _plain_cells(
    file: Path, text: bytearray, separator: str, width: int, positions: dict[str, int]
) -> pl.DataFrame:
    if count_quotes(text) % 2:
        raise InputError(f"{file}: is cut short or damaged: a quote is never closed. {AGAIN}")
    schema = {str(position): pl.String for position in range(width)}
    columns = (
        pl.when(pl.nth(position) != "").then(pl.nth(position)).alias(n)
        for n, position in positions.items()
    )
    try:
        scan = pl.scan_csv(bytes(text), has_header=False, separator=separator, schema=schema)
        return scan.select(columns).filter(pl.any_horizontal(pl.all().is_not_null())).collect()
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0][:120]
        raise InputError(f"{file}: is damaged ({cause}). {AGAIN}") from error


def parquet_batches(file: Path, *columns: pl.Expr) -> Iterator[pl.DataFrame]:
    try:
        scan = pl.scan_parquet(file.resolve(), glob=False, hive_partitioning=False)
        yield from scan.select(columns).collect_batches(chunk_size=BATCH_ROWS)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{file}: the Parquet file is cut short or damaged. {AGAIN}") from error


def _listed(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"))


def _is_parquet(file: Path) -> bool:
    return file.suffix.lower() == ".parquet"


def _first_line(file: Path) -> str:
    with opened(file) as (_, text):
        return text.readline(MAX_ROW_BYTES).decode("utf-8-sig", errors="replace")


def _separator(file: Path) -> str:
    return "\t" if "\t" in _first_line(file) else ","


def _header(file: Path) -> list[str]:
    if not _is_parquet(file):
        names = _first_line(file).split(_separator(file))
        return [name.strip().strip('"').lower() for name in names]
    try:
        return [name.lower() for name in pl.read_parquet_schema(file.resolve())]
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{file}: the Parquet file is cut short or damaged. {AGAIN}") from error
