"""A hospital's own export: a `stays` table, an `events` table and an optional `mapping.toml`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from icurisk.clinical.dictionary import MEASURED_AT_ADMISSION
from icurisk.errors import InputError
from icurisk.sources.cohort import EVENTS, Cohort, conform
from icurisk.sources.coma_scale import with_gcs_totals
from icurisk.sources.event_rules import with_urine_volumes, within_stays
from icurisk.sources.export.clock import Clock
from icurisk.sources.export.events import read_events
from icurisk.sources.export.layout import Columns, open_export, table_files
from icurisk.sources.export.stays import DATE_ROLES, describe_stays, has_ends, read_as_table
from icurisk.sources.source import EXPORT
from icurisk.spec import ReadingOptions


def is_export(path: Path) -> bool:
    return path.is_dir() and bool(table_files(path, "stays") or table_files(path, "events"))


def read_export(
    source: Path | Mapping[str, Any], options: ReadingOptions, until_hours: float | None = None
) -> Cohort:
    """Read a folder, or a dict of `stays` and `events`, each a frame or a path."""
    export = open_export(source)
    options = export.with_mapping(options)
    stay_columns = Columns.read(export, "stays", options)
    table = read_as_table(export, stay_columns, options)
    event_columns = Columns.read(export, "events", options, stay_columns["id"].name)
    dates = [stay_columns[role] for role in DATE_ROLES if role in stay_columns]
    dates += [event_columns["time"]] if "time" in event_columns else []
    clock = Clock(stay_columns.get("date"), dates)

    unread = Counter[str]()
    stays = describe_stays(stay_columns, table.stays, clock, options, unread)
    events = read_events(event_columns, stays, clock, options, unread)
    events = with_urine_volumes(within_stays(events, stays, unread), unread)
    events = pl.concat([with_gcs_totals(events, unread), *_admission_events(table)])
    return replace(
        table,
        name=export.name,
        source=EXPORT,
        stays=_observed_until_last_event(stays, events, has_ends(stay_columns)),
        events=events if until_hours is None else events.filter(pl.col("hours") <= until_hours),
        unread=dict(sorted((+unread).items())),
        files=export.files,
    )


def _admission_events(table: Cohort) -> Iterator[pl.DataFrame]:
    for header, meaning in table.meanings.items():
        if meaning.variable in MEASURED_AT_ADMISSION and not meaning.points:
            if header in table.faults:
                raise InputError(table.faults[header])
            rows = table.clinical[header].to_frame("value").with_row_index("stay").drop_nulls()
            yield conform(rows.with_columns(hours=0, variable=pl.lit(meaning.variable)), EVENTS)


def _observed_until_last_event(
    stays: pl.DataFrame, events: pl.DataFrame, with_ends: bool
) -> pl.DataFrame:
    """Without a discharge or a time of export, a stay is known to have lasted only that long."""
    unknown = stays["hours_observed"].is_null() & (stays["ongoing"] | (not with_ends))
    if not unknown.any():
        return stays
    last = events.group_by("stay").agg(pl.col("hours").max().clip(lower_bound=0))
    seen = pl.zeros(stays.height, eager=True).scatter(last["stay"], last["hours"])
    return stays.with_columns(hours_observed=seen.zip_with(unknown, stays["hours_observed"]))
