"""Between clock times and the hours that a `Cohort` holds."""

from functools import partial

import polars as pl

_MICROSECONDS_AN_HOUR = 3.6e9


def hours_between(start: pl.Expr | str, end: pl.Expr | str, zone: str | None = None) -> pl.Expr:
    """Correctly rounded, so that an event on a window's edge falls on the same side in any layout.

    Polars would multiply by the reciprocal, which leaves a quarter of whole minutes slightly wrong.
    """
    first, last = (pl.col(time) if isinstance(time, str) else time for time in (start, end))
    if zone is not None:
        first, last = (
            time.map_batches(partial(in_utc, zone=zone), pl.Datetime("us"), is_elementwise=True)
            for time in (first, last)
        )
    microseconds = (last - first).dt.total_microseconds()
    return microseconds.map_batches(in_hours, pl.Float64, is_elementwise=True)


def in_utc(times: pl.Series, zone: str | None) -> pl.Series:
    """A zone's clock times in UTC, in the same order. Without a zone they stay as they are.

    An hour that occurs twice is taken for the later one, so that no reading is known too soon. A
    time that the clocks skip is the moment of the change.
    """
    if zone in (None, "UTC"):
        return times

    def placed(local: pl.Series) -> pl.Series:
        return local.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")

    zoned = placed(times)
    if zoned.null_count() > times.null_count():
        skipped = times.set(zoned.is_not_null(), None)
        zoned = zoned.fill_null(placed(skipped.dt.truncate("1h").dt.offset_by("1h")))
    return without_zone(zoned)


def stay_times(death: pl.Expr, later_death: str, zone: str | None = None) -> dict[str, pl.Expr]:
    """A stay's times, from the clock times of the stay and its admission under MIMIC's names.

    `death` is the time of a death in hospital, and the column `later_death` that of any other.
    """
    between = partial(hours_between, zone=zone)
    return {
        "hours_before_icu": between("admittime", "intime").clip(lower_bound=0),
        "earlier_stays": pl.col("intime").rank("min").over("subject_id") - 1,
        "hours_observed": between("intime", "outtime"),
        "death_hours": between("intime", death),
        "hospital_days": between("intime", "dischtime") / 24,
        "survival_days": (between("intime", pl.coalesce(death, later_death)) / 24).clip(0),
    }


def without_zone(times: pl.Series) -> pl.Series:
    """Dates or clock times, as clock times. Those with a zone become UTC."""
    if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return times.cast(pl.Datetime("us"))


def whole_years(born: pl.Expr, day: pl.Expr) -> pl.Expr:
    """The age at the last birthday."""
    before_birthday = day.dt.to_string("%m%d") < born.dt.to_string("%m%d")
    return day.dt.year() - born.dt.year() - before_birthday.cast(pl.Int32)


def time_after(hours: pl.Expr, start: str = "admitted_at") -> pl.Expr:
    """The clock time so many hours after the column `start`, to the second."""
    return pl.col(start) + pl.duration(seconds=(hours * 3600).round().cast(pl.Int64))


def in_hours(microseconds: pl.Series) -> pl.Series:
    return pl.Series(microseconds.to_numpy() / _MICROSECONDS_AN_HOUR, nan_to_null=True)
