"""The clock times of one export, which must share one date order and time zone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from icurisk.errors import InputError
from icurisk.mapping import DateOrder
from icurisk.sources.export.layout import Columns, place_of
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.dates import evident_order, read_clock, read_dates

_ZONE = (
    r"(?i)\d[:.h]?\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|gmt)$|:[\d.,]+\s*[-+][\d:]+$"
)
_MIDNIGHT = r":00|[ T]0?0[.h]?00|\d{8}0000"
NO_TIME_OF_DAY = "is a day without its time of day, which a window of hours needs. Add the time"
_DAY_NUMBER = r"^\d{5}(?:[.,]0*)?$"
# R writes midnight as the day alone, but so many stays do not begin or end at midnight.
_MIDNIGHT_SHARE, _FEWEST_DAYS = 0.1, 3


@dataclass(frozen=True)
class Clock:
    admission: Cells | None
    """The times of ICU admission, from which all others are measured."""
    columns: Sequence[Cells]
    """Every column of dates. One that shows the order of day and month shows it for all."""
    event_times: Callable[[], Iterable[Cells]]
    """One more such column, in batches. It is read only as far as it has to be."""
    stated_zone: str | None

    @cached_property
    def zone(self) -> str | None:
        """That of the times, once they are read."""
        if self.admission is None:
            return None
        return "UTC" if _has_zone(self.admission) else self.stated_zone

    def dates(self, cells: Cells) -> pl.Series:
        try:
            return read_dates(cells)
        except InputError:
            if (order := self._order) is None:
                raise
            return read_dates(cells, order)

    def times(self, columns: Columns, role: str, clock_role: str) -> pl.Series:
        """Times that decide what a window holds, and so need their time of day."""
        cells = columns[role]
        times = self.comparable(cells)
        if clock_role in columns:
            return with_time_of_day(times, cells.name, columns[clock_role])
        refuse_days_alone(cells, times, place_of(columns.table, clock_role))
        bare = days_alone(cells, times)
        if bare.sum() >= max(_FEWEST_DAYS, _MIDNIGHT_SHARE * times.count()):
            cells.fault(bare, f"{NO_TIME_OF_DAY}, or leave the cell empty.")
        return times

    def comparable(self, cells: Cells) -> pl.Series:
        times = self.dates(cells)
        timed = _has_times_of_day(times)
        if self.admission is not None and timed and _has_zone(cells) != _has_zone(self.admission):
            zoned, local = (cells, self.admission) if _has_zone(cells) else (self.admission, cells)
            raise InputError(
                f"{zoned.place} has a time zone, but {local.place} has none, so they cannot be "
                "compared. Write all times one way."
            )
        return times

    @cached_property
    def _order(self) -> DateOrder | None:
        shown = next(filter(None, map(evident_order, self.event_times())), None)
        orders = {shown, *map(evident_order, self.columns)} - {None}
        return orders.pop() if len(orders) == 1 else None


def with_time_of_day(days: pl.Series, header: str, clocks: Cells) -> pl.Series:
    hours = read_clock(clocks)
    clocks.fault(
        ~hours.is_between(0, 24).fill_null(days.is_null()),
        f"is not a time of day, which the date in '{header}' needs.",
    )
    seconds = (hours * 3600).round().cast(pl.Int64)
    return days.dt.truncate("1d") + (seconds * 10**6).cast(pl.Duration)


def refuse_days_alone(cells: Cells, times: pl.Series, clock_place: str) -> None:
    if times.count() and not _has_times_of_day(times) and not _states_midnight(cells):
        raise InputError(
            f"{cells.place}: holds days without their time of day, which a window of hours "
            f"needs. Add it, or name its column as {clock_place}."
        )


def days_alone(cells: Cells, times: pl.Series) -> pl.Series:
    """The cells that are written as a day, and so were read as its midnight."""
    if cells.values.dtype != pl.String:
        return pl.repeat(False, len(times), eager=True)
    midnight = (times == times.dt.truncate("1d")).fill_null(False)
    timed = cells.values.filter(midnight).str.contains(f"{_MIDNIGHT}|{_DAY_NUMBER}")
    return midnight.scatter(midnight.arg_true(), ~timed)


def _has_times_of_day(times: pl.Series) -> bool:
    """The first few nearly always show it."""
    return any((some != some.dt.truncate("1d")).any() for some in (times.head(100), times))


def _first_texts(cells: Cells) -> pl.Series:
    sample = cells.values.drop_nulls().head(1000)
    return Cells(cells.source, cells.name, sample, cells.rows).text()


def _has_zone(cells: Cells) -> bool:
    if isinstance(cells.values.dtype, pl.Datetime):
        return cells.values.dtype.time_zone is not None
    return _first_texts(cells).str.contains(_ZONE).any()


def _states_midnight(cells: Cells) -> bool:
    return _first_texts(cells).str.contains(_MIDNIGHT).any()
