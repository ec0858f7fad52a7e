"""A table with one row a stay, as a `Cohort`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import Conversion, variables
from icurisk.errors import InputError, UsageError
from icurisk.mapping import VariableMapping
from icurisk.sources.cohort import Cohort, make_stays
from icurisk.sources.source import TABLE
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.columns import read_mapped, read_predictor, read_risk, read_score
from icurisk.sources.table.dates import read_dates
from icurisk.sources.table.headers import meanings, recognise, standard_name
from icurisk.sources.table.loading import read_sheet
from icurisk.sources.table.numbers import read_numbers
from icurisk.sources.table.outcomes import read_outcome, read_sex
from icurisk.sources.table.sheet import Sheet, named, numbered_rows
from icurisk.spec import Spec

_SEX_HEADERS = ("sex", "gender")
_FOOT_ROWS = 5
_TOTAL = r"(?i)^\s*(?:(?:grand |sub)?totals?|sum|summe|gesamt|totale|mean|average|median)[\s:]*$"


def read_table(source: Any, spec: Spec) -> Cohort:
    """Read the columns that the spec names, and those whose headers the scores know.

    A fault in a column that may turn out not to be needed (the outcome, when predicting; a score's
    item, when not scoring) goes into `Cohort.faults`, for whoever needs the column to raise.
    """
    is_text = named(
        *(spec.outcome, spec.id, spec.patient, spec.admission, spec.site, spec.date),
        *(*spec.categorical, *_SEX_HEADERS),
        *(name for name, meaning in spec.variables.items() if meaning.codes),
    )
    is_named = named(
        *(spec.risk, spec.score, spec.incumbent, *spec.predictors, *spec.subgroups, *spec.variables)
    )
    sheet = read_sheet(
        source,
        spec,
        wanted=lambda name: is_text(name) or is_named(name) or recognise(name) is not None,
        numeric=lambda name: not is_text(name),
    )
    if sheet.height == 0:
        raise InputError(f"{sheet.name}: has no rows under its header.")
    _refuse_totals(sheet)
    columns = _named_columns(sheet, spec)
    stays = _identities(sheet, spec)

    faults = {}
    spelt = {sheet.find(name): name for name in columns}
    for name, meaning in meanings((spelt.get(own, own) for own in sheet.header), spec).items():
        try:
            if name not in columns:
                columns[name] = read_mapped(sheet.column(name), meaning)
            elif name not in spec.variables:
                # A predictor keeps its own reading, but any fault in it as an item has a row now.
                read_mapped(Cells(sheet.name, name, columns[name], sheet.rows), meaning)
        except InputError as error:
            faults[name] = str(error)
    if spec.outcome is not None:
        try:
            stays["died"] = read_outcome(sheet.column(spec.outcome, "--outcome"), spec.died)
        except InputError as error:
            faults["outcome"] = str(error)

    return Cohort(
        name=sheet.name,
        source=TABLE,
        stays=make_stays(pl.DataFrame(stays | _age_and_sex(sheet, columns, spec))),
        columns=pl.DataFrame(columns),
        files=(Path(source),) if isinstance(source, str | os.PathLike) else (),
        faults=faults,
    )


def _refuse_totals(sheet: Sheet) -> None:
    """A spreadsheet's closing row of sums or means would pass for one more stay."""
    labels = sheet.loaded[0].tail(_FOOT_ROWS)
    if labels.dtype == pl.String:
        foot = Cells(sheet.name, sheet.header[0], labels, sheet.rows.tail(_FOOT_ROWS))
        foot.fault(
            labels.str.contains(_TOTAL), "starts a row of totals, not a stay. Remove the row."
        )


def _named_columns(sheet: Sheet, spec: Spec) -> dict[str, pl.Series]:
    categorical = named(*spec.categorical)
    listed = named(*spec.predictors, *spec.subgroups)
    for name in spec.categorical:
        if not listed(name):
            raise UsageError(
                f"'{name}' is in --categorical, but not in --predictors. Add it there."
            )
    columns = {}
    for name, meaning in spec.variables.items():
        columns[name] = read_mapped(sheet.column(name, "named under [variables]"), meaning)
    for role, names in (("--predictors", spec.predictors), ("--subgroups", spec.subgroups)):
        for name in names:
            if name in spec.variables and categorical(name):
                columns[name] = Cells(sheet.name, name, columns[name], sheet.rows).labels()
            elif name in columns or (role == "--subgroups" and _is_only_a_field(sheet, name)):
                continue
            else:
                columns[name] = read_predictor(sheet.column(name, role), categorical(name))
    if spec.incumbent not in (None, "saps2"):
        columns[spec.incumbent] = read_numbers(sheet.column(spec.incumbent, "--incumbent"))
    if spec.score is not None:
        columns[spec.score] = read_score(sheet.column(spec.score, "--score"))
    if spec.risk is not None:
        columns[spec.risk] = read_risk(sheet.column(spec.risk, "--risk"))
    return columns


def _is_only_a_field(sheet: Sheet, name: str) -> bool:
    """Such as `site`, which a cohort has under that name whatever its column is called."""
    return name in ("site", "age", "sex") and sheet.find(name) is None


def _identities(sheet: Sheet, spec: Spec) -> dict[str, pl.Series]:
    if spec.id is None:
        stay_ids = numbered_rows(1, sheet.height).cast(pl.String)
    else:
        stay_ids = _stay_ids(sheet.column(spec.id, "--id"))
    stays = {"stay_id": stay_ids}
    for role, name in (("patient", spec.patient), ("admission", spec.admission)):
        if name is not None:
            # Unidentified stays stand alone, under a name that is no other patient's number.
            labels = sheet.column(name, f"--{role}").labels()
            stays[f"{role}_id"] = labels.fill_null("stay " + stay_ids)
    if spec.site is not None:
        stays["site"] = sheet.column(spec.site, "--site").labels()
    if spec.date is not None:
        stays["admitted_at"] = read_dates(sheet.column(spec.date, "--date"))
    return stays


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


def _age_and_sex(sheet: Sheet, columns: dict[str, pl.Series], spec: Spec) -> dict[str, pl.Series]:
    """For subgroups, where a column plainly holds them."""
    found = {}
    for name, meaning in meanings(columns, spec).items():
        if _is_age(meaning) and columns[name].dtype == pl.Float64:
            plausible = columns[name].is_between(*variables()["Age"].plausible)
            # A standardised age is not one in years.
            if (columns[name] > 1).any() and plausible.sum() >= 0.9 * plausible.count():
                found["age"] = columns[name].set(~plausible, None)
    sexes = [name for name in sheet.header if name.casefold() in _SEX_HEADERS]
    if len(sexes) == 1:
        found["sex"] = read_sex(sheet.column(sexes[0]))
    return found


def _is_age(meaning: VariableMapping) -> bool:
    in_years = variables()["Age"].find_conversion(meaning.unit or "years") == Conversion()
    return standard_name(meaning.variable) == "Age" and in_years and not meaning.points
