"""The user's own codes for unknown, from `--missing -1,999` or `--missing lactate=999`."""

from dataclasses import replace

import polars as pl

from icurisk.sources.names import named
from icurisk.sources.table.cells import Cells
from icurisk.spec import ReadingOptions


def missing_codes(options: ReadingOptions) -> list[tuple[str, str]]:
    """Each code with its column, which is "" for any column."""
    entries = (entry.rpartition("=") for entry in (options.missing or "").split(","))
    return [(column.strip(), code.strip()) for column, _, code in entries if code.strip()]


def without_codes(cells: Cells, options: ReadingOptions) -> Cells:
    """The cells, blank wherever they hold a code that applies to their column."""
    codes = [c for column, c in missing_codes(options) if not column or named(column)(cells.name)]
    if not codes or cells.values.dtype.is_temporal():
        return cells

    def spelling(text: pl.Series) -> pl.Series:
        return text.str.to_lowercase().str.replace(r"^(-?\d+)[.,]0{1,}$", "${1}")

    wanted = spelling(pl.Series(codes)).implode()
    coded = cells.by_distinct(lambda distinct: spelling(distinct.text()).is_in(wanted))
    return replace(cells, values=cells.values.set(coded.fill_null(False), None))
