"""A hospital's own export: a `stays` table, tables of events and an optional `mapping.toml`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from icurisk.clinical.dictionary import MEASURED_AT_ADMISSION
from icurisk.errors import InputError, faults_are_tolerated
from icurisk.sources.cohort import EVENTS, Cohort, conform
from icurisk.sources.engine import load_events
from icurisk.sources.export.clock import Clock
from icurisk.sources.export.events import Opened, event_streams
from icurisk.sources.export.finding import open_export
from icurisk.sources.export.layout import Columns, mapping_file_of, with_mapping
from icurisk.sources.export.stays import (
    DATE_ROLES,
    describe_stays,
    has_ends,
    read_as_table,
    time_of_export,
)
from icurisk.sources.export.tolerance import readable_sheet
from icurisk.sources.source import EXPORT
from icurisk.sources.table.cells import Cells
from icurisk.sources.warehouse import Tables
from icurisk.spec import ReadingOptions


def read_export(
    source: Tables | Mapping[str, Any], options: ReadingOptions, until_hours: float | None = None
) -> Cohort:
    """Read a folder, a database, or a dict of `stays` and `events`, each a frame or a path."""
    folder = source.path if isinstance(source, Tables) else None
    options = with_mapping(options, mapping_file_of(folder))
    export = open_export(source, options)
    opened: list[Opened] = []

    def stays_of(sheet: Any) -> tuple[Cohort, Clock]:
        own = replace(export, stays=sheet)
        columns = Columns.of_stays(own, options)
        table = read_as_table(own, columns, options)
        if not opened:
            opened.extend(
                (p, *Columns.of_events(p, columns["id"].name)) for p in own.parts(options)
            )
        dates = [columns[role] for role in DATE_ROLES if role in columns]
        clock = Clock(columns.get("date"), dates, lambda: _event_times(opened), options.time_zone)
        return _with_times(table, columns, clock, options), clock

    stays = export.stays
    if faults_are_tolerated():
        stays = readable_sheet(export.read_stays(options), stays_of)
    cohort, clock = stays_of(stays)
    cohort = replace(cohort, name=export.name, files=export.files)
    if isinstance(source, Tables):
        cohort = cohort.take(source.asked(cohort.stays.with_row_index())["index"].to_numpy())
    streams = event_streams(opened, cohort.stays, clock)
    # Every event is checked and kept, so that one entry of the cache serves any window.
    cohort = load_events(cohort, streams, options, ends_recorded=cohort.has_ends)
    return cohort if until_hours is None else cohort.until(until_hours)


def _with_times(table: Cohort, columns: Columns, clock: Clock, options: ReadingOptions) -> Cohort:
    unread = Counter[str]()
    return replace(
        table,
        source=EXPORT,
        stays=describe_stays(columns, table.stays, clock, options, unread),
        event_store=pl.concat([pl.DataFrame(schema=EVENTS), *_admission_events(table)]),
        unread=dict(+unread),
        has_ends=has_ends(columns),
        exported_at=time_of_export(columns, clock, options),
        time_zone=clock.zone,
    )


def _event_times(opened: list[Opened]) -> Iterator[Cells]:
    for _, columns, events in opened:
        if "time" in columns:
            header = columns["time"].name
            yield from (batch.columns[header].distinct for batch in events.batches([header]))


def _admission_events(table: Cohort) -> Iterator[pl.DataFrame]:
    for header, meaning in table.meanings.items():
        if meaning.variable in MEASURED_AT_ADMISSION and not meaning.points:
            if header in table.faults:
                if faults_are_tolerated():  # The cohort keeps it.
                    continue
                raise InputError(str(table.faults[header]))
            rows = table.clinical[header].to_frame("value").with_row_index("stay").drop_nulls()
            yield conform(rows.with_columns(hours=0, variable=pl.lit(meaning.variable)), EVENTS)
