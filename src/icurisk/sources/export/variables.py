"""One variable of an export: what it is, which unit it is in, and its values in ours."""

from collections import Counter
from difflib import get_close_matches

import polars as pl

from icurisk.clinical.dictionary import (
    YES_OR_NO,
    Variable,
    dictionary,
    find_variable,
    urea_as_bun,
    variables,
)
from icurisk.errors import InputError, UsageError, listing
from icurisk.mapping import VariableMapping
from icurisk.sources.names import folded
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.outcomes import read_flags

_UNITLESS = ("points", "pH", "ratio")
TUBE_MARKS = {
    "GCS": r"(?i)^(\d+)\s*(?:t|ett)$",
    "GCSVerbal": r"(?i)^(?:v?1?\s*n?t|(?:not |un)testable)$|\b(?:ett|et/trach|intubated|tube)\b",
}
# A few words are remarks such as "clotted". More are results, whose loss would bias the rest.
_MAX_WORDS, _MAX_WORD_SHARE = 4, 0.1


def measured_name(spelling: str) -> str | None:
    """Our name for a variable that events can hold."""
    name = find_variable(spelling)
    return name if name in variables() or name == "Urea" else None


def target_of(own: str, meaning: VariableMapping) -> str:
    """The dictionary's name for what `own` is mapped to, or else the name that the user gave it."""
    name = measured_name(meaning.variable)
    if name is None and folded(meaning.variable) != folded(own):
        names = {n.casefold(): key for key, v in variables().items() for n in (key, v.label)}
        if close := get_close_matches(meaning.variable.casefold(), names, n=1, cutoff=0.8):
            raise UsageError(
                f"The mapping of '{own}': there is no variable '{meaning.variable}'. "
                f"Did you mean '{names[close[0]]}'?"
            )
    return name or meaning.variable


def as_rate(name: str, units: pl.Series, stated: str | None) -> str:
    """Urine that is given only in units such as mL/h is another variable."""
    if name != "Urine":
        return name
    volume, rate = variables()[name], variables()["UrinePerDay"]
    given = list(units.drop_nulls().unique()) or [stated]
    rates = (u and rate.find_conversion(u) and not volume.find_conversion(u) for u in given)
    return "UrinePerDay" if all(rates) else name


def given_units(name: str, units: pl.Series, stated: str | None) -> pl.Series:
    """For the events' column `unit`. The arguments are those of `in_standard_unit`."""
    variable = variables().get(name)
    if variable is None or not variable.units:
        return no_units(len(units))
    if stated is not None:
        units = pl.repeat(stated, len(units), eager=True)
    known = filter(variable.find_conversion, units.drop_nulls().unique())
    names = {unit: own for unit in known if (own := variable.unit_name(unit)) != variable.unit}
    return units.replace_strict(names, default=None, return_dtype=pl.String)


def with_tube_marks(name: str, values: Cells) -> tuple[pl.Series, pl.Series]:
    """The points of a GCS that is written as `8T`, or a verbal response as `T`, and their marks."""
    pattern = TUBE_MARKS[name]
    text = values.text()
    marked = text.str.contains(pattern).fill_null(False)
    points = text.str.extract(pattern).cast(pl.Float64) if name == "GCS" else marked.cast(float)
    return points, marked


def count_words(
    name: str, values: Cells, numbers: pl.Series, words: pl.Series, unread: Counter[str]
) -> None:
    count = int(words.sum())
    if name in variables() and count > max(_MAX_WORDS, _MAX_WORD_SHARE * numbers.count()):
        values.fault(
            words,
            f"is not a number, like many values of {name}. Under the variable's `codes` in the "
            'mapping, give each word a number, or "" to leave it out.',
        )
    if count:
        which = name if name in variables() else "variables that the dictionary lacks"
        unread[f"words among the values of {which}"] += count


def yes_as_one(values: Cells) -> pl.Series:
    """As in the challenge's records, "no" is the absence of a row."""
    flags = read_flags(values)
    return flags.set((flags == 0).fill_null(False), None)


def no_units(count: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(count)


def in_standard_unit(
    name: str, numbers: pl.Series, units: pl.Series, stated: str | None, place: str
) -> pl.Series:
    """`units` holds each value's own unit, if any, and `stated` is the mapping's."""
    written = sorted(units.drop_nulls().unique())
    variable = dictionary().get(name)
    if variable is None or variable.unit in ("", YES_OR_NO):
        if len({folded(unit) for unit in written}) > 1:
            raise InputError(
                f"{place}: comes in {listing(written)}, and the dictionary cannot convert it. Use "
                'one unit, match the spellings under `codes`, or leave it out with variable = "".'
            )
        return numbers
    if variable.unit in _UNITLESS:
        return variable.to_standard(numbers, variable.unit, place)
    if stated is not None and _overrides(variable, numbers, written, stated, place):
        units = units.clear(len(units))
    converted = numbers.clone()
    for unit in units.unique().sort():
        rows = units.eq_missing(unit)
        group = variable.to_standard(numbers.filter(rows), unit or stated, place)
        converted.scatter(rows.arg_true(), group)
    return urea_as_bun(converted) if name == "Urea" else converted


def _overrides(
    variable: Variable, numbers: pl.Series, written: list[str], stated: str, place: str
) -> bool:
    """Whether the mapping's unit replaces the table's, as it does one that cannot be right."""
    meant = variable.conversion(stated, place)
    found = [variable.find_conversion(unit) for unit in written]
    if not written or meant in found:
        return False
    fitting = [variable.conversions[unit] for unit in variable.fitting_units(numbers)]
    if len(written) == 1 and found[0] not in fitting:
        return True
    raise InputError(
        f"{place}: the table says {listing(written)}, but the mapping says {stated}. Remove that "
        f'`unit` or, if the table is wrong, add codes = {{ "{written[0]}" = "{stated}" }}.'
    )
