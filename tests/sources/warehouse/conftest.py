"""Real databases of each kind, filled from frames. PostgreSQL is started here, on loopback."""

import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from icurisk.sources.warehouse.database import quoted

PASSWORD = "s3cr@t/w:rd?x"
TYPES = {pl.Int64: "bigint", pl.Float64: "double precision", pl.Datetime: "timestamp"}


@pytest.fixture(scope="session")
def server():
    """The settings of a connection to a server that asks for a password."""
    pytest.importorskip("psycopg")
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    # PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        run(
            "initdb",
            "-U",
            "ann",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "-N",
            "--no-locale",
        )
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        settings = f"-h 127.0.0.1 -p {port} -k '' -F -c timezone=Asia/Tokyo -c datestyle=German"
        run("pg_ctl", "-l", "log", "-o", settings, "start")
        try:
            yield {"host": "127.0.0.1", "port": port, "user": "ann", "password": PASSWORD}
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


class PostgreSQL:
    def __init__(self, server):
        self.server, self.name = server, f"icu_{secrets.token_hex(4)}"
        self.url = f"postgresql://ann:{PASSWORD}@127.0.0.1:{server['port']}/{self.name}"
        with self.connect("postgres") as connection:
            connection.execute(f"CREATE DATABASE {self.name}")

    def connect(self, name=None):
        import psycopg

        return psycopg.connect(**self.server, dbname=name or self.name, autocommit=True)

    def execute(self, sql):
        with self.connect() as connection:
            connection.execute(sql)

    def load(self, tables, schema="public"):
        with self.connect() as connection:
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            for name, rows in tables.items():
                table = f"{schema}.{quoted(name)}"
                connection.execute(f"CREATE TABLE {table} ({_columns(rows)})")
                with connection.cursor().copy(f"COPY {table} FROM STDIN CSV") as copy:
                    copy.write(rows.write_csv(include_header=False))


class SQLite:
    def __init__(self, folder):
        self.url = folder / "icu #1.db"

    def execute(self, sql):
        with closing(sqlite3.connect(self.url)) as connection, connection:
            connection.execute(sql)

    def load(self, tables, schema=None):
        with closing(sqlite3.connect(self.url)) as connection, connection:
            for name, rows in tables.items():
                connection.execute(f"CREATE TABLE {quoted(name)} ({_columns(rows)})")
                plain = rows.with_columns(pl.col(pl.Datetime).dt.to_string("%F %T")).rows()
                marks = ", ".join("?" * rows.width)
                connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({marks})", plain)


class DuckDB:
    def __init__(self, folder):
        self.duckdb, self.file = pytest.importorskip("duckdb"), folder / "icu.duckdb"
        self.url = f"duckdb:///{self.file}"

    def execute(self, sql):
        with self.duckdb.connect(self.file) as connection:
            connection.execute(sql)

    def load(self, tables, schema="main"):
        with self.duckdb.connect(self.file) as connection:
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            for name, rows in tables.items():
                connection.register("given", rows.to_arrow())
                connection.execute(f"CREATE TABLE {schema}.{quoted(name)} AS FROM given")


def _columns(rows):
    return ", ".join(f"{quoted(c.name)} {TYPES.get(c.dtype.base_type(), 'text')}" for c in rows)


@pytest.fixture
def postgresql(server):
    return PostgreSQL(server)


@pytest.fixture(params=["postgresql", SQLite, DuckDB])
def database(request, tmp_path):
    kind = request.param
    return request.getfixturevalue(kind) if kind == "postgresql" else kind(tmp_path)
