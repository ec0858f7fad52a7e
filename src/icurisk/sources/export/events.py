"""An export's `events` table, with a row for each value, as a stream for the engine."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from icurisk.errors import InputError
from icurisk.parallel import pipelined
from icurisk.sources.engine import Stream
from icurisk.sources.engine.kinds import MAX_VARIABLES
from icurisk.sources.export.batches import Batch, Column
from icurisk.sources.export.clock import Clock
from icurisk.sources.export.layout import Columns
from icurisk.sources.export.long_tables import LongTable
from icurisk.sources.export.placing import Evidence, Placer
from icurisk.sources.export.values import ValueReader, Words
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.outcomes import yes_no_words
from icurisk.spec import ReadingOptions

_NOT_FLAGGED = ("0", "normal", "none", "ok", "neg", "negative", "-")


@dataclass(frozen=True)
class _Read:
    events: pl.DataFrame
    unread: Counter[str]
    evidence: Evidence
    words: Words


def event_stream(
    table: LongTable,
    columns: Columns,
    stays: pl.DataFrame,
    clock: Clock,
    options: ReadingOptions,
    files: tuple[Path, ...],
) -> Stream:
    placer, values = Placer(columns, stays, clock), ValueReader(options)
    optional = [role for role in ("unit", "abnormal") if role in columns]
    headers = {role: columns[role].name for role in ("variable", "value", *optional)}

    def read(batch: Batch) -> _Read:
        unread, evidence = Counter[str](), Evidence()
        batch, events = placer.place(batch, unread, evidence)
        found = {role: batch.columns[header] for role, header in headers.items()}
        names = _names(found["variable"])
        numbers, words = values.read(names, found["value"], batch.rows)
        events = events.with_columns(*numbers, variable=names.read(_categories), row=batch.rows)
        if "unit" in found:
            units = found["unit"].read(lambda cells: _categories(cells, cells.identifiers()))
            events = events.with_columns(unit=units)
        if "abnormal" in found:
            flags = found["abnormal"].read(lambda cells: ~yes_no_words(cells).is_in(_NOT_FLAGGED))
            events = events.with_columns(abnormal=flags)
        return _Read(
            events.filter(~numbers["word"]) if words.words else events, unread, evidence, words
        )

    def batches(unread: Counter[str]) -> Iterator[pl.DataFrame]:
        evidence, words = Evidence(), Words()
        needed = list(dict.fromkeys([*placer.headers, *headers.values()]))
        for part in pipelined(read, table.batches(needed, placer.asked), options.jobs):
            unread.update(part.unread)
            evidence.add(part.evidence)
            words.add(part.words)
            yield part.events
        placer.conclude(evidence)
        words.count(unread)

    return Stream(columns.sheet.name, batches, files)


def _names(column: Column) -> Column:
    """ "NA" is sodium here, so no word means missing."""
    if column.codes is None:
        column = Column.of(replace(column.distinct, values=column.distinct.text()))
    names = column.distinct
    if len(names.values) > MAX_VARIABLES:
        raise InputError(
            f"{names.place}: holds {len(names.values):,} different names or more, and the limit is "
            f"{MAX_VARIABLES:,}. Check that it is the variable's column, or export fewer."
        )
    return replace(column, distinct=replace(names, values=names.text()))


def _categories(cells: Cells, text: pl.Series | None = None) -> pl.Series:
    return (cells.values if text is None else text).cast(pl.Categorical(pl.Categories.random()))
