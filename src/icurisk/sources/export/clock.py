"""The clock times of one export, which must share one date order and time zone."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from icurisk.errors import InputError
from icurisk.mapping import DateOrder
from icurisk.sources.export.layout import Columns, place_of
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.dates import evident_order, read_clock, read_dates

_ZONE = (
    r"(?i)\d[:.h]?\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|gmt)$|:[\d.,]+\s*[-+][\d:]+$"
)


@dataclass(frozen=True)
class Clock:
    admission: Cells | None
    """The times of ICU admission, from which all others are measured."""
    columns: Sequence[Cells]
    """Every column of dates. One that shows the order of day and month shows it for all."""

    def dates(self, cells: Cells) -> pl.Series:
        try:
            return read_dates(cells)
        except InputError:
            if (order := self._order()) is None:
                raise
            return read_dates(cells, order)

    def times(self, columns: Columns, role: str, clock_role: str) -> pl.Series:
        """Times that decide what a window holds, and so need their time of day."""
        cells = columns[role]
        times = self.comparable(cells)
        midnights = times.dt.truncate("1d")
        if clock_role in columns:
            clocks = columns[clock_role]
            hours = read_clock(clocks)
            clocks.fault(
                ~hours.is_between(0, 24).fill_null(times.is_null()),
                f"is not a time of day, which the date in '{cells.name}' needs.",
            )
            return midnights + ((hours * 3600).round().cast(pl.Int64) * 10**6).cast(pl.Duration)
        if times.count() and (times == midnights).all() and not _states_midnight(cells):
            raise InputError(
                f"{cells.place}: holds days without their time of day, which a window of hours "
                f"needs. Add it, or name its column as {place_of(columns.table, clock_role)}."
            )
        return times

    def comparable(self, cells: Cells) -> pl.Series:
        times = self.dates(cells)
        timed = (times != times.dt.truncate("1d")).any()
        if self.admission is not None and timed and _has_zone(cells) != _has_zone(self.admission):
            zoned, local = (cells, self.admission) if _has_zone(cells) else (self.admission, cells)
            raise InputError(
                f"{zoned.place} has a time zone, but {local.place} has none, so they cannot be "
                "compared. Write all times one way."
            )
        return times

    def _order(self) -> DateOrder | None:
        orders = {evident_order(cells) for cells in self.columns} - {None}
        return orders.pop() if len(orders) == 1 else None


def _first_texts(cells: Cells) -> pl.Series:
    sample = cells.values.drop_nulls().head(1000)
    return Cells(cells.source, cells.name, sample, cells.rows).text()


def _has_zone(cells: Cells) -> bool:
    if isinstance(cells.values.dtype, pl.Datetime):
        return cells.values.dtype.time_zone is not None
    return _first_texts(cells).str.contains(_ZONE).any()


def _states_midnight(cells: Cells) -> bool:
    return _first_texts(cells).str.contains(r":00|[ T]0?0[.h]?00|\d{8}0000").any()
