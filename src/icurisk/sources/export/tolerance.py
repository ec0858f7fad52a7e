"""Reading an export past its faulty cells, where faults are tolerated."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import polars as pl

from icurisk.errors import InputError, faults_are_tolerated, tolerate
from icurisk.sources.export.batches import Batch
from icurisk.sources.table.cells import CellError
from icurisk.sources.table.sheet import Sheet


def readable_sheet(sheet: Sheet, read: Callable[[Sheet], object]) -> Sheet:
    """The sheet with each faulty cell blank, and without the rows that need such a cell."""
    blanked: set[tuple[str, int]] = set()
    while True:
        try:
            read(sheet)
        except InputError as error:
            faults = [each for each in error.parts if isinstance(each, CellError)]
            faults = [each for each in faults if each.cells.source == sheet.name]
            if not faults:
                raise
            fault, header = faults[0], faults[0].cells.name
        else:
            return sheet
        cells = sheet.column(header)
        marked = fault.among(cells)
        if not marked.any():
            raise fault
        places = {(header, row) for row in cells.rows.filter(marked)}
        if not places <= blanked:
            tolerate(fault)
        blanked |= places
        if cells.values.filter(marked).count():
            blank = {sheet.header.index(header): cells.values.set(marked, None)}
            sheet = replace(sheet, loaded=sheet.loaded | blank)
        else:
            sheet = sheet.where(~marked)


def readable_batches(
    batches: Iterable[Batch], read: Callable[[Batch], object], variable: str | None = None
) -> Iterable[Batch]:
    """Without the rows that `read` refuses. What a cell means may depend on its `variable`."""

    def passing() -> Iterator[Batch]:
        for batch in batches:
            rest = batch
            while (marked := _refused(rest, read, variable)) is not None:
                rest = rest.where(~marked)
            if len(rest.rows):
                yield rest

    return passing() if faults_are_tolerated() else batches


def _refused(
    batch: Batch, read: Callable[[Batch], object], variable: str | None
) -> pl.Series | None:
    try:
        if len(batch.rows):
            read(batch)
    except CellError as fault:
        first = batch.rows.is_in(fault.cells.rows.implode())
        if fault.cells.name not in batch.columns or not first.any():
            raise
        tolerate(fault)
        marked = first | fault.repeated_in(batch.cells(fault.cells.name))
        if variable is None:
            return marked
        names = batch.cells(variable).values
        return marked & names.is_in(names.filter(first).implode(), nulls_equal=True)
    return None
