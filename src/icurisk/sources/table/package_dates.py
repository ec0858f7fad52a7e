"""The dates and times of Stata, SPSS and SAS, which are numbers with a display format."""

import re
from datetime import datetime
from typing import Literal

import polars as pl

from icurisk.sources.table.file_kinds import SAS, SAS_TRANSPORT, SPSS, STATA

type _Counts = Literal["days", "months", "quarters", "moment", "duration"]

_WIDTH = r"\d*\.?\d*"
_SAS: dict[_Counts, str] = {
    "moment": rf"(DATETIME|DATEAMPM|MDYAMPM|(B|E|IS)8601D[TNZX]|NLDATM\D*|DTDATE|DTMONYY){_WIDTH}",
    "duration": rf"(TIME|TIMEAMPM|TOD|HHMM|MMSS|(B|E|IS)8601TM|NLTIME){_WIDTH}",
    "days": r"((DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQ)[BCDNPS]?|DATE|MONYY|YYMON|JULIAN|NLDATE\D*"
    rf"|(WEEK|WORD)DAT[EX]|(B|E|IS)8601DA|EURDF(DD|DE|MY)){_WIDTH}",
}
_FORMATS: dict[str, dict[_Counts, str]] = {
    STATA: {
        "duration": r"%-?tc[H:.MS_]+",
        "moment": r"%-?tc.*",
        "days": r"%-?t?d.*",
        "months": r"%-?tm.*",
        "quarters": r"%-?tq.*",
    },
    SPSS: {
        "moment": rf"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR){_WIDTH}",
        "duration": rf"[DM]?TIME{_WIDTH}",
    },
    SAS: _SAS,
    SAS_TRANSPORT: _SAS,
}
_LAST_YEAR = 9999


def with_dates(values: pl.Series, kind: str, display_format: str | None) -> pl.Series:
    """The column as its format shows it. Raises `OverflowError` for a number that is no date."""
    formats = _FORMATS[kind].items()
    counts = next((c for c, f in formats if re.fullmatch(f, display_format or "", re.I)), None)
    if counts is None or not values.dtype.is_numeric():
        return values
    numbers, start = (
        values.cast(pl.Float64),
        datetime(1582, 10, 14) if kind == SPSS else datetime(1960, 1, 1),
    )
    tick = 0.001 if kind == STATA else 1
    seconds = {"days": 86_400, "months": 31 * 86_400, "quarters": 92 * 86_400}.get(counts, tick)
    if (numbers.abs() * seconds > (_LAST_YEAR - start.year + 1) * 366 * 86_400).any():
        raise OverflowError(f"'{values.name}' holds an impossible date")
    if counts in ("months", "quarters"):
        months = (numbers * (3 if counts == "quarters" else 1)).cast(pl.Int64)
        later = pl.lit(start).dt.offset_by(pl.lit(months.cast(pl.String) + "mo"))
        return pl.select(later).to_series().alias(values.name)
    elapsed = (numbers * seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    return elapsed if counts == "duration" else (elapsed + start).alias(values.name)
