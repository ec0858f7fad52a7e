"""A hospital's own export: a `stays` table, tables of events and an optional `mapping.toml`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from icurisk.clinical.dictionary import MEASURED_AT_ADMISSION
from icurisk.errors import InputError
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
    stay_columns = Columns.of_stays(export, options)
    table = read_as_table(export, stay_columns, options)
    opened = [(p, *Columns.of_events(p, stay_columns["id"].name)) for p in export.parts(options)]
    dates = [stay_columns[role] for role in DATE_ROLES if role in stay_columns]
    clock = Clock(stay_columns.get("date"), dates, lambda: _event_times(opened), options.time_zone)

    unread = Counter[str]()
    cohort = replace(
        table,
        name=export.name,
        source=EXPORT,
        stays=describe_stays(stay_columns, table.stays, clock, options, unread),
        event_store=pl.concat([pl.DataFrame(schema=EVENTS), *_admission_events(table)]),
        unread=dict(+unread),
        files=export.files,
        has_ends=has_ends(stay_columns),
        exported_at=time_of_export(stay_columns, clock, options),
        time_zone=clock.zone,
    )
    if isinstance(source, Tables):
        cohort = cohort.take(source.asked(cohort.stays.with_row_index())["index"].to_numpy())
    streams = event_streams(opened, cohort.stays, clock)
    # Every event is checked and kept, so that one entry of the cache serves any window.
    cohort = load_events(cohort, streams, options, ends_recorded=has_ends(stay_columns))
    return cohort if until_hours is None else cohort.until(until_hours)


def _event_times(opened: list[Opened]) -> Iterator[Cells]:
    for _, columns, events in opened:
        if "time" in columns:
            header = columns["time"].name
            yield from (batch.columns[header].distinct for batch in events.batches([header]))


def _admission_events(table: Cohort) -> Iterator[pl.DataFrame]:
    for header, meaning in table.meanings.items():
        if meaning.variable in MEASURED_AT_ADMISSION and not meaning.points:
            if header in table.faults:
                raise InputError(str(table.faults[header]))
            rows = table.clinical[header].to_frame("value").with_row_index("stay").drop_nulls()
            yield conform(rows.with_columns(hours=0, variable=pl.lit(meaning.variable)), EVENTS)
