"""Reading all of a source that can be read, and noting each fault where another reading stops."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypedDict

import polars as pl

from icurisk.errors import Faults, InputError, UsageError, tolerating_faults
from icurisk.sources.cohort import Cohort
from icurisk.sources.impossible import impossible_values
from icurisk.sources.names import named
from icurisk.sources.reading import Data, is_database, read_cohort
from icurisk.sources.table.cells import CellError, Cells
from icurisk.sources.table.columns import MAX_LEVELS, read_mapped, read_predictor
from icurisk.sources.table.dates import read_dates
from icurisk.sources.table.identity import is_usual_identifier, read_identity
from icurisk.sources.table.loading import read_sheet
from icurisk.sources.table.numbers import try_numbers
from icurisk.sources.table.reader import read_table, refuse_totals, sheet_without_codes, totals
from icurisk.sources.table.sheet import Sheet
from icurisk.spec import ReadingOptions

_DATE = r"^\d{1,4}([-/]\w{1,3}[-/]|\.\d{1,2}\.)\d{2,4}\b"
_DATES = "dates or times"
# Among so many rows, a measurement in whole numbers would repeat.
_ROWS_TO_TELL_IDS = 100


class Fault(TypedDict):
    code: str
    column: str | None
    text: str


@dataclass
class Survey:
    faults: list[Fault] = field(default_factory=list)
    not_described: dict[str, str] = field(default_factory=dict)

    def cohort(self, data: Data, options: ReadingOptions, hours: float) -> Cohort:
        try:
            return read_cohort(data, options, hours, table_reader=self.read)
        except InputError as error:
            if isinstance(error, UsageError) or not is_database(data):
                raise
        # Only now, since this way is slower: it has one thread and no cache.
        with tolerating_faults() as found:
            try:
                cohort = read_cohort(data, options.updated(jobs=1), hours, table_reader=self.read)
            except InputError as error:
                with Faults() as every:
                    for each in (*found, *error.parts):
                        with every.caught():
                            raise each from None
                raise
        self.faults += _once_each(found)
        return cohort

    def read(self, source: Any, options: ReadingOptions) -> Cohort:
        """Like `read_table`. The cohort's columns are the predictors, or else all that suit."""
        sheet = read_sheet(source, options)
        # A name that the table lacks is a fault of the command, and still stops it.
        for role, name in options.role_columns.items():
            if name:
                sheet.column(name, f"--{role}")
        for name in (*options.predictors, *options.categorical):
            sheet.column(name)
        with self._noting("totals", None):
            refuse_totals(sheet)
        sheet, unread = sheet_without_codes(sheet.where(~totals(sheet)), options)
        sheet, columns = self._columns(sheet, options)
        cohort = read_table(sheet, self._readable(sheet, options))
        dated = [name for name, why in self.not_described.items() if why == _DATES]
        dated += filter(None, [options.date])
        for name, text in impossible_values(sheet, columns, dated):
            self.faults.append(Fault(code="implausible", column=name, text=text))
        sites = {"site": sheet.column(options.site).labels()} if options.site else {}
        return replace(
            cohort,
            stays=cohort.stays.with_columns(**sites),
            columns=pl.DataFrame(columns | cohort.columns.to_dict()),
            unread=unread,
            files=(Path(source),) if isinstance(source, str | os.PathLike) else (),
        )

    @contextmanager
    def _noting(self, code: str, column: str | None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            text = str(error)
            if all(text != fault["text"] for fault in self.faults):
                self.faults.append(Fault(code=code, column=column, text=text))

    def _readable(self, sheet: Sheet, options: ReadingOptions) -> ReadingOptions:
        """The options without those whose columns have a fault."""
        kept: dict[str, Any] = dict.fromkeys(options.identifiers, "") | {
            "date": None,
            "variables": {},
        }
        for role, own in options.identifiers.items():
            with self._noting("stay_id" if role == "id" else "blank_group", own):
                alone = options.updated(**dict.fromkeys(options.identifiers, "") | {role: own})
                # A report holds no ids.
                if fault := read_identity(sheet, alone, quote_ids=False).fault:
                    raise InputError(fault)
                kept[role] = own
        if options.date:
            with self._noting("unreadable", options.date):
                read_dates(sheet.column(options.date))
                kept["date"] = options.date
        for name, meaning in options.variables.items():
            with self._noting("unit_or_coding", name):
                if meaning.variable:
                    read_mapped(sheet.column(name), meaning)
                kept["variables"][name] = meaning
        # A spec file may name columns for other commands. Here they are columns like any other.
        unused = ("risk", "score", "incumbent", "los", "order", "fold_column", "missing")
        return options.updated(
            **kept, **dict.fromkeys(unused), predictors=(), categorical=(), subgroups=()
        )

    def _columns(self, sheet: Sheet, options: ReadingOptions) -> tuple[Sheet, dict[str, pl.Series]]:
        """The columns, and the sheet without their unreadable cells, which would hide a unit."""
        has_role = named(*options.role_columns.values())
        is_mapped = named(*(name for name, each in options.variables.items() if each.variable))
        categorical, loaded = named(*options.categorical), dict(sheet.loaded)
        columns: dict[str, pl.Series] = {}
        for name in options.predictors or dict.fromkeys(filter(None, sheet.header)):
            if has_role(name) or is_mapped(name):
                continue
            with self._noting("unreadable", name):
                self.not_described[name] = "unreadable"
                cells = sheet.column(name)
                if not options.predictors and (reason := _unsuited(cells)):
                    self.not_described[name] = reason
                    continue
                try:
                    columns[name] = read_predictor(cells, categorical(name))
                except InputError as error:
                    numbers, invalid = try_numbers(cells)
                    if numbers.count() < invalid.sum() or not invalid.any():
                        raise
                    text = f"{error} Cells that count as missing here: {invalid.sum():,}."
                    self.faults.append(Fault(code="unreadable", column=name, text=text))
                    columns[name] = loaded[sheet.header.index(cells.name)] = numbers
                del self.not_described[name]
        return replace(sheet, loaded=loaded), columns


def _once_each(errors: list[InputError]) -> list[Fault]:
    """Batch after batch may have the same fault."""
    faults: dict[object, Fault] = {}
    for error in errors:
        fault = Fault(code="refused", column=None, text=error.without_ids)
        if isinstance(error, CellError):
            fault["column"] = error.cells.name
            faults.setdefault((error.cells.place, error.complaint), fault)
        else:
            faults[error.without_ids] = fault
    return list(faults.values())


def _unsuited(cells: Cells) -> str | None:
    """Why a column that nobody named has no place in Table 1."""
    if is_usual_identifier(cells.name):
        return "identifiers"
    text = cells.identifiers().drop_nulls()
    distinct = text.unique()
    if text.is_empty():
        return "empty"
    if cells.values.dtype.is_temporal() or 2 * distinct.str.contains(_DATE).sum() > len(distinct):
        return _DATES
    if len(distinct) == len(text) >= _ROWS_TO_TELL_IDS and distinct.str.contains(r"^\d+$").all():
        return "identifiers"
    words = (~distinct.str.contains(r"^[-+<>≤≥=\s]*[\d.,]")).sum()
    if 2 * words > len(distinct) > min(MAX_LEVELS, max(len(text) / 2, 10)):
        return "identifiers or free text"
    return None
