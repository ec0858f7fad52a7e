"""One variable of an export: what it is, which unit it is in, and its values in ours."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches

import polars as pl

from icurisk.clinical.dictionary import Variable, variables
from icurisk.errors import InputError, UsageError, listing
from icurisk.mapping import VariableMapping
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.headers import measured, standard_name
from icurisk.sources.table.outcomes import read_flags

YES_OR_NO = "0/1"
# Any other measurement in the stays table has no time, and may come from after the window.
MEASURED_AT_ADMISSION = ("Height", "Weight")

_UNITLESS = ("points", "pH", "ratio", YES_OR_NO)
# Fewer values than this cannot tell a wrong unit from a slip, and cleaning counts a slip.
_FEWEST_TO_JUDGE = 3
# A few words are remarks such as "clotted". More are results, whose loss would bias the rest.
_MOST_WORDS, _MOST_WORD_SHARE = 4, 0.1


def folded(spelling: str) -> str:
    """Without case, but with its signs: `Lymph %` is not `Lymph #`."""
    return " ".join(unicodedata.normalize("NFKC", spelling).casefold().split())


def recoded(cells: Cells, codes: Mapping[str, str] | None) -> Cells:
    """The cells with the user's spellings replaced. A code of "" empties its cells."""
    if not codes:
        return cells
    ours = {folded(theirs): code for theirs, code in codes.items()}

    def meanings(distinct: Cells) -> pl.Series:
        labels = distinct.labels()
        return pl.Series(
            [text and ours.get(folded(text), text) for text in labels], dtype=pl.String
        )

    return replace(cells, values=cells.by_distinct(meanings))


def measured_name(spelling: str) -> str | None:
    """Our name for a variable that events can hold."""
    name = standard_name(spelling)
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


def count_words(
    name: str, values: Cells, numbers: pl.Series, words: pl.Series, unread: Counter[str]
) -> None:
    count = int(words.sum())
    if name in variables() and count > max(_MOST_WORDS, _MOST_WORD_SHARE * numbers.count()):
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
    variable = measured(name)
    written = sorted(units.drop_nulls().unique())
    if variable is None:
        if len({folded(unit) for unit in written}) > 1:
            raise InputError(
                f"{place}: comes in {listing(written)}, and the dictionary cannot convert it. Use "
                'one unit, respell them under its `codes`, or leave it out with variable = "".'
            )
        return numbers
    if variable.unit in _UNITLESS:
        _check(variable, numbers, variable.unit, place)
        return numbers
    if stated is not None and _overrides(variable, numbers, written, stated, place):
        units = units.clear(len(units))
    converted = numbers.clone()
    for unit in units.unique().sort():
        rows = units.eq_missing(unit)
        group = numbers.filter(rows)
        unit_used = unit or stated or _only_possible_unit(variable, group, place)
        _check(variable, group, unit_used, place)
        conversion = variable.conversion(unit_used, place)
        converted.scatter(rows.arg_true(), conversion.applied(group))
    if name == "Urea":
        return variables()["BUN"].conversion(variable.unit, place).applied(converted)
    return converted


def _check(variable: Variable, numbers: pl.Series, unit: str, place: str) -> None:
    if len(numbers) >= _FEWEST_TO_JUDGE:
        variable.check_unit(numbers, unit, place)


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


def _only_possible_unit(variable: Variable, numbers: pl.Series, place: str) -> str:
    """Units are never guessed: without one, the values must fit no unit but the dictionary's."""
    fitting = variable.fitting_units(numbers)
    if fitting not in ([], [variable.unit]):
        raise InputError(
            f"{place}: has values without a unit, which could be in {' or '.join(fitting)}. "
            f'State it in the mapping under [variables], such as unit = "{fitting[0]}".'
        )
    return variable.unit
