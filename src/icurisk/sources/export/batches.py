"""`Batch`: some rows of a long table, with each column as its distinct cells and their codes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from icurisk.sources.table.cells import Cells
from icurisk.sources.table.sheet import Sheet

BATCH_ROWS = 2**19


@dataclass(frozen=True)
class Column:
    distinct: Cells
    """In order of appearance, each with its first row. So a fault names the first row with one."""
    codes: pl.Series | None = None
    """For each row, its cell's position in `distinct`. None: `distinct` has all the rows."""

    @classmethod
    def of(cls, cells: Cells) -> Self:
        if cells.values.dtype != pl.String:
            return cls(cells)
        codes = cells.values.cast(pl.Categorical(pl.Categories.random())).to_physical()
        return cls._recoded((codes + 1).fill_null(0), cells.rows, cells, lambda first: first)

    def spread(self, meanings: pl.Series) -> pl.Series:
        """From a meaning for each distinct cell to one for each row."""
        return meanings if self.codes is None else meanings.gather(self.codes)

    def read(self, interpret: Callable[[Cells], pl.Series]) -> pl.Series:
        return self.spread(interpret(self.distinct))

    def at(self, positions: pl.Series, rows: pl.Series) -> Self:
        """Only these positions, which have these row numbers."""
        if self.codes is None:
            return type(self)(
                replace(self.distinct, values=self.distinct.values[positions], rows=rows)
            )
        codes = self.codes[positions]
        return self._recoded(codes, rows, self.distinct, codes.gather)

    @classmethod
    def _recoded(
        cls,
        codes: pl.Series,
        rows: pl.Series,
        cells: Cells,
        place: Callable[[pl.Series], pl.Series],
    ) -> Self:
        """`place` finds the cell of a row among `cells`."""
        first = codes.arg_unique()
        used = codes[first].to_numpy()
        position = np.zeros(int(used.max(initial=0)) + 1, np.uint32)
        position[used] = np.arange(len(first))
        distinct = replace(cells, values=cells.values[place(first)], rows=rows[first])
        return cls(distinct, pl.Series(position).gather(codes))


@dataclass(frozen=True)
class Batch:
    columns: dict[str, Column]
    """By header."""
    rows: pl.Series

    def where(self, keep: pl.Series) -> Batch:
        if keep.all():
            return self
        positions = keep.arg_true()
        rows = self.rows[positions]
        return Batch({name: each.at(positions, rows) for name, each in self.columns.items()}, rows)

    def cells(self, header: str) -> Cells:
        """A cell for every row."""
        column = self.columns[header]
        return replace(
            column.distinct, values=column.spread(column.distinct.values), rows=self.rows
        )


def batches_of(sheet: Sheet, headers: list[str]) -> Iterator[Batch]:
    every = [sheet.column(header) for header in headers]
    for start in range(0, sheet.height, BATCH_ROWS):
        rows = sheet.rows.slice(start, BATCH_ROWS)
        parts = (
            replace(c, values=c.values.slice(start, BATCH_ROWS).rechunk(), rows=rows) for c in every
        )
        yield Batch({cells.name: Column.of(cells) for cells in parts}, rows)
