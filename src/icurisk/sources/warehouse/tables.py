"""`Tables` and `Table`: what a reader sees of a folder or a database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl

from icurisk.errors import InputError, listing, tolerate
from icurisk.sources.elapsed import without_zone

ColumnType = Literal["id", "number", "time", "text"]
Keep = Mapping[str, pl.Series]
"""By column, the values of the rows that are wanted."""

# Polars returns a column of over 8 MB to the system at once, and fresh memory is slow.
BATCH_ROWS = 2**17

TYPES: dict[ColumnType, pl.DataType] = {
    "id": pl.Int64(),
    "number": pl.Float64(),
    "time": pl.Datetime("us"),
    "text": pl.String(),
}
_EXPECTED = {"id": "an id", "number": "a number", "time": "a time such as 2130-02-04 16:00:00"}
_BLANKS = ("", "NaN", "NA", "NULL", "\\N")  # As pandas, R and databases write an empty cell.
_OFFSET, _SHOWS_OFFSETS = r":[\d.]+\s*(?:Z|[-+][\d:]+)$", 100
_OTHER_TIMES = ("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S%.f")


class Tables(ABC):
    """Names of tables and columns are in lower case, however the source spells them."""

    name: str
    path: Path | None
    """The folder or file that was given. None for a database."""

    def __init__(self) -> None:
        self._opened: dict[Path, None] = {}
        self.with_offsets: set[str] = set()
        """The tables whose times, as far as they have been read, had an offset from UTC."""

    @property
    @abstractmethod
    def names(self) -> Collection[str]: ...

    @abstractmethod
    def header(self, name: str) -> list[str]: ...

    @abstractmethod
    def place(self, name: str) -> str:
        """What to call a table in messages."""

    @abstractmethod
    def rows(self, table: Table, keep: Keep, stays: Keep) -> Iterator[pl.DataFrame]:
        """The table's typed rows that `keep` keeps, in pieces of any size."""

    def files_of(self, name: str) -> tuple[Path, ...]:
        """The files that show whether a table has changed. Without any, it is never cached."""
        return ()

    def asked(self, stays: pl.DataFrame, column: str = "stay_id") -> pl.DataFrame:
        """The stays whose events to fetch. Files are read whole, so that the cache serves all."""
        return stays

    @property
    def files(self) -> tuple[Path, ...]:
        """Those of the tables that have been opened."""
        return tuple(self._opened)

    def zone_of(self, name: str, stated: str | None) -> str | None:
        """That of the times of a table, once some have been read."""
        return "UTC" if name in self.with_offsets else stated

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def require(self, names: Iterable[str], kind: str) -> None:
        if missing := [name for name in names if name not in self]:
            raise InputError(
                f"{self.path or self.name}: lacks the {kind} table{'s' * (len(missing) > 1)} "
                f"{listing(missing, 12)}. Give all the tables, under their usual names."
            )

    def table(self, name: str, columns: Mapping[str, ColumnType]) -> Table:
        """These columns of a table. They are checked now, before any long read begins."""
        header = self.header(name)
        for column in columns:
            if header.count(column) != 1:
                fault = "has more than one" if column in header else "has no"
                commas = " Separate cells by commas or tabs." * (";" in "".join(header))
                raise InputError(
                    f"{self.place(name)}: {fault} column {column}. "
                    "Give the table with its usual columns, and a file with its header line."
                    + commas
                )
        self._opened |= dict.fromkeys(self.files_of(name))
        return Table(self, name, columns)


@dataclass(frozen=True)
class Table:
    tables: Tables
    name: str
    columns: Mapping[str, ColumnType]

    @property
    def place(self) -> str:
        return self.tables.place(self.name)

    @property
    def files(self) -> tuple[Path, ...]:
        return self.tables.files_of(self.name)

    def read(self) -> pl.DataFrame:
        return pl.concat(self.batches(), rechunk=True)

    def batches(
        self,
        keep: Mapping[str, Iterable[Any]] | None = None,
        stays: tuple[str, Iterable[Any]] | None = None,
    ) -> Iterator[pl.DataFrame]:
        """The rows with one of the values of `keep` in each of its columns: one batch at least.

        `stays` is a column and its ids. It narrows a database's query; files give other rows too.
        """
        nothing = pl.DataFrame(schema={name: TYPES[kind] for name, kind in self.columns.items()})

        def as_series(wanted: Mapping[str, Iterable[Any]]) -> Keep:
            return {
                name: pl.Series(v if isinstance(v, pl.Series) else list(v)).cast(
                    nothing[name].dtype
                )
                for name, v in wanted.items()
            }

        narrowed = as_series(dict([stays] if stays else []))
        waiting, rows = [nothing], 0
        for piece in self.tables.rows(self, as_series(keep or {}), narrowed):
            waiting.append(piece.select(nothing.columns))
            rows += piece.height
            if rows >= BATCH_ROWS:
                yield pl.concat(waiting, rechunk=True)
                waiting, rows = [nothing], 0
        yield pl.concat(waiting, rechunk=True)

    def typed_rows(self, cells: pl.DataFrame, keep: Keep) -> pl.DataFrame:
        """Most rows may be unwanted, so they are dropped before their other cells are parsed."""
        for name, values in keep.items():
            cells = cells.filter(self.typed(name, cells[name]).is_in(values.implode()))
        return pl.DataFrame([self.typed(name, cells[name]) for name in self.columns])

    def typed(self, name: str, cells: pl.Series) -> pl.Series:
        """A column's cells in its type, from text or from the type that the source gave them."""
        kind = self.columns[name]
        if isinstance(cells.dtype, pl.Categorical | pl.Enum | pl.Null | pl.Float32):
            # Widened directly, a pH of 7.33 would become 7.3299999 and cross a score's cut-off.
            cells = cells.cast(pl.String)
        values = _PARSERS[kind](cells).alias(name)
        if kind == "time" and _has_offset(cells):
            self.tables.with_offsets.add(self.name)
        if kind != "text" and values.null_count() > cells.null_count():
            failed = cells.filter(values.is_null()).cast(pl.String).drop_nulls()
            if len(failed := failed.filter(~failed.is_in(_BLANKS))):
                place = f"{self.place}, column {name}"
                fault = (
                    f"is not {_EXPECTED[kind]}. Use the table as it was published, or correct that "
                    "cell."
                )
                text = f"{place}: {failed[0][:40]!r} {fault}"
                tolerate(InputError(text, without_ids=f"{place}: a value {fault}"))
        return values


def _id(cells: pl.Series) -> pl.Series:
    ids = cells.cast(pl.Int64, strict=False)
    if ids.null_count() == cells.null_count():
        return ids
    # pandas writes 200001.0 in a column that has gaps.
    return ids.fill_null(cells.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False))


def _time(cells: pl.Series) -> pl.Series:
    """Times with a zone become UTC. Dates of birth and death may lack a time of day."""
    if cells.dtype in (pl.Datetime, pl.Date):
        return without_zone(cells)

    def parsed(text: pl.Series, form: str) -> pl.Series:
        return _time(text.str.to_datetime(form, time_unit="us", strict=False, cache=False))

    text = cells.cast(pl.String)
    times = parsed(text, "%Y-%m-%d %H:%M:%S")
    for form in (*_OTHER_TIMES, "%Y-%m-%d %H:%M:%S%.f%#z"):
        if times.null_count() > text.null_count():
            rest = text.set(times.is_not_null(), None).str.replace("T", " ", literal=True)
            times = times.fill_null(parsed(rest, form))
    return times


def _has_offset(cells: pl.Series) -> bool:
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dtype.time_zone is not None
    return cells.dtype == pl.String and cells.head(_SHOWS_OFFSETS).str.contains(_OFFSET).any()


def _text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


_PARSERS: dict[ColumnType, Callable[[pl.Series], pl.Series]] = {
    "id": _id,
    "number": lambda cells: cells.cast(pl.Float64, strict=False),
    "time": _time,
    "text": _text,
}
