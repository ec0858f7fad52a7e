"""What differs between databases. Each query has a connection of its own, which only reads."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, time, timedelta
from importlib import import_module
from typing import Any

import polars as pl

from icurisk.errors import UsageError
from icurisk.sources.warehouse.address import Address, Kind

FETCHED_ROWS = 2**16

# Without these, a server that falls silent would be waited for during hours.
_PATIENCE = {
    "connect_timeout": "20",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "6",
}
_SERVER_SETTINGS = (
    "SET TIME ZONE 'UTC'",
    "SET DateStyle = ISO",
    "SET IntervalStyle = postgres",
    "SET extra_float_digits = 3",
    # Every row is fetched, so the plan that starts soonest is of no use.
    "SET cursor_tuple_fraction = 1",
)


@dataclass(frozen=True)
class Driver:
    module: str
    query: Callable[[Any, Address, str, Sequence[Any]], Iterator[pl.DataFrame]]
    """Takes the module, the address, the SQL and its parameters. Gives one frame at least."""
    tables: str
    """SQL for each table's schema and name, and whether it is found without its schema."""
    among: str
    """SQL that tests a `column` against the list in the parameter of a `number`."""
    listed: Callable[[list[str]], Any]
    """Makes that parameter."""

    def imported(self, address: Address) -> Any:
        try:
            return import_module(self.module)
        except ImportError as error:
            raise UsageError(
                f"Reading {address.name} needs its driver: pip install 'icurisk[{address.kind}]'."
            ) from error


def _postgresql(
    psycopg: Any, address: Address, sql: str, parameters: Sequence[Any]
) -> Iterator[pl.DataFrame]:
    fixed = {"fallback_application_name": "icurisk", "client_encoding": "UTF8"}
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    if address.settings.keys() - known:
        # It is not named, because it may be the end of a password that holds an &.
        raise UsageError("The database's URL has a setting that PostgreSQL does not know.")
    with closing(psycopg.connect(**_PATIENCE | address.settings | fixed)) as connection:
        connection.read_only = True
        connection.execute("; ".join(_SERVER_SETTINGS))
        # A cursor on the server streams, and takes nothing but one query.
        with psycopg.RawServerCursor(connection, "icurisk") as cursor:
            yield from _fetched(cursor.execute(sql, parameters))


def _sqlite(
    sqlite3: Any, address: Address, sql: str, parameters: Sequence[Any]
) -> Iterator[pl.DataFrame]:
    assert address.file is not None
    uri = f"{address.file.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as connection:
        yield from _fetched(connection.execute(sql, parameters))


def _duckdb(
    duckdb: Any, address: Address, sql: str, parameters: Sequence[Any]
) -> Iterator[pl.DataFrame]:
    # A query could otherwise write files, or fetch from the network.
    config = {"enable_external_access": False, "autoinstall_known_extensions": False}
    with closing(duckdb.connect(str(address.file), read_only=True, config=config)) as connection:
        if len(connection.extract_statements(sql)) > 1:
            raise duckdb.Error("give one query, without a semicolon inside it")
        reader = connection.sql(sql, params=parameters).to_arrow_reader(FETCHED_ROWS)
        yield pl.DataFrame(reader.schema.empty_table())
        yield from map(pl.DataFrame, reader)


def _fetched(cursor: Any) -> Iterator[pl.DataFrame]:
    names = [column[0] for column in cursor.description]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"The query gives two columns the name '{repeated[0]}'. Rename one.")
    yield pl.DataFrame(schema=dict.fromkeys(names, pl.Null))
    while rows := cursor.fetchmany(FETCHED_ROWS):
        yield pl.DataFrame(
            [_series([row[at] for row in rows]).alias(name) for at, name in enumerate(names)]
        )


def _series(cells: list[Any]) -> pl.Series:
    """SQLite lets one column hold several types. Text is then the only one that loses nothing."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    if len(kinds) <= 1 and all(
        issubclass(k, str | int | float | date | time | timedelta) for k in kinds
    ):
        return pl.Series(cells)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _spellings(values: list[str]) -> list[str]:
    """pandas stores 101 as 101.0 in a column that has gaps."""
    return values + [f"{value}.0" for value in values if value.isdigit()]


def _with_numbers(values: list[str]) -> str:
    numbers = pl.Series(values, dtype=pl.String).cast(pl.Int64, strict=False).drop_nulls()
    return json.dumps([*_spellings(values), *numbers])


DRIVERS: dict[Kind, Driver] = {
    "postgresql": Driver(
        "psycopg",
        _postgresql,
        # information_schema leaves out materialized views.
        "SELECT nspname, relname, pg_table_is_visible(pg_class.oid) FROM pg_class "
        "JOIN pg_namespace ON relnamespace = pg_namespace.oid "
        "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') "
        "AND nspname NOT IN ('information_schema', 'pg_catalog')",
        # The list takes the column's type, so that an index can be used.
        "{column} = ANY(${number})",
        list,
    ),
    "sqlite": Driver(
        "sqlite3",
        _sqlite,
        "SELECT 'main', name, 1 FROM sqlite_master WHERE type IN ('table', 'view')",
        "{column} IN (SELECT value FROM json_each(?))",
        _with_numbers,
    ),
    "duckdb": Driver(
        "duckdb",
        _duckdb,
        "SELECT table_schema, table_name, table_schema = 'main' AS usual "
        "FROM information_schema.tables",
        "CAST({column} AS VARCHAR) IN (SELECT unnest(CAST(${number} AS VARCHAR[])))",
        _spellings,
    ),
}
