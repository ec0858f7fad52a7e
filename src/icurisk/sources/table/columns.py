"""How each kind of column in a table of stays is read: predictor, risk, score or score item."""

from dataclasses import replace

import polars as pl

from icurisk.clinical.dictionary import MEASURED_AT_ADMISSION, YES_OR_NO, dictionary
from icurisk.clinical.headers import column_variable, in_percent
from icurisk.errors import InputError, UsageError, listing, suggestion
from icurisk.mapping import VariableMapping
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.numbers import read_numbers, try_numbers
from icurisk.sources.table.outcomes import read_flags

MAX_LEVELS = 500

_UNKNOWN = "If it is unknown, leave it blank or name its code in --missing."


def read_predictor(cells: Cells, categorical: bool) -> pl.Series:
    """Numbers or categories. A column that mixes numbers with words is neither until told."""
    categorical |= bool(cells.value_labels)
    if cells.values.dtype == pl.String:
        return cells.by_distinct(lambda distinct: _numbers_or_categories(distinct, categorical))
    return _numbers_or_categories(cells, categorical)


def _numbers_or_categories(cells: Cells, categorical: bool) -> pl.Series:
    if cells.values.dtype.is_temporal() and not categorical:
        raise InputError(
            f"{cells.place}: holds dates or times. Give a number made from them, such as the year."
        )
    if not categorical and cells.values.dtype != pl.Boolean and not _are_words(cells):
        numbers, invalid = try_numbers(cells)
        if not _are_categories(cells, numbers, invalid):
            cells.fault(
                invalid,
                "is not a number, as other cells are. Correct the value or leave it blank. If the "
                "column holds categories, name it in --categorical.",
            )
            return numbers
    labels = cells.labels()
    levels = labels.drop_nulls().n_unique()
    if levels > MAX_LEVELS:
        raise InputError(
            f"{cells.place}: has {levels:,} categories, such as {labels.drop_nulls()[0][:40]!r}, "
            f"and the limit is {MAX_LEVELS}. Merge rare ones, or leave the column out."
        )
    return labels


def _are_words(cells: Cells) -> bool:
    if cells.values.dtype != pl.String or cells.values.str.contains(r"\d").any():
        return False
    return any(label and label[0].isalpha() for label in cells.labels())


def _are_categories(cells: Cells, numbers: pl.Series, invalid: pl.Series) -> bool:
    """Whether the column holds only words, or bands such as `<40`, `40-59` and `>=60`."""
    if cells.values.dtype != pl.String:
        return False
    limits = cells.values.filter(numbers.is_not_null())
    if not limits.str.contains(r"^\s*[<>≤≥]").all():
        return False
    if invalid.any():
        _refuse_numbers_with_units(cells.where(invalid))
        return True
    bounds = limits.str.replace_all(r"[<>≤≥=\s]", "")
    under = limits.str.contains("[<≤]")
    return bool(set(bounds.filter(under).unique()) & set(bounds.filter(~under).unique()))


def _refuse_numbers_with_units(distinct: Cells) -> None:
    """`72 kg` in every row is a measurement, which must not pass for a category."""
    rest = distinct.text().str.extract(r"^[-+]?\d[\d.,]*\s*([^\d\s.,+\-–][^-–]*)$")
    if not rest.has_nulls() and rest.n_unique() == 1:
        distinct.fault(
            rest.is_not_null(),
            "is a number with a unit. Put the unit in the header alone; if the column holds "
            "categories, name it in --categorical.",
        )


def read_risk(cells: Cells, unit: str | None = None) -> pl.Series:
    """Probabilities. A percent sign in a cell or the header says what it is; a bare 35 does not."""
    if cells.values.dtype == pl.String and cells.values.str.contains("%", literal=True).any():
        text = cells.text()
        numbers = read_numbers(replace(cells, values=text.str.strip_suffix("%")))
        cells.fault(
            numbers.is_not_null() & ~text.str.ends_with("%"),
            "has no percent sign, though other rows have one. Write risks one way.",
        )
        risks = (numbers / 100).round_sig_figs(15)
    elif in_percent(cells.values.name, unit):
        numbers = read_numbers(cells)
        cells.fault(~numbers.is_between(0, 100), "is not a risk from 0 to 100 %. " + _UNKNOWN)
        # A cell that a workbook shows as 35 % holds 0.35.
        if numbers.count() and (numbers <= 1).all():
            raise InputError(
                f"{cells.place}: no risk is above 1, so they do not seem to be in percent. "
                "Give --risk-unit fraction."
            )
        risks = (numbers / 100).round_sig_figs(15)
    else:
        risks = read_numbers(cells)
        if risks.is_between(0, 100).all() and (risks > 1).sum() > 0.1 * risks.count():
            cells.fault(
                risks > 1,
                "is above 1, so the risks seem to be in percent. Give --risk-unit percent, "
                "or --score COL if they are the points of a score.",
            )
    cells.fault(~risks.is_between(0, 1), "is not a risk from 0 to 1. " + _UNKNOWN)
    return risks


def read_score(cells: Cells) -> pl.Series:
    scores = read_numbers(cells)
    if scores.is_between(0, 1).all() and (scores % 1 != 0).any():
        raise InputError(f"{cells.place}: holds risks, not a score's points. Give it as --risk.")
    return scores


def read_mapped(cells: Cells, meaning: VariableMapping) -> pl.Series:
    """Numbers in the user's unit, 0 or 1 for yes or no, or the dictionary's names of levels."""
    cells = cells.recoded(meaning.codes)
    if meaning.points:
        return read_numbers(cells)
    name = column_variable(meaning.variable)
    if name is None:
        hint = suggestion(meaning.variable, dictionary())
        raise UsageError(f"{cells.place}: there is no variable '{meaning.variable}'. {hint}")
    variable = dictionary()[name]
    if not variable.levels:
        return read_flags(cells) if variable.unit == YES_OR_NO else read_numbers(cells)
    levels = read_levels(cells, name)
    if levels.has_nulls():
        cells.fault(
            levels.is_null() & cells.labels().is_not_null(),
            f"is none of: {listing(variable.levels)}. Say which it is under `codes` in the spec's "
            "[variables].",
        )
    return levels


def read_levels(cells: Cells, name: str) -> pl.Series:
    """The levels of one of the dictionary's categories; null for any other label."""
    levels = dictionary()[name].levels.items()
    return cells.translated({word: level for level, words in levels for word in (level, *words)})


def read_clinical(cells: Cells, meaning: VariableMapping) -> pl.Series:
    """Like `read_mapped`, but numbers are in the dictionary's unit."""
    values = read_mapped(cells, meaning)
    name = None if meaning.points else column_variable(meaning.variable)
    if name is None or dictionary()[name].unit in ("", YES_OR_NO):
        return values
    in_column = name not in MEASURED_AT_ADMISSION  # An export makes events of those.
    return dictionary()[name].to_standard(values, meaning.unit, cells.place, in_column)
