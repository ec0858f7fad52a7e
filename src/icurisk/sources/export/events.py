"""An export's tables of events, long or wide, as streams for the engine."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from icurisk.errors import Faults, InputError, listing
from icurisk.parallel import pipelined
from icurisk.sources.engine import Stream
from icurisk.sources.engine.kinds import MAX_VARIABLES
from icurisk.sources.export.batches import Batch, Column
from icurisk.sources.export.clock import Clock
from icurisk.sources.export.flowsheets import unpivoted
from icurisk.sources.export.layout import Columns, Part
from icurisk.sources.export.long_tables import LongTable
from icurisk.sources.export.placing import Evidence, Placer
from icurisk.sources.export.row_length import row_hours
from icurisk.sources.export.tolerance import readable_batches
from icurisk.sources.export.values import ValueReader, Words
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.outcomes import yes_no_words

Opened = tuple[Part, Columns, LongTable]

_NOT_FLAGGED = ("0", "normal", "none", "ok", "neg", "negative", "-")


@dataclass(frozen=True)
class _Read:
    events: pl.DataFrame
    unread: Counter[str]
    evidence: Evidence
    words: Words


def event_streams(opened: list[Opened], stays: pl.DataFrame, clock: Clock) -> list[Stream]:
    """Files with the same header are pieces of one table, whose repeated rows count once."""
    alike = defaultdict[tuple[str, ...], list[Stream]](list)
    for part, columns, table in opened:
        alike[columns.sheet.header].append(_stream(part, columns, table, stays, clock))
    return [
        Stream(
            listing((piece.name for piece in pieces), 2),
            partial(_in_turn, pieces),
            tuple(file for piece in pieces for file in piece.files) * all(p.files for p in pieces),
        )
        for pieces in alike.values()
    ]


def _in_turn(pieces: list[Stream], unread: Counter[str]) -> Iterator[pl.DataFrame]:
    for piece in pieces:
        yield from piece.batches(unread)


def _stream(
    part: Part, columns: Columns, table: LongTable, stays: pl.DataFrame, clock: Clock
) -> Stream:
    options, wide = part.options, columns.flowsheet(part.options)
    placer, values = Placer(columns, stays, clock), ValueReader(options)
    optional = [role for role in ("unit", "abnormal") if role in columns]
    roles = () if wide else ("variable", "value", *optional)
    headers = {role: columns[role].name for role in roles}
    needed = list(dict.fromkeys([*placer.headers, *headers.values(), *(c.header for c in wide)]))
    unused = [h for h in columns.sheet.header if h and h not in needed] if wide else []

    def read(batch: Batch, delay: float) -> _Read:
        unread, evidence = Counter[str](), Evidence()
        batch, events = placer.place(batch, unread, evidence)
        if delay:
            events = events.with_columns(pl.col("hours") + delay)
        if wide:
            unread.update({f"rows of the unmapped column '{h}'": events.height for h in unused})
            words = Words()
            every = pl.concat(unpivoted(batch, events, wide, values, words))
            return _Read(every, unread, evidence, words)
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
        delay = options.events.row_hours
        if delay is None and wide:
            times = readable_batches(
                table.batches(placer.headers, placer.asked),
                lambda batch: placer.place(batch, Counter(), Evidence()),
            )
            delay = row_hours(columns.sheet.name, times, placer, stays.height)
        rows = readable_batches(
            table.batches(needed, placer.asked), partial(read, delay=0.0), headers.get("variable")
        )
        for part in pipelined(partial(read, delay=delay or 0.0), rows, options.jobs):
            unread.update(part.unread)
            evidence.add(part.evidence)
            words.add(part.words)
            yield part.events
        with Faults() as faults:
            with faults.caught():
                placer.conclude(evidence)
            words.count(unread)

    return Stream(columns.sheet.name, batches, part.files)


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
