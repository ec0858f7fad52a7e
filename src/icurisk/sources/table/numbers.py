"""Numbers as people write them: either decimal mark, thousands, and limits such as `<0.01`."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from icurisk.sources.table.cells import Cells, all_marked, half_width

NOT_A_NUMBER = "is not a number. Correct the value or leave it blank."

# `<20` is read as just under 20, since a score's cut-off belongs to the band above it.
_LIMIT_OFFSET = 1e-7

_DASHES = ("-", "--", "–", "—")
_LIMIT = r"^(?:[<>]=?|[≤≥])\s*"
_NAMES = {".": r"\.", ",": ","}


def _grouped(mark: str, groups: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}(?:{_NAMES[mark]}\d{{3}}){groups}"


def _ambiguous(mark: str) -> str:
    """Such as 1,234: a little over one, or over a thousand."""
    return _grouped(mark, "$")


def _surely_thousands(mark: str) -> str:
    """Such as 1,234,567 or 1,234.5."""
    other = _NAMES["," if mark == "." else "."]
    return _grouped(mark, rf"{{2,}}$|{_grouped(mark, '+')}{other}\d*$")


def read_numbers(cells: Cells) -> pl.Series:
    """Float64, null where missing. A word is an error that gives its row."""
    numbers, invalid = try_numbers(cells)
    cells.fault(invalid, NOT_A_NUMBER)
    return numbers


def try_numbers(cells: Cells) -> tuple[pl.Series, pl.Series]:
    """The numbers, and marks for the cells that are neither a number nor missing."""
    values = cells.values
    if values.dtype.is_temporal():
        return pl.repeat(None, len(values), dtype=pl.Float64, eager=True), values.is_not_null()
    numbers = values.cast(pl.Float64, strict=False)
    if values.dtype == pl.String and not _read_plainly(cells, numbers):
        padded = values.str.strip_chars(" ")
        numbers = padded.cast(pl.Float64, strict=False)
        odd = numbers.is_null() & values.is_not_null()
        if cells.notation.dots_ambiguous:
            odd |= padded.str.contains(_ambiguous(".")).fill_null(False)
        if odd.any():
            spelt = cells.where(odd).by_distinct(lambda distinct: _parse_text(distinct, cells))
            numbers = numbers.scatter(odd.arg_true(), spelt)
    # A finite sum rules out NaN and infinity in one quick pass.
    if math.isfinite(numbers.sum()):
        return numbers, all_marked(False, len(numbers))
    invalid = numbers.is_infinite().fill_null(False)
    return numbers.set(invalid, None).fill_nan(None), invalid


def _read_plainly(cells: Cells, numbers: pl.Series) -> bool:
    return numbers.null_count() == cells.values.null_count() and not cells.notation.dots_ambiguous


def _parse_text(distinct: Cells, column: Cells) -> pl.Series:
    """The numbers that need more than a cast. Other text gives infinity."""
    written = half_width(distinct.identifiers()).str.strip_chars()
    filled = ~written.is_in(_DASHES).fill_null(True)
    if not written.str.contains(r"\d").any():
        return pl.Series(np.where(filled, np.inf, np.nan))
    text = (
        written.str.replace(r"""^'|^="(.*)"$""", "${1}")
        .str.replace(_LIMIT, "")
        .str.replace(r"^[−–]", "-")
    )
    spaced = text.str.contains(r"^[-+]?\d{1,3}(?:[\s'’]\d{3})+(?:[.,]\d*)?$")
    text = text.str.replace_all(r"[\s'’]", "").zip_with(spaced.fill_null(False), text)
    thousands = {}
    for mark in ".,":
        thousands[mark] = text.str.contains(_surely_thousands(mark)).fill_null(False)
        unclear = text.str.contains(_ambiguous(mark)).fill_null(False)
        if unclear.any():
            separates = _separates_thousands(mark, column)
            distinct.fault(
                unclear & (separates is None),
                "could hold a decimal mark or a thousands separator. "
                "Give the decimal mark: --decimal . or --decimal ,",
            )
            thousands[mark] |= unclear & bool(separates)
    for mark, marked in thousands.items():
        text = text.str.replace_all(mark, "", literal=True).zip_with(marked, text)
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    under = written.str.contains(r"^<[^=]").fill_null(False)
    numbers = (numbers - numbers.abs() * _LIMIT_OFFSET).zip_with(under, numbers)
    return numbers.set(numbers.is_null() & filled, math.inf)


def _separates_thousands(mark: str, column: Cells) -> bool | None:
    """What `mark` does in a number that could be read either way; None if nothing tells."""
    notation = column.notation
    if mark == "." and not notation.dots_ambiguous:
        return False
    if notation.decimal is not None:
        return mark != notation.decimal
    text = column.text()
    if text.str.contains(_surely_thousands(mark)).any():
        return True
    if mark in decimal_marks([text]) or notation.decimal_marks == {mark}:
        return False
    if mark == ",":
        return True if notation.decimal_marks == {"."} else None
    # Devices write 7.350 whatever the country, so decimal commas elsewhere decide nothing.
    return None


def decimal_marks(columns: Iterable[pl.Series]) -> frozenset[str]:
    """The marks that some cell uses for decimals beyond doubt."""
    text = pl.concat([pl.Series(dtype=pl.String), *columns]).str.strip_chars()
    return frozenset(
        mark
        for mark, name in _NAMES.items()
        if (text.str.contains(rf"^[-+]?\d*{name}\d+$") & ~text.str.contains(_ambiguous(mark))).any()
    )
