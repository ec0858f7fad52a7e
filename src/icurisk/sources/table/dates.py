"""Dates and clock times in the usual spellings. Day and month are never guessed apart."""

from datetime import date, datetime

import polars as pl

from icurisk.mapping import DateOrder
from icurisk.sources.elapsed import without_zone
from icurisk.sources.table.cells import Cells, half_width

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_MONTH_NUMBERS = {
    spelling: str(number)
    for number, month in enumerate(_MONTHS, 1)
    for spelling in (month, month[:3], month[:4])
}
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]*\s+"
_TIME = (
    r"(?:(?:t|,?\s+|:)(?<hour>\d{1,2})[:.h](?<minute>[0-5]\d)(?:[:.](?<second>[0-5]\d(?:[.,]\d+)?))?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
_PART = r"\d{1,4}|[a-z]{3,9}"
_GAP = r"(?:st|nd|rd|th)?(?:[-/.,]\s*|\s+)"
_DATE = rf"^(?<a>{_PART}){_GAP}(?<b>{_PART}){_GAP}(?<c>\d{{1,4}})\.?{_TIME}$"
# Spellings without gaps, or without a day, and what they stand for.
_REWRITES = {
    r"^(\d{4})(\d\d)(\d\d)[t ]?(\d\d)(\d\d)(\d\d)?(z?)$": "${1}-${2}-${3} ${4}:${5}:${6}${7}",
    r":(z?)$": "${1}",
    r"^((?:19|2[012])\d\d)(\d\d)(\d\d)\b": "${1}-${2}-${3}",
    r"^(\d{1,2})([a-z]{3})(\d{2,4})": "${1}-${2}-${3}",
    r"^(\d{4}[-/]\d\d)$": "${1}-01",
    r"^((?:19|2[012])\d\d)$": "${1}-01-01",
}
_ISO_FORMATS = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S"}
_LAST_TWO_DIGIT_YEAR = 68  # As in POSIX, 69 is 1969.
_DAYS_FROM_1900_TO_1970, _DAYS_FROM_1904_TO_1970 = 25569, 24107  # As Excel counts them.
# What databases and spreadsheets write for "never" and "not yet".
_PLACEHOLDERS = (
    *(date(year, 1, 1) for year in (1, 1753, 1900, 3000, 4000, 9999)),
    *(date(year, 12, 31) for year in (1899, 2999, 4000, 4712, 9999)),
    date(1899, 12, 30),
)
_WITHOUT_PLACEHOLDERS = datetime(1901, 1, 1), datetime(2999, 1, 1)


def read_dates(cells: Cells, order: DateOrder | None = None) -> pl.Series:
    """Datetimes without a zone; those with an offset become UTC. A placeholder is missing.

    `order` decides 01/02/2024 where neither `--date-order` nor the column itself does.
    """
    dates = _as_written(cells, order)
    if dates.is_between(*_WITHOUT_PLACEHOLDERS).all():
        return dates
    return dates.set(dates.dt.date().is_in(_PLACEHOLDERS).fill_null(False), None)


def _as_written(cells: Cells, order: DateOrder | None) -> pl.Series:
    values = cells.values
    if values.dtype in (pl.Datetime, pl.Date):
        return without_zone(values)
    iso = _iso(values)
    if iso is not None:
        return iso
    return cells.by_distinct(lambda distinct: _parse_text(distinct, order))


def evident_order(cells: Cells) -> DateOrder | None:
    """The order of day and month, if the user gave it or a day above 12 shows it."""
    if cells.notation.date_order:
        return cells.notation.date_order
    if cells.values.dtype != pl.String or _iso(cells.values) is not None:
        return None
    distinct = cells.where(cells.values.is_first_distinct())
    return _order_shown(distinct, _parts(distinct))


def read_clock(cells: Cells) -> pl.Series:
    """Hours from `HH:MM` or `HH:MM:SS`, which may pass 24 or be negative."""
    if cells.values.dtype == pl.Duration:
        return cells.values.dt.total_seconds() / 3600

    def hours(distinct: Cells) -> pl.Series:
        text = _written(distinct)
        # Excel keeps a time of day as a moment of its day zero.
        parts = text.str.extract_groups(
            r"^(?:1899-12-31 )?(?<sign>[-+])?(?<hour>\d{1,5}):(?<minute>[0-5]\d)"
            r"(?::(?<second>[0-5]\d(?:[.,]\d+)?))?\s*(?:(?<half>[ap])\.?m\.?)?$"
        ).struct.unnest()
        sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
        found = parts.select(sign * _seconds() / 3600).to_series()
        distinct.fault(found.is_null() & text.is_not_null(), "is not a time such as 14:30.")
        return found

    return cells.by_distinct(hours)


def _iso(values: pl.Series) -> pl.Series | None:
    """The fast way, for a column written throughout as databases write it."""
    if values.dtype != pl.String:
        return None
    lengths = values.str.len_bytes().drop_nulls()
    if lengths.is_empty() or lengths[0] not in _ISO_FORMATS or (lengths != lengths[0]).any():
        return None
    first = values.drop_nulls()[0]
    form = _ISO_FORMATS[lengths[0]].replace(" ", "T" if "T" in first else " ")
    if not first[:4].isdigit():
        return None
    dates = values.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    return dates if dates.null_count() == values.null_count() else None


def _written(cells: Cells) -> pl.Series:
    """In lower case. Other scripts' digits would match the patterns, yet not convert."""
    return half_width(cells.identifiers()).str.to_lowercase().str.replace_all(r"[\d--0-9]", "?")


def _parts(cells: Cells) -> pl.DataFrame:
    text = _written(cells).str.replace(_WEEKDAY, "")
    for pattern, standard in _REWRITES.items():
        text = text.str.replace(pattern, standard)
    parts = text.str.extract_groups(_DATE).struct.unnest()
    year_first = pl.col("a").str.contains(r"^\d{4}$")
    month_first, month_second = (pl.col(name).str.contains("^[a-z]") for name in "ab")
    return parts.with_columns(
        pl.col("a", "b", "c").replace(_MONTH_NUMBERS).cast(pl.Int32, strict=False),
        text=text,
        year_first=year_first,
        month_first=month_first,
        short_year=pl.col("c").str.len_bytes() == 2,
        ambiguous=~(year_first | month_first | month_second),
    )


def _order_shown(cells: Cells, parts: pl.DataFrame) -> DateOrder | None:
    day_first, day_second = (parts["ambiguous"] & (parts[name] > 12) for name in "ab")
    if day_first.any():
        cells.fault(
            day_first & _years_look_like_days(parts),
            "could have its year or its day first. Give --date-order ymd or dmy.",
        )
        cells.fault(
            day_second & ~day_first,
            "puts the month first, but other rows put the day first. Write dates one way.",
        )
        return "dmy"
    return "mdy" if day_second.any() else None


def _years_look_like_days(parts: pl.DataFrame) -> bool:
    """Most `dd-mm-yy` also read as `yy-mm-dd`, but days take more values than years do."""
    ambiguous = parts.filter("ambiguous")
    year_first_fits = ambiguous.select(
        (pl.col("short_year") & (pl.col("b") <= 12) & pl.col("c").is_between(1, 31)).all()
    ).item()
    return bool(year_first_fits) and ambiguous["c"].n_unique() > ambiguous["a"].n_unique()


def _parse_text(cells: Cells, fallback: DateOrder | None) -> pl.Series:
    parts = _parts(cells)
    order = cells.notation.date_order or _order_shown(cells, parts) or fallback
    if order is None:
        cells.fault(
            parts["ambiguous"] & (parts["a"] != parts["b"]),
            "could have its day or its month first. Give --date-order dmy or mdy.",
        )
    zoned = parts["zone"].is_not_null()
    if zoned.any():
        cells.fault(
            ~zoned & parts["a"].is_not_null(),
            "has no time zone, though other rows have one. Write times one way.",
        )
    serial = pl.when(cells.notation.day_numbers).then(_excel_serial(cells))
    dates = parts.select(pl.coalesce(_moment(order), serial)).to_series()
    _refuse_half_converted(cells, parts, dates)
    hint = f" with --date-order {order}" if cells.notation.date_order else ""
    cells.fault(
        dates.is_null() & parts["text"].is_not_null(),
        f"is not a date{hint}. Write it as 2024-01-31 or 2024-01-31 14:30.",
    )
    return dates


def _refuse_half_converted(cells: Cells, parts: pl.DataFrame, dates: pl.Series) -> None:
    """A spreadsheet set to the other order converts every date that it can, and swaps it."""
    text = parts["ambiguous"].fill_null(False)
    converted = dates.filter(~text).drop_nulls()
    only_unconvertible = ((parts["a"] > 12) | (parts["b"] > 12)).filter(text).all()
    day, month = converted.dt.day(), converted.dt.month()
    if only_unconvertible and (day <= 12).all() and (day != month).any():
        cells.fault(
            text,
            "is text, while every date with a day up to 12 was converted. A spreadsheet has "
            "probably swapped day and month in those. Export the dates again, as 2024-01-31.",
        )


def _moment(order: DateOrder | None) -> pl.Expr:
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    short_year_first = pl.col("ambiguous") & (order == "ymd")
    year_first = pl.col("year_first") | short_year_first
    month_first = pl.col("month_first") | (pl.col("ambiguous") & (order == "mdy"))
    year = pl.when(year_first).then(a).otherwise(c)
    century = pl.when(year <= _LAST_TWO_DIGIT_YEAR).then(2000).otherwise(1900)
    short = short_year_first | (pl.col("short_year") & ~year_first)
    year = pl.when(short).then(year + century).otherwise(year)
    month = pl.when(month_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    midnight = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)

    digits = pl.col("zone").str.replace_all(r"\D", "").str.pad_end(4, "0").cast(pl.Int32)
    sign = pl.when(pl.col("zone").str.starts_with("-")).then(-1).otherwise(1)
    offset = (sign * (digits // 100 * 3600 + digits % 100 * 60)).fill_null(0)
    seconds = pl.when(pl.col("hour").is_null()).then(0).otherwise(_seconds())
    elapsed = pl.duration(microseconds=((seconds - offset) * 1e6).round().cast(pl.Int64))
    return pl.when(year >= 1000, seconds <= 86400).then(midnight.cast(pl.Datetime("us")) + elapsed)


def _seconds() -> pl.Expr:
    hour, half = pl.col("hour").cast(pl.Int32), pl.col("half")
    afternoon = pl.when(half == "p").then(12).otherwise(0)
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + afternoon)
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    return hour * 3600 + pl.col("minute").cast(pl.Int32) * 60 + second


def _excel_serial(cells: Cells) -> pl.Expr:
    """A date that lost its format shows as the days since the workbook's first day."""
    start = _DAYS_FROM_1904_TO_1970 if cells.notation.days_from_1904 else _DAYS_FROM_1900_TO_1970
    days = pl.col("text").str.extract(r"^(\d{5}(?:[.,]\d+)?)$").str.replace(",", ".")
    seconds = ((days.cast(pl.Float64) - start) * 86400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(pl.Datetime("us"))
