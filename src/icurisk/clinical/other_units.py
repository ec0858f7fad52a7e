"""A predictor under a header that states another unit than the one that was asked for."""

import re
from collections.abc import Iterable

import polars as pl

from icurisk.clinical.dictionary import CONVERTED_DIGITS, dictionary
from icurisk.clinical.headers import EXTREMES, column_variable, recognise
from icurisk.mapping import VariableMapping


def header_in_other_unit(name: str, headers: Iterable[str]) -> str | None:
    """The one header that differs from `name` only in its unit, where both state a unit."""
    wanted = _measurement(name)
    found = [header for header in headers if wanted and _measurement(header) == wanted]
    return found[0] if len(found) == 1 else None


def converted(values: pl.Series, given: VariableMapping, wanted: VariableMapping) -> pl.Series:
    """Values in the unit `wanted`, if both state a unit of one variable; otherwise as they are."""
    name = column_variable(given.variable)
    if not (name and given.unit and wanted.unit) or name != column_variable(wanted.variable):
        return values
    place = f"column '{values.name}'"
    there, back = (dictionary()[name].conversion(unit, place) for unit in (given.unit, wanted.unit))
    if there == back:
        return values
    in_unit = back.undo(there.apply(pl.lit(values))).round_sig_figs(CONVERTED_DIGITS)
    return pl.select(in_unit.alias(values.name)).to_series()


def _measurement(header: str) -> tuple[str, set[str]] | None:
    """The variable, and words such as `min` that say which of its values the column holds."""
    meaning = recognise(header)
    name = meaning and not meaning.points and column_variable(meaning.variable)
    if not (meaning and name and meaning.unit and dictionary()[name].find_conversion(meaning.unit)):
        return None
    words = re.findall(r"[^\W_]+", header.casefold())
    if meaning.unit.endswith("min") and "min" in words:
        words.remove("min")
    return name, EXTREMES.intersection(words)
