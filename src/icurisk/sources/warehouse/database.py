"""A database's tables, and queries on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from icurisk.errors import InputError, UsageError, listing, suggestion
from icurisk.sources.companions import with_companions
from icurisk.sources.warehouse.address import Address
from icurisk.sources.warehouse.drivers import DRIVERS
from icurisk.sources.warehouse.tables import Keep, Table, Tables


class Database(Tables):
    def __init__(self, address: Address, only_stay: str | None) -> None:
        super().__init__()
        self.name, self.path, self.only_stay = address.name, None, only_stay
        self.address, self.driver = address, DRIVERS[address.kind]
        self._relations: dict[str, Relation] = {}
        if address.file is not None and not address.file.is_file():
            raise InputError(f"{address.file}: no such file.")

    @property
    def files(self) -> tuple[Path, ...]:
        return () if self.address.file is None else (self.address.file,)

    @cached_property
    def names(self) -> dict[str, list[tuple[str, str]]]:
        """By `table` and by `schema.table`, the schema and the spelling of each that fits best."""
        wanted = {schema.lower() for schema in self.address.schemas}
        every = [row for frame in self.query(self.driver.tables, self.name) for row in frame.rows()]
        usual = {table.lower() for _, table, is_usual in every if is_usual and not wanted}
        found = defaultdict[str, list[tuple[str, str]]](list)
        for schema, table, is_usual in sorted(every):
            found[f"{schema}.{table}".lower()].append((schema, table))
            if schema.lower() in wanted if wanted else is_usual or table.lower() not in usual:
                found[table.lower()].append((schema, table))
        return dict(found)

    def relation(self, name: str) -> Relation:
        if name not in self._relations:
            found = self.names.get(name.lower(), [])
            found = [each for each in found if name in (each[1], ".".join(each))] or found
            if not found:
                hint = suggestion(name, self.names) if self.names else "It has no tables at all."
                raise InputError(f"{self.name}: there is no table '{name}'. {hint}")
            if len(found) > 1:
                raise UsageError(
                    f"{self.name}: '{name}' could be {listing(map('.'.join, found))}. "
                    f"Name the schemas to read at the end of the URL, as in ?schema={found[0][0]}"
                )
            sql = ".".join(map(quoted, found[0]))
            self._relations[name] = Relation(self, sql, f"{self.name}, table {found[0][1]}")
        return self._relations[name]

    def queried(self, query: str, name: str) -> Relation:
        """The rows of the user's own query. On lines of its own, it may end in a comment."""
        return Relation(
            self, f"(\n{query.strip().rstrip(';')}\n) AS chosen", f"{self.name}, {name}"
        )

    def header(self, name: str) -> list[str]:
        return [column.lower() for column in self.relation(name).header]

    def place(self, name: str) -> str:
        return self.relation(name).name

    def asked(self, stays: pl.DataFrame, column: str = "stay_id") -> pl.DataFrame:
        row = self.only_stay and stays[column].cast(pl.String).index_of(self.only_stay)
        # An unknown stay is for the command to report, with some of those that there are.
        return stays[with_companions(stays, row)] if isinstance(row, int) else stays

    def rows(self, table: Table, keep: Keep, stays: Keep) -> Iterator[pl.DataFrame]:
        relation = self.relation(table.name)
        spelt = dict(zip(self.header(table.name), relation.header, strict=True))
        where = {spelt[name]: values for name, values in {**stays, **keep}.items()}
        for cells in relation.frames([spelt[name] for name in table.columns], where):
            yield table.typed_rows(cells.rename(str.lower), keep)

    def query(self, sql: str, place: str, parameters: Sequence[Any] = ()) -> Iterator[pl.DataFrame]:
        module, rows = self.driver.imported(self.address), 0
        try:
            for frame in self.driver.query(module, self.address, sql, parameters):
                rows += frame.height
                yield frame
        except (module.Error, OSError) as error:
            cause = (str(error).strip().splitlines() or ["no reason is given"])[0].rstrip(".")
        else:
            return
        # Raised out here, since the driver's error holds the connection, and with it the password.
        if rows:
            raise InputError(
                f"{place}: reading broke off after {rows:,} rows: {cause}. "
                "Nothing was kept. Run this again."
            )
        raise InputError(
            f"{place}: cannot be read: {cause}. Check the database's address, that you may read "
            "it, and any query in the mapping."
        )


@dataclass(frozen=True)
class Relation:
    """A table, a view or a query."""

    database: Database
    sql: str
    name: str
    """What to call it in messages."""

    @cached_property
    def header(self) -> list[str]:
        first, *_ = self.database.query(f"SELECT * FROM {self.sql} LIMIT 0", self.name)
        return list(filter(None, first.columns))  # SQLite allows a column without a name.

    def frames(
        self, columns: Sequence[str], where: Keep | None = None, limit: int | None = None
    ) -> Iterator[pl.DataFrame]:
        """The rows that have one of the values of `where` in each of its columns."""
        driver, where = self.database.driver, where or {}
        sql = f"SELECT {', '.join(map(quoted, columns))} FROM {self.sql}"
        if where:
            sql += " WHERE " + " AND ".join(
                driver.among.format(column=quoted(column), number=number)
                for number, column in enumerate(where, 1)
            )
        if limit is not None:
            sql += f" LIMIT {limit:d}"
        lists = [
            values.drop_nulls().unique().cast(pl.String).to_list() for values in where.values()
        ]
        return self.database.query(sql, self.name, list(map(driver.listed, lists)))

    def read(self, limit: int | None = None) -> pl.DataFrame:
        return stacked(list(self.frames(self.header, limit=limit)))


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """A column's type may differ between the frames of one query."""
    return pl.concat(frames, how="vertical_relaxed", rechunk=True)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
