"""A flowsheet: a table of events with a row for each time and a column for each variable."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from icurisk.clinical.headers import recognise
from icurisk.sources.engine.meanings import measured_name
from icurisk.sources.export.batches import Batch, Column
from icurisk.sources.export.values import ValueReader, Words
from icurisk.sources.names import folded
from icurisk.spec import ReadingOptions


@dataclass(frozen=True)
class Charted:
    """One variable's column."""

    header: str
    name: str
    """For the engine, which looks it up in the mapping and then in the dictionary."""
    unit: str | None


def charted(header: str, options: ReadingOptions) -> Charted | None:
    """None for a column that neither the mapping nor the dictionary knows.

    Flowsheets often repeat the outcome or the length of stay in each row, so an unknown column is
    not kept under its own name, as an unknown variable of a long table is.
    """
    if any(folded(name) == folded(header) for name in options.variables):
        found = recognise(header)
        return Charted(header, header, found.unit if found else None)
    if measured_name(header):
        return Charted(header, header, None)
    found = recognise(header)
    if found is None or found.points or not measured_name(found.variable):
        return None
    return Charted(header, found.variable, found.unit)


def unpivoted(
    batch: Batch, places: pl.DataFrame, columns: list[Charted], values: ValueReader, words: Words
) -> Iterator[pl.DataFrame]:
    """The events of each column. `places` has each row's stay and hours."""
    same = pl.zeros(places.height, pl.UInt32, eager=True)
    for each in columns:
        cells = batch.columns[each.header]
        name = replace(cells.distinct, values=pl.Series([each.name]), rows=batch.rows.head(1))
        numbers, found = values.read(Column(name, same), cells, batch.rows)
        words.add(found)
        events = places.with_columns(*numbers, row=batch.rows).drop_nulls("value")
        yield events.with_columns(variable=pl.lit(each.name), unit=pl.lit(each.unit, pl.String))
