"""Which stay, patient, admission and site each row of a table is."""

from dataclasses import dataclass, field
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


@dataclass
class Identity:
    stays: dict[str, pl.Series] = field(default_factory=dict)
    numbered: bool = False
    """Nothing identifies the stays, so they have their rows' numbers."""
    fault: str | None = None
    """Of a grouping column that this run did not name. It matters only with outcomes."""


@cache
def _headers(role: str) -> tuple[str, ...]:
    """In order of preference. A site is never assumed, since it changes what is reported."""
    known = roles()["stays"][role]
    every = () if role == "site" else (*known.usual, *known.possible)
    # `stay` may be a length of stay, and `case` the opposite of a control.
    return tuple(name for name in every if role != "id" or column_key(name).endswith("id"))


is_usual_identifier = named(*(name for role in ("id", *_GROUPS) for name in _headers(role)))


def read_identity(sheet: Sheet, options: ReadingOptions) -> Identity:
    """From the columns that the options name, or a model remembers, or that have usual headers."""
    found, repeated = Identity(), None
    cells = _column(sheet, options, "id")
    if cells is not None and not _is_certain(cells, options) and not _are_ids(cells.identifiers()):
        # A plain `id` that repeats is a patient's.
        cells, repeated = (
            None,
            cells if cells.identifiers().drop_nulls().is_duplicated().any() else None,
        )
    if cells is not None:
        found.stays["stay_id"] = _stay_ids(cells)
    elif sheet.index is not None:
        found.stays["stay_id"] = Cells(sheet.name, "index", sheet.index, sheet.rows).text()
    else:
        found.stays["stay_id"], found.numbered = (
            numbered_rows(1, sheet.height).cast(pl.String),
            True,
        )
    for role, column in _GROUPS.items():
        cells = _column(sheet, options, role) or (repeated if role == "patient" else None)
        if cells is None:
            continue
        try:
            found.stays[column] = _groups(cells, role, _is_named(getattr(options, role)))
        except InputError as error:
            if _is_named(getattr(options, role)):
                raise
            found.fault = found.fault or str(error)
    return found


def _is_named(name: str | None) -> bool:
    return bool(name) and not isinstance(name, Remembered)


def _column(sheet: Sheet, options: ReadingOptions, role: str) -> Cells | None:
    given: str | None = getattr(options, role)
    if given == "":
        return None
    if given and (_is_named(given) or sheet.find(given)):
        return sheet.column(given, f"--{role}")
    others = (options.id, options.patient, options.admission, options.site, options.outcome)
    taken = named(*others, *options.predictors)
    present = {column_key(header): header for header in sheet.header}
    usual = (present[key] for key in map(column_key, _headers(role)) if key in present)
    return next((sheet.column(header) for header in usual if not taken(header)), None)


def _is_certain(cells: Cells, options: ReadingOptions) -> bool:
    return named(options.id, *roles()["stays"]["id"].usual)(cells.name)


def _are_ids(ids: pl.Series) -> bool:
    return not ids.has_nulls() and ids.n_unique() == len(ids)


def _stay_ids(cells: Cells) -> pl.Series:
    ids = cells.identifiers()
    if ids.str.ends_with(".0").all():  # As pandas writes whole numbers.
        ids = ids.str.strip_suffix(".0")
    cells.fault(ids.is_null(), "identifies no stay. Give the row an id, or remove it.")
    if not np.diff(np.sort(ids.hash().to_numpy())).all():  # Far faster than comparing text.
        cells.fault(
            ~ids.is_first_distinct(),
            "is also an earlier row's id. Give each stay one row, or use --patient for patients.",
        )
    return ids


def _groups(cells: Cells, role: str, is_named: bool) -> pl.Series:
    labels = cells.labels()
    if labels.count() or (is_named and role == "site"):
        cells.fault(
            labels.is_null(),
            f"names no {role}, so its row could belong to any. Write the {role} in every row.",
        )
    return labels
