"""An export's tables, its mapping, and the column that plays each role."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import polars as pl

from icurisk.errors import InputError, listing
from icurisk.sources.export.flowsheets import Charted, charted
from icurisk.sources.export.long_tables import LongTable, open_long_table
from icurisk.sources.names import named
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.loading import read_sheet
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
    *(*OPTION_ROLES, *_TABLES, "variables", "died", "survived", "missing"),
    *("sheet", "decimal", "date_order", "time_zone", "encoding"),
}


@dataclass(frozen=True)
class Part:
    """A file, frame or relation of events."""

    name: str
    source: Any
    options: ReadingOptions
    """With this table's own columns as `events`."""

    @property
    def files(self) -> tuple[Path, ...]:
        return _files(self.source)

    def open(self, wanted: Wanted = bool, numeric: Wanted | None = None) -> LongTable:
        name = None if self.files else f"the {self.name} frame"
        return open_long_table(self.source, name, self.options, wanted, numeric)


@dataclass(frozen=True)
class Export:
    name: str
    stays: Any
    """A path, a frame or a `Sheet`."""
    events: Mapping[str, Sequence[Any]]
    """By table: its paths, its frame or a database's `Relation`."""
    mapping_file: Path | None = None
    database_files: tuple[Path, ...] = ()

    @property
    def files(self) -> tuple[Path, ...]:
        events = chain.from_iterable(self.events.values())
        return _files(self.stays, *events, *self.database_files, self.mapping_file)

    def read_stays(self, options: ReadingOptions, wanted: Wanted = bool) -> Sheet:
        name = None if _files(self.stays) else "the stays frame"
        return read_sheet(self.stays, options, wanted, name)

    def parts(self, options: ReadingOptions) -> list[Part]:
        return [
            Part(name, source, options.updated(events=options.events.of(name)))
            for name, sources in self.events.items()
            for source in sources
        ]


def _files(*sources: Any) -> tuple[Path, ...]:
    return tuple(Path(source) for source in sources if isinstance(source, str | os.PathLike))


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


def stated_headers(table: TableName, options: ReadingOptions) -> dict[str, str]:
    """The columns that the options name, by role."""
    stated = asdict(options.stays if table == "stays" else options.events)
    if table == "stays":
        stated |= options.role_columns
    return {role: stated[role] for role in roles()[table] if stated[role] is not None}


def _sought(
    table: TableName, options: ReadingOptions
) -> tuple[dict[str, str], dict[str, tuple[str, ...]]]:
    """By role: the headers that are stated, and for the other roles the usual ones."""
    stated = stated_headers(table, options)
    # If the mapping names a time column, no other is looked for.
    if any(stated.get(role) for role in _EVENT_TIMES):
        stated = dict.fromkeys(_EVENT_TIMES, "") | stated
    return stated, {role: each.usual for role, each in roles()[table].items() if role not in stated}


def with_elapsed_time(sheet: Sheet, headers: dict[str, str]) -> dict[str, str]:
    """A `time` whose type is a duration counts from ICU admission."""
    if sheet.find(headers.get("time", "")) and (
        sheet.column(headers["time"]).values.dtype == pl.Duration
    ):
        return {role.replace("time", "hours"): header for role, header in headers.items()}
    return headers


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
    def of_stays(cls, export: Export, options: ReadingOptions) -> Columns:
        stated, usual = _sought("stays", options)
        sheet = export.read_stays(options, named(*stated.values(), *chain(*usual.values())))
        return cls._found("stays", sheet, stated, usual)

    @classmethod
    def of_events(cls, part: Part, stay_id: str) -> tuple[Columns, LongTable]:
        """`stay_id` is the stays table's header for it, which the events table may share."""
        stated, usual = _sought("events", part.options)
        if "stay" in usual:
            usual["stay"] = (stay_id, *usual["stay"])
        has_role = named(*stated.values(), *chain(*usual.values()))
        table = part.open(
            lambda header: has_role(header) or charted(header, part.options) is not None,
            named(stated.get("value"), *usual.get("value", ())),
        )
        return cls._found("events", table.top, stated, usual), table

    @classmethod
    def _found(
        cls,
        table: TableName,
        sheet: Sheet,
        stated: dict[str, str],
        usual: Mapping[str, Sequence[str]],
    ) -> Columns:
        headers = {role: name for role, name in stated.items() if name}
        taken = named(*headers.values())
        for role, names in usual.items():
            if found := [own for name in names if (own := sheet.find(name)) and not taken(own)]:
                headers[role] = found[0]
        return cls(table, sheet, with_elapsed_time(sheet, headers))

    def flowsheet(self, options: ReadingOptions) -> list[Charted]:
        """The variables' columns. None are looked for in a table that has a row for each value."""
        if "variable" in self or "value" in self:
            return []
        taken = named(*self.headers.values())
        found = (charted(name, options) for name in self.sheet.header if name and not taken(name))
        return [each for each in found if each]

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
