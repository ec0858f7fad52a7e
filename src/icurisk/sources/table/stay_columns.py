"""Columns about the stay itself: its unit, length and end, and its place in its admission."""

import re

import polars as pl

from icurisk.errors import InputError
from icurisk.sources.names import named
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.dates import read_dates
from icurisk.sources.table.numbers import read_numbers, try_numbers
from icurisk.sources.table.sheet import Sheet
from icurisk.sources.usual_headers import roles

_PER_DAY = {
    **dict.fromkeys(("d", "day", "days"), 1),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 24),
    **dict.fromkeys(("min", "mins", "minutes"), 24 * 60),
}
# ICUs' median stays are 1 to 5 days. The same in hours is above this limit.
_LONGEST_MEDIAN = 20
# Nearly everyone who dies in the ICU is recorded as dying in hospital.
_DIED_IN_HOSPITAL = 0.9

_is_icu_type = named(*roles()["stays"]["icu_type"].usual)
_is_icu_outcome = named(*roles()["table"]["icu_outcome"].usual)


def is_about_the_icu(header: str) -> bool:
    return _is_icu_type(header) or _is_icu_outcome(header)


def read_icu_type(sheet: Sheet) -> dict[str, pl.Series]:
    """From a column with a usual header, if there is one."""
    headers = [header for header in sheet.header if _is_icu_type(header)]
    return {"icu_type": sheet.column(headers[0]).labels()} if len(headers) == 1 else {}


def read_icu_deaths(sheet: Sheet, died: pl.Series) -> dict[str, pl.Series]:
    """Likewise. The hospital outcome shows which of its values means death, whatever the coding."""
    for header in filter(_is_icu_outcome, sheet.header):
        labels = sheet.column(header).labels()
        shares = pl.DataFrame({"label": labels, "died": died}).drop_nulls().group_by("label").mean()
        deaths = shares.filter(pl.col("died") >= _DIED_IN_HOSPITAL)["label"]
        if len(deaths) and shares.height == len(deaths) + 1:
            return {"died_in_icu": labels.is_in(deaths.implode())}
    return {}


def read_days(cells: Cells) -> pl.Series:
    """Lengths of stay in days, from the unit that the header states. Absurd ones are kept."""
    if cells.values.dtype == pl.Duration:
        return cells.values.dt.total_seconds() / 86_400
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", cells.name)
    # A lone letter is a unit only at the end: `H_LOS` is a stay in hospital.
    units = [word.lower() for word in words[:-1] if len(word) > 1] + [w.lower() for w in words[-1:]]
    stated = [_PER_DAY[unit] for unit in units if unit in _PER_DAY]
    days = read_numbers(cells) / (stated[-1] if stated else 1)
    if days.is_null().all():
        raise InputError(f"{cells.place}: it is empty for every stay.")
    if not stated and (days > _LONGEST_MEDIAN).sum() > days.count() / 2:
        raise InputError(
            f"{cells.place}: most lengths of stay are over {_LONGEST_MEDIAN}, so they do not seem "
            "to be ICU days. End the header with their unit: days, hours or minutes."
        )
    return days


def read_order(cells: Cells) -> pl.Series:
    """Numbers that rise from stay to stay, from numbers or from times."""
    if not cells.values.dtype.is_temporal():
        numbers, invalid = try_numbers(cells)
        if not invalid.any():
            return numbers
    return read_dates(cells).dt.epoch("s").cast(pl.Float64)
