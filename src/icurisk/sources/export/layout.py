"""An export's two tables, its mapping, and the column that plays each role."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from icurisk.errors import InputError, UsageError, listing
from icurisk.sources.export.long_tables import LongTable, open_long_table
from icurisk.sources.names import named
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.loading import TABLE_SUFFIXES, read_sheet
from icurisk.sources.table.sheet import Sheet, Wanted
from icurisk.sources.usual_headers import roles
from icurisk.sources.warehouse import Database, Tables
from icurisk.sources.warehouse.database import Relation
from icurisk.spec import ReadingOptions, load_spec

TableName = Literal["stays", "events"]

MAPPING_FILE = "mapping.toml"
OPTION_ROLES = ("id", "patient", "admission", "site", "date", "outcome")
"""Columns of the stays table that options name, as they do for a table with a row a stay."""

_TABLES: tuple[TableName, ...] = ("stays", "events")
_EVENT_TIMES = ("time", "hours", "minutes")
_READING_OPTIONS = {
    *(
        *OPTION_ROLES,
        *_TABLES,
        "variables",
        "died",
        "survived",
        "missing",
        "sheet",
        "decimal",
        "date_order",
        "encoding",
    )
}


@dataclass(frozen=True)
class Export:
    name: str
    tables: Mapping[str, Any]
    """For `stays` and for `events`: a path, a frame, a `Sheet` or a database's `Relation`."""
    mapping_file: Path | None = None
    database_files: tuple[Path, ...] = ()

    @property
    def files(self) -> tuple[Path, ...]:
        own = (*self.files_of("stays"), *self.files_of("events"), *self.database_files)
        return (*own, *filter(None, [self.mapping_file]))

    def files_of(self, table: TableName) -> tuple[Path, ...]:
        source = self.tables[table]
        return (Path(source),) if isinstance(source, str | os.PathLike) else ()

    def open(
        self,
        table: TableName,
        options: ReadingOptions,
        wanted: Wanted = bool,
        numeric: Wanted | None = None,
    ) -> LongTable:
        """The stays table is always read whole, and so is its own `top`."""
        source = self.tables[table]
        name = None if self.files_of(table) else f"the {table} frame"
        if table == "stays":
            return LongTable(read_sheet(source, options, wanted, name, numeric))
        return open_long_table(source, name, options, wanted, numeric)


def mapping_file_of(folder: Path | None) -> Path | None:
    files = folder.iterdir() if folder is not None and folder.is_dir() else ()
    return next((file for file in files if file.name.lower() == MAPPING_FILE), None)


def with_mapping(options: ReadingOptions, file: Path | None) -> ReadingOptions:
    """The options, with the folder's mapping for the reading options that were not given."""
    if file is None:
        return options
    own, given = load_spec(file).given(), options.given()
    if ignored := sorted(own.keys() - _READING_OPTIONS - given.keys()):
        warnings.warn(
            f"{file} also sets {listing(ignored)}, which apply only if it is given as the spec.",
            stacklevel=2,
        )
    reading = {name: v for name, v in own.items() if name in _READING_OPTIONS}
    for table in (*_TABLES, "variables"):
        given[table] = reading.get(table, {}) | given.get(table, {})
    return load_spec(**(reading | given))


def table_files(folder: Path, table: TableName) -> list[Path]:
    names = {table + suffix for suffix in TABLE_SUFFIXES}
    return sorted(file for file in folder.iterdir() if file.name.lower() in names)


def open_export(given: Tables | Mapping[str, Any], options: ReadingOptions) -> Export:
    if isinstance(given, Database):
        return _in_database(given, options)
    for table in _TABLES:
        if getattr(options, table).table or getattr(options, table).query:
            raise UsageError(f"`table` and `query` under [{table}] are for a database, not files.")
    source = given.path or {} if isinstance(given, Tables) else given
    if not isinstance(source, Path):
        if set(source) != set(_TABLES):
            raise UsageError(
                "An export is a dict with the keys 'stays' and 'events', "
                f"not {listing(map(repr, source)) or 'an empty one'}."
            )
        return Export("the frames", source)
    if not source.is_dir():
        raise InputError(f"{source}: is not a folder. Give the one with stays and events tables.")
    tables: dict[str, Path] = {}
    for table in _TABLES:
        found = table_files(source, table)
        if not found:
            raise InputError(
                f"{source}: has no {table} table. Name it {table}.csv, or end it in "
                f"{listing(TABLE_SUFFIXES[1:], 9)}."
            )
        if len(found) > 1:
            names = " and ".join(file.name for file in found)
            raise InputError(f"{source}: holds {names}. Keep only one of them.")
        tables[table] = found[0]
    return Export(source.resolve().name, tables, mapping_file_of(source))


def _in_database(database: Database, options: ReadingOptions) -> Export:
    def relation(table: TableName) -> Relation:
        name, query = getattr(options, table).table, getattr(options, table).query
        if name and query:
            raise UsageError(f"Give either `table` or `query` under [{table}], not both.")
        if not (name or query or table in database):
            raise InputError(
                f"{database.name}: is no database of a known layout, and has no table '{table}'. "
                f'Under [{table}] in --spec, give its table = "NAME" or its query = "SELECT ...".'
            )
        return (
            database.queried(query, f"query of {table}")
            if query
            else database.relation(name or table)
        )

    stays, events = map(relation, _TABLES)
    tables = {"stays": read_sheet(stays.read(), options, name=stays.name), "events": events}
    return Export(database.name, tables, database_files=database.files)


def stated_headers(table: TableName, options: ReadingOptions) -> dict[str, str]:
    """The columns that the options name, by role."""
    stated = asdict(getattr(options, table))
    if table == "stays":
        stated |= {role: getattr(options, role) for role in OPTION_ROLES}
    return {role: stated[role] for role in roles()[table] if stated[role] is not None}


def place_of(table: TableName, role: str) -> str:
    """Where a mapping names this column, for messages."""
    return f"`{role}`" if table == "stays" and role in OPTION_ROLES else f"`{role}` under [{table}]"


@dataclass(frozen=True)
class Columns:
    """A table, with the header of each role that it has."""

    table: TableName
    sheet: Sheet
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(
        cls, export: Export, table: TableName, options: ReadingOptions, stay_id: str = ""
    ) -> "tuple[Columns, LongTable]":
        """`stay_id` is the stays table's header for it, which the events table may share."""
        stated = stated_headers(table, options)
        usual = {role: meaning.usual for role, meaning in roles()[table].items()}
        if stay_id:
            usual["stay"] = (stay_id, *usual["stay"])
        # If the mapping names a time column, no other is looked for.
        if any(stated.get(role) for role in _EVENT_TIMES):
            stated = dict.fromkeys(_EVENT_TIMES, "") | stated
        candidates = [name for role in usual if role not in stated for name in usual[role]]
        values = named(stated["value"]) if "value" in stated else named(*usual.get("value", ()))
        opened = export.open(table, options, named(*stated.values(), *candidates), values)
        sheet = opened.top
        headers = {role: name for role, name in stated.items() if name}
        taken = named(*headers.values())
        for role in usual:
            found = [own for name in usual[role] if (own := sheet.find(name)) and not taken(own)]
            if found and role not in stated:
                headers[role] = found[0]
        return cls(table, sheet, headers), opened

    def __contains__(self, role: str) -> bool:
        return role in self.headers

    def __getitem__(self, role: str) -> Cells:
        place = place_of(self.table, role)
        if role not in self.headers:
            raise InputError(
                f"{self.sheet.name}: no column is known to hold {roles()[self.table][role].holds}. "
                f"Name it as {place} in {MAPPING_FILE}, which `icurisk draft-mapping` drafts."
            )
        return self.sheet.column(self.headers[role], f"{place} in the mapping")

    def get(self, role: str) -> Cells | None:
        return self[role] if role in self.headers else None
