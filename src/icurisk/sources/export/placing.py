"""The stay of each row of a long table, and its hours since that stay's ICU admission."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

import polars as pl

from icurisk.errors import InputError
from icurisk.mapping import DateOrder
from icurisk.sources.clock_changes import ClockWatch
from icurisk.sources.elapsed import in_hours, in_utc
from icurisk.sources.export.batches import Batch
from icurisk.sources.export.clock import (
    NO_TIME_OF_DAY,
    Clock,
    days_alone,
    refuse_days_alone,
    with_time_of_day,
)
from icurisk.sources.export.layout import Columns, place_of
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.dates import evident_order, read_clock, read_dates
from icurisk.sources.table.numbers import read_numbers

_DAYS: dict[str, DateOrder | None] = {
    **{gap.join(("%Y", "%m", "%d")): None for gap in "-/"},
    **{gap.join(("%d", "%m", "%Y")): "dmy" for gap in "./-"},
    **{gap.join(("%m", "%d", "%Y")): "mdy" for gap in "/-"},
}
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%I:%M %p", "%I:%M:%S %p")
_EXAMPLES = 2000
# With fewer rows than this, finding the format takes longer than doing without it.
_FEWEST_FOR_A_FORMAT = 1000
_FIRST_YEAR = 1000


@dataclass
class Evidence:
    """What only the whole table can show, gathered from its batches."""

    matched: bool = False
    timed: bool = False
    orders: dict[DateOrder, Cells] = field(default_factory=dict)
    days_alone: InputError | None = None
    timed_names: set[str] = field(default_factory=set)
    untimed_names: dict[str, Cells] = field(default_factory=dict)
    """The variables that have a day without a time, each with the first such cell."""

    def add(self, later: Evidence) -> None:
        self.matched |= later.matched
        self.timed |= later.timed
        self.days_alone = self.days_alone or later.days_alone
        self.timed_names |= later.timed_names
        self.untimed_names = later.untimed_names | self.untimed_names
        self.orders = later.orders | self.orders
        if len(self.orders) > 1:
            earlier, last = sorted(cells.rows[0] for cells in self.orders.values())
            raise InputError(
                f"{next(iter(self.orders.values())).place}: the rows from {earlier} and those from "
                f"{last} differ in whether the day or the month is first. Write dates one way."
            )


class Placer:
    def __init__(self, columns: Columns, stays: pl.DataFrame, clock: Clock) -> None:
        self._columns, self._clock = columns, clock
        self._ids = stays["stay_id"]
        self._admitted = in_utc(stays["admitted_at"], clock.zone).to_physical()
        self._watch = ClockWatch(stays["admitted_at"], clock.zone)
        self._row_of = dict(zip(self._ids.to_list(), range(stays.height), strict=True))
        self._stay = columns["stay"].name
        by_clock = "time" in columns and clock.admission is not None
        elapsed = (role for role in ("hours", "minutes") if role in columns and not by_clock)
        self._role = next(elapsed, "time")
        self._time = columns[self._role].name
        if self._role == "time" and not by_clock:
            raise InputError(
                f"{columns['time'].place}: needs each stay's time of ICU admission. Name that "
                "column as `date` in the mapping or, if these are times since admission, this as "
                "`hours`."
            )
        self._time_of_day = columns["clock"].name if by_clock and "clock" in columns else None
        self._variable = columns["variable"].name if "variable" in columns else None
        self._format = self._time_format() if by_clock else None

    @property
    def headers(self) -> list[str]:
        return [self._stay, self._time, *filter(None, [self._time_of_day])]

    @property
    def asked(self) -> tuple[str, pl.Series]:
        return self._stay, self._ids

    def place(
        self, batch: Batch, unread: Counter[str], evidence: Evidence
    ) -> tuple[Batch, pl.DataFrame]:
        """The rows that have both, and their `stay` and `hours`."""
        stay = batch.columns[self._stay].read(self._stay_rows)
        evidence.matched = stay.count() > 0
        if stay.has_nulls():
            unread["events of unknown stays"] += stay.null_count()
            batch, stay = batch.where(stay.is_not_null()), stay.drop_nulls()
        places = pl.DataFrame({"stay": stay, "hours": self._hours(batch, stay, evidence)})
        if count := places["hours"].null_count():
            unread["events without a time"] += count
            return batch.where(places["hours"].is_not_null()), places.drop_nulls()
        return batch, places

    def conclude(self, evidence: Evidence) -> None:
        """Once the whole table has been read."""
        if not evidence.matched:
            ids = self._columns["stay"]
            try:
                ids.fault(
                    ids.by_distinct(self._stay_rows).is_null(),
                    f"is not a stay, nor is any other id here. The stays table has ids such as "
                    f"{self._ids[0][:40]!r}: write them alike, or name the right column in the "
                    "mapping.",
                )
            except InputError as error:
                plain = f"{ids.place}: no id here is that of a stay. Write them as the stays do."
                raise InputError(str(error), without_ids=plain) from None
        if evidence.days_alone and not evidence.timed:
            raise evidence.days_alone
        self._watch.conclude(self._columns[self._role].place)
        # R writes midnight as the day alone, so only a variable that never has a time is at fault.
        for name in sorted(evidence.untimed_names.keys() - evidence.timed_names):
            evidence.untimed_names[name].fault(
                pl.Series([True]), f"{NO_TIME_OF_DAY} to the rows of {name!r}, or remove them."
            )

    def _note_names(self, batch: Batch, bare: pl.Series, evidence: Evidence) -> None:
        """`bare` marks the distinct times that are days alone."""
        if self._variable is None or self._variable not in batch.columns:
            return
        names = batch.columns[self._variable]
        if not bare.any():
            evidence.timed_names.update(names.distinct.text().drop_nulls().unique())
            return
        every, rows = names.read(Cells.text), batch.columns[self._time].spread(bare)
        evidence.timed_names.update(every.filter(~rows).drop_nulls().unique())
        cells, untimed = batch.cells(self._time).where(rows), every.filter(rows)
        for first in untimed.arg_unique():
            if untimed[first] is not None:
                one = slice(first, first + 1)
                cell = replace(cells, values=cells.values[one], rows=cells.rows[one])
                evidence.untimed_names[untimed[first]] = cell

    def _stay_rows(self, ids: Cells) -> pl.Series:
        def rows(distinct: Cells) -> pl.Series:
            # pandas writes 101.0 in a column that has gaps.
            find = self._row_of.get
            written = distinct.identifiers().fill_null("").to_list()
            return pl.Series(
                [find(x, find(x.removesuffix(".0"))) for x in written], dtype=pl.UInt32
            )

        return rows(ids) if ids.values.dtype == pl.String else ids.by_distinct(rows)

    def _hours(self, batch: Batch, stay: pl.Series, evidence: Evidence) -> pl.Series:
        column = batch.columns[self._time]
        if self._role == "hours":
            return column.read(_stated_hours)
        if self._role == "minutes":
            return pl.Series(column.read(read_numbers).to_numpy() / 60, nan_to_null=True)
        distinct = self._times(column.distinct, evidence)
        times = column.spread(distinct)
        if self._time_of_day is not None:
            times = with_time_of_day(times, self._time, batch.cells(self._time_of_day))
        elif distinct.count():
            self._note_names(batch, days_alone(column.distinct, distinct), evidence)
            try:
                refuse_days_alone(column.distinct, distinct, place_of("events", "clock"))
            except InputError as error:
                evidence.days_alone = error
            else:
                evidence.timed = True
        self._watch.note(stay, times)
        return in_hours(in_utc(times, self._clock.zone).to_physical() - self._admitted.gather(stay))

    def _times(self, cells: Cells, evidence: Evidence) -> pl.Series:
        times = None
        if self._format is not None and cells.values.dtype == pl.String:
            times, order = _formatted(cells, self._format[0]), self._format[1]
        if times is None:
            times, order = self._clock.comparable(cells), evident_order(cells)
        if order is not None and len(times):
            evidence.orders[order] = replace(cells, values=cells.values[:1], rows=cells.rows[:1])
        return times

    def _time_format(self) -> tuple[str, DateOrder | None] | None:
        """A format that reads the first rows just as the general parser does, but far faster."""
        top = self._columns["time"]
        if top.values.dtype != pl.String or top.values.count() < _FEWEST_FOR_A_FORMAT:
            return None
        top = replace(top, values=top.values[:_EXAMPLES], rows=top.rows[:_EXAMPLES])
        with suppress(InputError):
            meant, one = self._clock.comparable(top), top.values.drop_nulls().head(1)
            if meant.count() and (meant != meant.dt.truncate("1d")).any():
                every = [(f"{d}{gap}{t}", _DAYS[d]) for d, gap, t in product(_DAYS, " T", _TIMES)]
                fitting = [
                    (form, order)
                    for form, order in every
                    if one.str.to_datetime(form, strict=False).count()
                    and (times := _formatted(top, form)) is not None
                    and times.equals(meant)
                ]
                if len({order for _, order in fitting}) == 1:
                    return fitting[0]
        return None


def _formatted(cells: Cells, form: str) -> pl.Series | None:
    """None unless every cell has this format."""
    times = cells.values.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    # A year of two digits would be taken as it stands.
    if times.null_count() > cells.values.null_count() or (times.dt.year() < _FIRST_YEAR).any():
        return None
    return read_dates(replace(cells, values=times))


def _stated_hours(cells: Cells) -> pl.Series:
    as_clock = cells.values.dtype == pl.String and cells.values.str.contains(":").any()
    return (
        read_clock(cells) if as_clock or cells.values.dtype.is_temporal() else read_numbers(cells)
    )
