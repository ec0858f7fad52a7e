"""An export's two tables, its mapping, and the column that plays each role."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from icurisk.errors import InputError, UsageError, listing
from icurisk.sources.names import named
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.loading import TABLE_SUFFIXES, read_sheet
from icurisk.sources.table.sheet import Sheet, Wanted
from icurisk.sources.usual_headers import roles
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
    """A path or a frame for `stays` and for `events`."""
    mapping_file: Path | None = None

    @property
    def files(self) -> tuple[Path, ...]:
        sources = (*self.tables.values(), self.mapping_file)
        return tuple(Path(source) for source in sources if isinstance(source, str | os.PathLike))

    def with_mapping(self, options: ReadingOptions) -> ReadingOptions:
        """The options, with the folder's mapping for the reading options that were not given."""
        if self.mapping_file is None:
            return options
        own, given = load_spec(self.mapping_file).given(), options.given()
        if ignored := sorted(own.keys() - _READING_OPTIONS - given.keys()):
            warnings.warn(
                f"{self.mapping_file} also sets {listing(ignored)}, which apply only if it is "
                "given as the spec.",
                stacklevel=2,
            )
        reading = {name: v for name, v in own.items() if name in _READING_OPTIONS}
        for table in (*_TABLES, "variables"):
            given[table] = reading.get(table, {}) | given.get(table, {})
        return load_spec(**(reading | given))

    def sheet(
        self,
        table: TableName,
        options: ReadingOptions,
        wanted: Wanted | None = None,
        numeric: Wanted | None = None,
    ) -> Sheet:
        source = self.tables[table]
        name = None if isinstance(source, str | os.PathLike) else f"the {table} frame"
        return read_sheet(source, options, wanted, name, numeric)


def table_files(folder: Path, table: TableName) -> list[Path]:
    names = {table + suffix for suffix in TABLE_SUFFIXES}
    return sorted(file for file in folder.iterdir() if file.name.lower() in names)


def open_export(source: Path | Mapping[str, Any]) -> Export:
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
    mapping = next((f for f in source.iterdir() if f.name.lower() == MAPPING_FILE), None)
    return Export(source.resolve().name, tables, mapping)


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
    ) -> "Columns":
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
        sheet = export.sheet(table, options, named(*stated.values(), *candidates), values)
        headers = {role: name for role, name in stated.items() if name}
        taken = named(*headers.values())
        for role in usual:
            found = [own for name in usual[role] if (own := sheet.find(name)) and not taken(own)]
            if found and role not in stated:
                headers[role] = found[0]
        return cls(table, sheet, headers)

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

    def where(self, keep: pl.Series) -> "Columns":
        return replace(self, sheet=self.sheet.where(keep))
