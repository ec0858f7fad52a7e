"""Finding an export's tables in a folder, a database or a dict."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from icurisk.errors import InputError, UsageError, listing
from icurisk.mapping import EventTable, StaysMapping
from icurisk.sources.export.layout import Export, mapping_file_of
from icurisk.sources.table.loading import TABLE_SUFFIXES, read_sheet
from icurisk.sources.warehouse import Database, Tables
from icurisk.sources.warehouse.database import Relation
from icurisk.spec import ReadingOptions

# The second names count only without the first, beside which they may be its raw material.
_EVENT_NAMES = (r"(?:events|flowsheets?)(?:[\W\d_].*)?", r"(?:vitals|labs)(?:[\W\d_].*)?")


def is_export(tables: Tables) -> bool:
    if tables.path is None or not tables.path.is_dir():
        return False
    names = _tables_in(tables.path)
    return any(name == "stays" or re.fullmatch(_EVENT_NAMES[0], name) for name in names)


def open_export(
    given: Tables | Mapping[str, Any], options: ReadingOptions, every_table: bool = False
) -> Export:
    """With `every_table`, any table of a folder is taken for one of events, as a draft needs."""
    if isinstance(given, Database):
        return _in_database(given, options)
    mappings: list[StaysMapping | EventTable] = [options.stays, options.events]
    for mapping in [*mappings, *options.events.tables.values()]:
        if mapping.table or mapping.query:
            raise UsageError("The mapping's `table` and `query` are for a database, not files.")
    source = given.path or {} if isinstance(given, Tables) else given
    if isinstance(source, Path):
        return _in_folder(source, options, every_table)
    if (
        "stays" not in source
        or not _event_names(list(source), options)
        or (set(source) - {"stays", *_event_names(list(source), options)})
    ):
        raise UsageError(
            "An export is a dict with the keys 'stays' and 'events', and any more such as "
            f"'events_labs', not {listing(map(repr, source)) or 'an empty one'}."
        )
    events = {name: [table] for name, table in source.items() if name != "stays"}
    return Export("the frames", source["stays"], events)


def _event_names(names: list[str], options: ReadingOptions) -> list[str]:
    stated = {name.lower() for name in options.events.tables}
    usual = ([n for n in names if re.fullmatch(pattern, str(n))] for pattern in _EVENT_NAMES)
    chosen = stated.union(next(filter(None, usual), []))
    return [name for name in names if name in chosen]


def _stem(file: Path) -> str | None:
    name = file.name.lower()
    if name.startswith((".", "~$")):  # What editors and spreadsheets leave beside an open file.
        return None
    return next((name.removesuffix(end) for end in TABLE_SUFFIXES if name.endswith(end)), None)


def _tables_in(folder: Path) -> dict[str, list[Path]]:
    """By name in lower case: each file of a table, and each subfolder."""
    found: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if name := _stem(path) or (path.is_dir() and path.name.lower()):
            found.setdefault(name, []).append(path)
    return found


def _in_folder(folder: Path, options: ReadingOptions, every_table: bool) -> Export:
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder. Give the one with stays and events tables.")
    found = _tables_in(folder)

    def files(name: str) -> list[Path]:
        paths = found.get(name, [])
        if len(paths) > 1:
            names = " and ".join(path.name for path in paths)
            raise InputError(f"{folder}: holds {names}. Keep only one of them.")
        if paths and paths[0].is_dir():
            paths = [file for file in sorted(paths[0].rglob("*")) if _stem(file) and file.is_file()]
        if not paths or (name == "stays" and len(paths) > 1):
            others = ", or list others under [events.tables] in the mapping" * (name == "events")
            raise InputError(
                f"{folder}: has no {name} table. Name it {name}.csv, or end it in "
                f"{listing(TABLE_SUFFIXES[1:], 9)}{others}."
            )
        return paths

    stays = files("stays")[0]
    names = _event_names(sorted({*found, *map(str.lower, options.events.tables)}), options)
    if every_table and not names:
        names = [n for n, paths in found.items() if n != "stays" and paths[0].is_file()]
    events = {name: files(name) for name in names or ["events"]}
    return Export(folder.resolve().name, stays, events, mapping_file_of(folder))


def _in_database(database: Database, options: ReadingOptions) -> Export:
    def relation(table: str, mapping: StaysMapping | EventTable, section: str) -> Relation:
        name, query = mapping.table, mapping.query
        if name and query:
            raise UsageError(f"Give either `table` or `query` under [{section}], not both.")
        if not (name or query or table.lower() in database):
            raise InputError(
                f"{database.name}: is no database of a known layout, and has no table '{table}'. "
                f'Under [{section}] in --spec, give its table = "NAME" or its query = "SELECT ...".'
            )
        if query:
            return database.queried(query, f"query of {table}")
        return database.relation(name or table)

    stays, main = relation("stays", options.stays, "stays"), options.events
    events = {n.lower(): [relation(n, m, f"events.tables.{n}")] for n, m in main.tables.items()}
    if main.table or main.query or not events:
        events["events"] = [relation("events", main, "events")]
    sheet = read_sheet(stays.read(), options, name=stays.name)
    return Export(database.name, sheet, events, database_files=database.files)
