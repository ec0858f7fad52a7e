"""Where a database is. Its password is split off at once, so that nothing else can repeat it."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from icurisk.errors import UsageError

Kind = Literal["postgresql", "sqlite", "duckdb"]

# A `Path` keeps only one of a URL's two slashes. SQLAlchemy's URLs name a driver after a plus.
_URL = re.compile(r"\s*(?P<scheme>[a-z][\w:]+?)(?:\+\w+)?:[/\\](?P<rest>.*)", re.I | re.S)
_SETTINGS = re.compile(r"\b(?:password|pwd)\s*=", re.I)
# The password runs to the last @, since people seldom escape the signs in it.
_PARTS = re.compile(
    r"/?(?:(?P<user>[^:/?]*)(?::(?P<password>(?!\d*(?:/[\w.-]*)?\?\w+=).*))?@)?"
    r"(?P<hosts>[\w.%,:\[\]-]*)(?:/(?P<name>[^?@]*))?(?:\?(?P<query>\w+=.*))?",
    re.S,
)
_KINDS: dict[str, Kind] = {
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "sqlite": "sqlite",
    "duckdb": "duckdb",
}
_FORM = (
    "Write it as postgresql://USER@HOST:PORT/NAME, and put any password in ~/.pgpass or in "
    "PGPASSWORD."
)


@dataclass(frozen=True)
class Address:
    kind: Kind
    name: str
    """What to call it in messages and reports: no folder, host or user."""
    file: Path | None = None
    schemas: tuple[str, ...] = ()
    """Where to look for tables. Default: everywhere."""
    settings: dict[str, str] = field(default_factory=dict, repr=False)
    """For the driver."""


def database_address(source: object) -> Address | None:
    """The database that a URL or a file's path names, if it names one."""
    if not isinstance(source, str | os.PathLike):
        return None
    text = os.fsdecode(source)
    url = _URL.fullmatch(text)
    if url is None:
        if _SETTINGS.search(text):
            raise UsageError(f"A database is named by a URL. {_FORM}")
        kind = _kind_of_file(Path(text))
        return kind and Address(kind, Path(text).name, Path(text))
    kind = _KINDS.get(url["scheme"].lower())
    if kind is None:
        raise UsageError(
            f"A URL that starts with '{url['scheme'][:20]}:' cannot be read. Give files, or a "
            "database of PostgreSQL (postgresql://), SQLite or DuckDB."
        )
    if kind == "postgresql":
        return _server(url["rest"].strip())
    # As in SQLAlchemy, three slashes start a relative path, and four an absolute one.
    path, _, query = url["rest"].removeprefix("/").removeprefix("/").partition("?")
    file = Path(unquote(path))
    return Address(kind, file.name, file, _schemas(_settings(query)))


def _server(rest: str) -> Address:
    parts = _PARTS.fullmatch(rest)
    if parts is None:
        raise UsageError(f"The database's URL cannot be understood. {_FORM}")
    hosts = [re.fullmatch(r"\[?(.*?)\]?(?::(\d+))?", host) for host in parts["hosts"].split(",")]
    names, ports = ([host[at] or "" for host in hosts if host] for at in (1, 2))
    if any(name.count(":") == 1 for name in names):
        raise UsageError(f"The database's URL has no host, or no number for its port. {_FORM}")
    given = {
        "user": parts["user"],
        "password": parts["password"],
        "host": ",".join(names),
        "port": ",".join(ports),
        "dbname": parts["name"],
    }
    settings = {key: unquote(value) for key, value in given.items() if value}
    settings |= _settings(parts["query"] or "")
    schemas = _schemas(settings)
    return Address("postgresql", settings.get("dbname", "the database"), None, schemas, settings)


def _settings(query: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in re.split(r"&(?=\w+=)", query) if pair)
    return {key: unquote(value) for key, _, value in pairs}


def _schemas(settings: dict[str, str]) -> tuple[str, ...]:
    return tuple(filter(None, settings.pop("schema", "").split(",")))


def _kind_of_file(path: Path) -> Kind | None:
    # A pipe would lose what is read from it.
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return None
    with path.open("rb") as file:
        start = file.read(16)
    return (
        "sqlite" if start == b"SQLite format 3\0" else "duckdb" if start[8:12] == b"DUCK" else None
    )
