"""What a workbook says beside its values, and fastexcel leaves out: merged cells and the epoch."""

import re
import zipfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,9}):([A-Z]{1,3})(\d{1,9})"')
_FILLED = re.compile(rb'c r="([A-Z]{1,3})\d+"[^>/]*><(?!/)')


class Merged(NamedTuple):
    """Columns count from 0 at the first one that is used, and rows as the spreadsheet shows."""

    left: int
    right: int
    top: int
    bottom: int


def column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def read_layout(path: Path, title: str) -> tuple[list[Merged], bool]:
    """A worksheet's merged cells, and whether days count from 1904."""
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheets = {sheet.get("name"): sheet for sheet in book.iterfind(".//{*}sheet")}
        ids = {key.rpartition("}")[2]: value for key, value in sheets[title].items()}
        target = {link.get("Id"): link.attrib["Target"] for link in links}[ids["id"]]
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    from_1904 = any(p.get("date1904") in ("1", "true") for p in book.iterfind("{*}workbookPr"))
    ranges = _MERGED.findall(xml)
    first = min(map(column_number, set(_FILLED.findall(xml))), default=1) if ranges else 1
    return [
        Merged(column_number(left) - first, column_number(right) - first, int(top), int(bottom))
        for left, top, right, bottom in ranges
    ], from_1904


def unmerged(frame: pl.DataFrame, column: int, first_row: int, merged: list[Merged]) -> pl.Series:
    """The column with a merged cell's value in every row that it covers."""
    values = frame[:, column]
    ranges = [m for m in merged if 0 <= m.left <= column <= m.right and m.top >= first_row]
    for left in {each.left for each in ranges}:
        source = np.full(frame.height, -1)
        for each in ranges:
            if each.left == left:
                source[each.top - first_row : each.bottom - first_row + 1] = each.top - first_row
        covered = np.flatnonzero(source >= 0)
        shown = frame[:, left].gather(source[covered])
        if shown.dtype != values.dtype:
            shown, values = shown.cast(pl.String), values.cast(pl.String)
        values = values.clone().scatter(covered, shown)
    return values
