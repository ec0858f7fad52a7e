"""Which stay, patient, admission and site each row of a table is."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from icurisk.errors import InputError
from icurisk.sources.names import column_key, named
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.sheet import Sheet, numbered_rows
from icurisk.sources.usual_headers import roles
from icurisk.spec import ReadingOptions, Remembered

_GROUPS = {"patient": "patient_id", "admission": "admission_id", "site": "site"}


@dataclass(frozen=True)
class Identity:
    stays: dict[str, pl.Series]
    numbered: bool
    """Nothing identifies the stays, so they have their rows' numbers."""
    fault: str | None
    """Of a grouping column that this run did not name. It matters only with outcomes."""


@cache
def _usual_headers(role: str) -> tuple[str, ...]:
    """In order of preference. A site is never assumed, since it changes what is reported."""
    known = roles()["stays"][role]
    every = () if role == "site" else (*known.usual, *known.possible)
    # `stay` may be a length of stay, and `case` the opposite of a control.
    return tuple(name for name in every if role != "id" or column_key(name).endswith("id"))


is_usual_identifier = named(*(name for role in ("id", *_GROUPS) for name in _usual_headers(role)))


def read_identity(sheet: Sheet, options: ReadingOptions, quote_ids: bool = True) -> Identity:
    """From the columns that the options name, or a model remembers, or that have usual headers."""
    ids, repeated = _find_column(sheet, options, "id"), None
    if ids is not None and not _is_stay_id(ids, options):
        # A plain `id` that repeats is a patient's.
        repeated = ids if ids.identifiers().drop_nulls().is_duplicated().any() else None
        ids = None
    stays, fault = (
        {"stay_id": _row_names(sheet) if ids is None else _stay_ids(ids, quote_ids)},
        None,
    )
    for role, column in _GROUPS.items():
        cells = _find_column(sheet, options, role) or (repeated if role == "patient" else None)
        try:
            if cells is not None:
                stays[column] = _group_labels(cells, role)
        except InputError as error:
            if _is_required(options.identifiers[role]):
                raise
            fault = fault or str(error)
    return Identity(stays, numbered=ids is None and sheet.index is None, fault=fault)


def _is_required(name: str | None) -> bool:
    """Whether this run named the column, so that the table must have it."""
    return bool(name) and not isinstance(name, Remembered)


def _find_column(sheet: Sheet, options: ReadingOptions, role: str) -> Cells | None:
    given = options.identifiers[role]
    if given == "":  # The user says that there is none.
        return None
    if given and (_is_required(given) or sheet.find(given)):
        return sheet.column(given, f"--{role}")
    taken = named(*options.identifiers.values(), options.outcome, *options.predictors)
    present = {column_key(header): header for header in sheet.header}
    usual = (present[key] for key in map(column_key, _usual_headers(role)) if key in present)
    return next((sheet.column(header) for header in usual if not taken(header)), None)


def _is_stay_id(cells: Cells, options: ReadingOptions) -> bool:
    """By its header or, where that leaves doubt, because it tells all rows apart."""
    if named(options.id, *roles()["stays"]["id"].usual)(cells.name):
        return True
    ids = cells.identifiers()
    return not ids.has_nulls() and ids.n_unique() == len(ids)


def _row_names(sheet: Sheet) -> pl.Series:
    """A pandas frame's index, or else the rows' numbers."""
    if sheet.index is None:
        return numbered_rows(1, sheet.height).cast(pl.String)
    return Cells(sheet.name, "index", sheet.index, sheet.rows).text()


def _stay_ids(cells: Cells, quoted: bool) -> pl.Series:
    ids = cells.identifiers()
    if ids.str.ends_with(".0").all():  # As pandas writes whole numbers.
        ids = ids.str.strip_suffix(".0")
    cells.fault(ids.is_null(), "identifies no stay. Give the row an id, or remove it.")
    if not np.diff(np.sort(ids.hash().to_numpy())).all():  # Far faster than comparing text.
        cells.fault(
            ~ids.is_first_distinct(),
            "is also an earlier row's id. Give each stay one row, or use --patient for patients.",
            quoted,
        )
    return ids


def _group_labels(cells: Cells, role: str) -> pl.Series:
    labels = cells.labels()
    if labels.count():
        cells.fault(
            labels.is_null(),
            f"names no {role}, so its row could belong to any. Write the {role} in every row.",
        )
    return labels
