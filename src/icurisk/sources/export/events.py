"""An export's `events` table: a row for each value, with its stay, time and variable."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from icurisk.clinical.dictionary import YES_OR_NO, variables
from icurisk.errors import InputError, listing
from icurisk.mapping import VariableMapping
from icurisk.sources.cohort import EVENTS, conform
from icurisk.sources.elapsed import hours_between
from icurisk.sources.event_rules import (
    from_running_totals,
    refuse_running_totals,
    without_duplicates,
)
from icurisk.sources.export.clock import Clock
from icurisk.sources.export.layout import Columns
from icurisk.sources.export.variables import (
    TUBE_MARKS,
    as_rate,
    count_words,
    given_units,
    in_standard_unit,
    no_units,
    target_of,
    with_tube_marks,
    yes_as_one,
)
from icurisk.sources.names import folded
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.dates import read_clock
from icurisk.sources.table.numbers import read_numbers, try_numbers
from icurisk.sources.table.outcomes import yes_no_words
from icurisk.spec import ReadingOptions

MAX_VARIABLES = 10_000

_NOT_FLAGGED = ("0", "normal", "none", "ok", "neg", "negative", "-")


@dataclass(frozen=True)
class Readings:
    """The rows of one of the user's variables."""

    name: str
    rows: pl.Series
    """Their positions in the table."""
    values: Cells
    numbers: pl.Series
    words: pl.Series
    """Marks the values that are neither a number nor missing."""
    units: Cells

    @property
    def place(self) -> str:
        return f"{self.values.source}, variable '{self.name}' (from row {self.values.rows[0]})"


def readings_by_variable(events: Columns) -> Iterator[Readings]:
    names, values = events["variable"], events["value"]
    # "NA" is sodium here, so no word means missing.
    spellings = names.by_distinct(_unified_spelling).to_frame("name").with_row_index("rows")
    groups = spellings.drop_nulls().group_by("name").agg("rows").sort("name")
    if groups.height > MAX_VARIABLES:
        raise InputError(
            f"{names.place}: holds {groups.height:,} different names, and the limit is "
            f"{MAX_VARIABLES:,}. Check that it is the variable's column, or export fewer."
        )
    units = events.get("unit") or replace(values, values=no_units(len(values.values)))
    # The whole column shows which mark is the decimal one far better than one variable can.
    numbers, words = try_numbers(values)
    # Picking rows from one chunk is several times faster than from the parser's many.
    values, units = (replace(cells, values=cells.values.rechunk()) for cells in (values, units))
    for name, rows in zip(groups["name"], groups["rows"], strict=True):
        yield Readings(name, rows, _at(values, rows), numbers[rows], words[rows], _at(units, rows))


def _unified_spelling(distinct: Cells) -> pl.Series:
    name = pl.col("name").str.normalize("NFC").str.replace_all(r"\s+", " ")
    spellings = distinct.text().to_frame("name").select(name)
    return spellings.select(name.min().over(name.str.to_lowercase())).to_series()


def _at(cells: Cells, rows: pl.Series) -> Cells:
    return replace(cells, values=cells.values[rows], rows=cells.rows[rows])


def read_events(
    events: Columns,
    stays: pl.DataFrame,
    clock: Clock,
    options: ReadingOptions,
    unread: Counter[str],
) -> pl.DataFrame:
    stay = _stay_rows(events["stay"], stays["stay_id"])
    events, stay = _without_null(events, stay, "events of unknown stays", unread), stay.drop_nulls()
    hours = _hours(events, stays["admitted_at"][stay], clock)
    places = pl.DataFrame({"stay": stay, "hours": hours})
    if "abnormal" in events:
        flags = yes_no_words(events["abnormal"])
        places = places.with_columns(abnormal=~flags.is_in(_NOT_FLAGGED))
    events, places = (
        _without_null(events, hours, "events without a time", unread),
        places.drop_nulls("hours"),
    )
    meanings = {folded(name): meaning for name, meaning in options.variables.items()}
    found, named = [pl.DataFrame(schema=EVENTS)], 0
    for readings in readings_by_variable(events):
        named += len(readings.rows)
        meaning = meanings.get(folded(readings.name), VariableMapping(readings.name))
        if meaning.variable:
            name, columns = _standardised(readings, meaning, unread)
            rows = places[readings.rows].with_columns(variable=pl.lit(name), **columns)
            rows = without_duplicates(conform(rows.drop_nulls("value"), EVENTS), unread)
            if meaning.running_total:
                rows = from_running_totals(rows)
            elif name == "Urine" and meaning.running_total is None:
                refuse_running_totals(rows, stays, readings.place)
            found.append(rows)
        else:
            unread["events that the mapping leaves out"] += len(readings.rows)
    unread["events without a variable"] += places.height - named
    if not any(rows.height for rows in found):
        counts = listing(f"{count:,} {reason}" for reason, count in (+unread).items())
        raise InputError(
            f"{events.sheet.name}: holds no event that can be read ({counts or 'no rows'}). "
            "Check the export and its mapping."
        )
    return pl.concat(found)


def _without_null(events: Columns, needed: pl.Series, reason: str, unread: Counter[str]) -> Columns:
    unread[reason] += needed.null_count()
    return events.where(needed.is_not_null())


def _stay_rows(ids: Cells, stay_ids: pl.Series) -> pl.Series:
    rows = pl.int_range(len(stay_ids), dtype=pl.UInt32, eager=True)

    def matched(distinct: Cells) -> pl.Series:
        # pandas writes 101.0 in a column that has gaps.
        written = distinct.identifiers()
        whole = written.str.strip_suffix(".0").replace_strict(stay_ids, rows, default=None)
        return written.replace_strict(stay_ids, rows, default=None).fill_null(whole)

    found = ids.by_distinct(matched)
    if not found.count():
        ids.fault(
            found.is_null(),
            f"is not a stay, nor is any other id here. The stays table has ids such as "
            f"{stay_ids[0][:40]!r}: write them alike, or name the right column in the mapping.",
        )
    return found.cast(pl.UInt32)


def _hours(events: Columns, admitted: pl.Series, clock: Clock) -> pl.Series:
    """Since ICU admission."""
    by_clock = "time" in events and clock.admission is not None
    if "hours" in events and not by_clock:
        cells = events["hours"]
        as_clock = cells.values.dtype == pl.String and cells.values.str.contains(":").any()
        return (
            read_clock(cells)
            if as_clock or cells.values.dtype.is_temporal()
            else read_numbers(cells)
        )
    if "minutes" in events and not by_clock:
        return pl.Series(read_numbers(events["minutes"]).to_numpy() / 60, nan_to_null=True)
    if clock.admission is None:
        raise InputError(
            f"{events['time'].place}: needs each stay's time of ICU admission. Name that column as "
            "`date` in the mapping or, if these are times since admission, this as `hours`."
        )
    times = pl.DataFrame({"from": admitted, "to": clock.times(events, "time", "clock")})
    return times.select(hours_between("from", "to")).to_series()


def _standardised(
    readings: Readings, meaning: VariableMapping, unread: Counter[str]
) -> tuple[str, dict[str, pl.Series]]:
    """Our name for the variable, and its events' columns. `value` is null where there is none."""
    name = target_of(readings.name, meaning)
    values = readings.values.recoded(meaning.codes)
    if name in variables() and variables()[name].unit == YES_OR_NO:
        return name, {"value": yes_as_one(values)}
    numbers, words = readings.numbers, readings.words
    if meaning.codes:
        coded = values.text().ne_missing(readings.values.labels())
        coded_numbers = values.text().cast(pl.Float64, strict=False).fill_nan(None)
        numbers = coded_numbers.zip_with(coded, numbers)
        words = (values.text().is_not_null() & ~numbers.is_finite().fill_null(False)).zip_with(
            coded, words
        )
        numbers = numbers.set(words, None)
    columns = {}
    if name in TUBE_MARKS and words.any():
        points, columns["untestable"] = with_tube_marks(name, values)
        numbers = points.zip_with(columns["untestable"], numbers)
        words = words & ~columns["untestable"]
    count_words(name, values, numbers, words, unread)
    present = numbers.is_not_null()
    unread["events without a value"] += int((~present & ~words).sum())
    units = readings.units.recoded(meaning.codes).by_distinct(Cells.identifiers)
    own = units.filter(present)
    name = as_rate(name, own, meaning.unit)
    standard = in_standard_unit(name, numbers.drop_nulls(), own, meaning.unit, readings.place)
    columns["value"] = numbers.clone().scatter(present.arg_true(), standard)
    columns["unit"] = given_units(name, units, meaning.unit)
    return "BUN" if name == "Urea" else name, columns
