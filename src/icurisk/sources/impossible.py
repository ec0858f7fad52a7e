"""Values that a column's header alone shows to be impossible, though no dictionary knows it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import polars as pl

from icurisk.clinical.recorded_late import recorded_late
from icurisk.errors import InputError
from icurisk.sources.table.dates import read_dates
from icurisk.sources.table.sheet import Sheet

_NEVER_NEGATIVE = ("a length of stay", "a cost")
_A_RISK = re.compile(r"(?i)probability|(?<![a-z])(?:prob|risk)$")
_ENDS = {
    "admission": "discharge",
    "admitted": "discharged",
    "admit": "discharge",
    "intime": "outtime",
}


def impossible_values(
    sheet: Sheet, columns: Mapping[str, pl.Series], dated: list[str]
) -> Iterator[tuple[str, str]]:
    """Each header, with a sentence. `columns` have been read, and `dated` hold dates."""
    found = {}
    for name, values in columns.items():
        if not values.dtype.is_numeric():
            continue
        if (what := recorded_late(name)) in _NEVER_NEGATIVE:
            found[name] = values < 0, f"Values that cannot be {what}, since they are negative"
        elif _A_RISK.search(name) and values.is_between(0, 100).sum() > 0.9 * values.count():
            outside = ~values.is_between(0, 100)
            found[name] = outside, "Values that cannot be a risk, as a fraction or in percent"
    for name in dated:
        for start, end in _ENDS.items():
            with suppress(InputError):
                other = sheet.find(re.sub(f"(?i){start}", end, name))
                if other and other != sheet.find(name):
                    began, ended = (read_dates(sheet.column(each)) for each in (name, other))
                    # A day without its time stands for the whole of that day.
                    untimed = ended == ended.dt.truncate("1d")
                    earlier = (ended.dt.date() < began.dt.date()) | ((ended < began) & ~untimed)
                    found[other] = earlier, f"Times before those in '{name}'"
    for name, (marked, what) in found.items():
        if count := int(marked.sum()):
            first = sheet.rows.filter(marked)[0]
            yield name, f"{what}: {count:,}, from row {first}. Correct them, or leave them blank."
