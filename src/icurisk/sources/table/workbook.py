"""An Excel workbook: which worksheet holds the table, and where on it the header stands."""

import logging
import re
import zipfile
import zlib
from pathlib import Path
from xml.etree.ElementTree import ParseError

import fastexcel

from icurisk.errors import InputError, UsageError, listing, suggestion
from icurisk.sources.table.cells import Notation
from icurisk.sources.table.sheet import (
    HEADER_SEARCH_ROWS,
    Sheet,
    Wanted,
    blank_rows,
    checked_header,
    find_header,
    numbered_rows,
    wanted_positions,
    whole_header,
)
from icurisk.sources.table.workbook_layout import column_number, read_layout, unmerged

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 50_000_000


def read_workbook(path: Path, name: str, title: str | None, wanted: Wanted) -> Sheet:
    # It would warn of every empty column.
    logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)
    try:
        _check_size(path, name)
        book = fastexcel.read_excel(path.read_bytes())
        title, index, top = _choose_sheet(book, name, title, wanted)
        header = checked_header(name, whole_header(name, top, index))
        body = book.load_sheet(title, header_row=None, skip_rows=index + 1, schema_sample_rows=None)
        frame = body.to_polars()
        merged, days_from_1904 = read_layout(path, title)
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        KeyError,
        ParseError,
    ) as error:
        raise InputError(
            f"{name}: the workbook is cut short, damaged or not xlsx. Save it again from Excel."
        ) from error
    positions = wanted_positions(header, wanted)
    loaded = {position: unmerged(frame, position, index + 2, merged) for position in positions}
    notation = Notation(workbook=True, days_from_1904=days_from_1904)
    sheet = Sheet(name, header, loaded, numbered_rows(index + 2, frame.height), notation)
    return sheet.where(~blank_rows(frame))


def _check_size(path: Path, name: str) -> None:
    """A worksheet is loaded as a full grid, so one far-off cell could take all the memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name}: unpacks to over {MAX_UNPACKED_BYTES // 2**30} GiB, which is the limit "
                "for a workbook. Save the table as CSV."
            )
        for member in archive.namelist():
            if "worksheets/" not in member:
                continue
            xml = archive.read(member)
            rows = max(map(int, re.findall(rb'row r="(\d{1,9})"', xml)), default=1)
            # Only cells that hold something count: a styled empty one closes itself.
            letters = set(re.findall(rb'c r="([A-Z]{2,3})\d+"[^>/]*>', xml)) or {b"Z"}
            columns = max(map(column_number, letters))
            if rows * columns > MAX_CELLS:
                raise InputError(
                    f"{name}: a worksheet spans {rows:,} rows by {columns:,} columns, and the "
                    f"limit is {MAX_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _choose_sheet(
    book: fastexcel.ExcelReader, name: str, title: str | None, wanted: Wanted
) -> tuple[str, int, list[list[str]]]:
    """The worksheet that is named, or else has most wanted columns; its header's row; its top."""
    titles = book.sheet_names
    if title is not None:
        titles = [own for own in titles if own.strip().casefold() == title.strip().casefold()]
        if not titles:
            hint = suggestion(title, book.sheet_names)
            raise UsageError(f"{name}: there is no worksheet '{title}'. {hint}")
    by_hits: dict[int, list[tuple[str, int, list[list[str]]]]] = {}
    for own in titles:
        top = book.load_sheet(
            own, header_row=None, skip_rows=0, n_rows=HEADER_SEARCH_ROWS, dtypes="string"
        )
        if top.height and (top.visible == "visible" or title is not None):
            rows = [[cell or "" for cell in row] for row in top.to_polars().rows()]
            index, hits = find_header(rows, wanted)
            by_hits.setdefault(hits, []).append((own, index, rows))
    if not by_hits:
        raise InputError(f"{name}: the worksheet is empty.")
    best = by_hits[max(by_hits)]
    if len(best) > 1:
        choices = listing(own for own, _, _ in best)
        raise UsageError(f"{name}: the table could be on {choices}. Name one with --sheet.")
    return best[0]
