"""A table's values as a reader sees them, and as a CSV file holds them."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import NamedTuple, SupportsFloat

import polars as pl

from icurisk.files import csv_text
from icurisk.report.page import Cell, Table
lazy from icurisk.validation.statistics.estimates import Estimate

ABSENT = "–"
TOO_SMALL = "too small to judge"
"""Stands for a number on the page, and is an empty cell in a CSV file."""
P_VALUE = "p"
"""A format: three decimals, or `< 0.001`."""


class ShownCell(NamedTuple):
    text: str
    limits: str = ""
    number: bool = False


class ShownColumn(NamedTuple):
    heading: str
    cells: list[ShownCell]
    number: bool


def number(value: SupportsFloat | None, form: str | None = None) -> str:
    """A number for reading: a dash where there is none, and a true minus sign."""
    if value is None or math.isnan(value):
        return ABSENT
    if form == P_VALUE:
        return "<\u00a00.001" if float(value) < 0.001 else number(value, ".3f")
    text = format(value, form or (",d" if isinstance(value, Integral) else ".3f"))
    rounds_to_zero = not any(digit in text for digit in "123456789") and math.isfinite(value)
    text = text.replace("-", "" if rounds_to_zero else "−", 1) if text[0] == "-" else text
    return text.replace("%", "\u00a0%").replace("inf", "∞")


def limits(interval: Estimate, form: str | None = None) -> str:
    """`0.80 to 0.84`, or nothing where there is no interval."""
    low, high = number(interval["low"], form), number(interval["high"], form)
    return "" if ABSENT in (low, high) else f"{low} to {high}"


def p_text(p: float | None) -> str:
    return "p < 0.001" if p is not None and p < 0.001 else f"p = {number(p)}"


def p_cell(p: float | None) -> Cell:
    return Cell(p, P_VALUE)


def headings(table: Table) -> list[str]:
    return list(dict.fromkeys(heading for row in table.rows for heading in row))


def shown_cell(value: object, form: str | None) -> ShownCell:
    if isinstance(value, Cell):
        return shown_cell(value.value, value.format)
    if isinstance(value, Mapping) and "share" in value:
        return ShownCell(number(value["estimate"]), number(value["share"], ".1%"), number=True)
    if isinstance(value, Mapping):
        shown = limits({"estimate": None, "low": value.get("low"), "high": value.get("high")}, form)
        return ShownCell(number(value["estimate"], form), shown, number=True)
    if isinstance(value, bool):
        return ShownCell("yes" if value else "no")
    if isinstance(value, Real):
        return ShownCell(number(value, form), number=True)
    return ShownCell(ABSENT if value is None else str(value))


def shown_columns(table: Table) -> list[ShownColumn]:
    columns = []
    for heading in headings(table):
        form = table.formats.get(heading)
        cells = [shown_cell(row.get(heading), form) for row in table.rows[: table.shown]]
        columns.append(ShownColumn(heading, cells, any(cell.number for cell in cells)))
    return columns


def csv_of(table: Table) -> str:
    columns: list[pl.Series] = []
    for heading in headings(table):
        cells = [row.get(heading) for row in table.rows]
        values = [cell.value if isinstance(cell, Cell) else cell for cell in cells]
        parts = [value if isinstance(value, Mapping) else {"estimate": value} for value in values]
        ends = [key for key in ("low", "high", "share") if any(key in part for part in parts)]
        for key in ("estimate", *ends):
            name = heading if key == "estimate" else f"{heading} {key}"
            columns.append(
                pl.Series(name, [_unrounded(part.get(key)) for part in parts], pl.String)
            )
    return csv_text(pl.DataFrame(columns))


def _unrounded(value: object) -> str | None:
    if value == TOO_SMALL:
        return None
    return None if value is None or (isinstance(value, Real) and math.isnan(value)) else str(value)
