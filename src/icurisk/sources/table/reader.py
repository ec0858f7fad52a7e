"""A table with one row a stay, as a `Cohort`."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from icurisk.clinical.dictionary import dictionary
from icurisk.clinical.headers import column_variable, recognise
from icurisk.clinical.other_units import converted, header_in_other_unit
from icurisk.errors import Faults, InputError, NoStaysError, UsageError
from icurisk.mapping import VariableMapping
from icurisk.sources.cohort import Cohort, ColumnFault, Meaning, make_stays
from icurisk.sources.names import named
from icurisk.sources.source import TABLE
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.columns import (
    read_clinical,
    read_mapped,
    read_predictor,
    read_risk,
    read_score,
)
from icurisk.sources.table.dates import read_dates
from icurisk.sources.table.identity import is_usual_identifier, read_identity
from icurisk.sources.table.loading import read_sheet
from icurisk.sources.table.missing_codes import without_codes
from icurisk.sources.table.numbers import read_numbers
from icurisk.sources.table.outcomes import read_outcome, read_sex
from icurisk.sources.table.sheet import Sheet
from icurisk.sources.table.stay_columns import (
    is_about_the_icu,
    read_days,
    read_icu_deaths,
    read_icu_type,
    read_order,
)
from icurisk.spec import ReadingOptions

_SEX_HEADERS = ("sex", "gender")
_RECOGNISED = (
    "The column was recognised by its header. If it holds something else, rename it, or map the "
    "right column under [variables] in --spec."
)
_FOOT_ROWS = 5
_TOTAL = r"(?i)^\s*(?:(?:grand |sub)?totals?|sum|summe|gesamt|totale|mean|average|median)[\s:]*$"


def read_table(source: Any, options: ReadingOptions) -> Cohort:
    """Read the columns that the options name, and those whose headers the dictionary knows.

    A fault in a column that may turn out not to be needed (the outcome, when predicting; a score's
    item, when not scoring) is kept in the cohort, and raised by the step that needs the column.
    """
    is_text = named(
        *(*options.identifiers.values(), options.outcome, options.date, options.order),
        options.fold_column,
        *(*options.categorical, *_SEX_HEADERS),
        *(name for name, meaning in options.variables.items() if meaning.codes),
    )
    is_named = named(
        *(options.risk, options.los, options.score, options.incumbent),
        *(*options.predictors, *options.subgroups, *options.variables),
    )
    sheet = read_sheet(
        source,
        options,
        wanted=lambda name: bool(
            is_text(name)
            or is_named(name)
            or is_usual_identifier(name)
            or is_about_the_icu(name)
            or recognise(name)
        ),
        numeric=lambda name: not (is_text(name) or is_usual_identifier(name)),
    )
    if sheet.height == 0:
        raise NoStaysError(f"{sheet.name}: has no rows under its header.")
    refuse_totals(sheet)
    sheet, unread = sheet_without_codes(sheet, options)
    with Faults() as found:
        columns = _named_columns(sheet, options, found)
        with found.caught():
            identity = read_identity(sheet, options)
        with found.caught():
            dates = options.date and {
                "admitted_at": read_dates(sheet.column(options.date, "--date"))
            }
    stays = identity.stays | (dates or {})

    clinical, meanings, faults = {}, {}, {}
    for header, mapping in _mappings(sheet, options).items():
        mapped = header in options.variables
        name = mapping.variable if mapping.points else column_variable(mapping.variable)
        meanings[header] = Meaning(name or "", mapping.unit, mapping.points, mapped)
        try:
            clinical[header] = read_clinical(sheet.column(header), mapping)
        except InputError as error:
            faults[header] = ColumnFault(str(error), "" if mapped else _RECOGNISED)
    if options.incumbent is not None and options.incumbent not in columns:
        # No fault yet, since it may be the name of a score.
        faults[options.incumbent] = ColumnFault(sheet.lacks(options.incumbent, "--incumbent"))
    outcome_fault = identity.fault
    if options.outcome is not None:
        try:
            outcomes = sheet.column(options.outcome, "--outcome")
            stays["died"] = read_outcome(outcomes, options.died, options.survived)
        except InputError as error:
            outcome_fault = str(error)

    stays |= read_icu_type(sheet)
    if options.los is not None and "died" in stays:
        stays |= read_icu_deaths(sheet, stays["died"])

    return Cohort(
        name=sheet.name,
        source=TABLE,
        stays=make_stays(pl.DataFrame(stays | _age_and_sex(sheet, clinical, meanings))),
        columns=pl.DataFrame(columns),
        clinical=pl.DataFrame(clinical),
        meanings=meanings,
        files=(Path(source),) if isinstance(source, str | os.PathLike) else (),
        faults=faults,
        outcome_fault=outcome_fault,
        unread=unread,
        numbered=identity.numbered,
    )


def _mappings(sheet: Sheet, options: ReadingOptions) -> dict[str, VariableMapping]:
    """The user's mapping, and what the headers of the other columns say."""
    taken = named(
        *options.variables,
        options.outcome,
        options.id,
        options.patient,
        options.admission,
        options.score,
    )
    found = {name: recognise(name) for name in sheet.header if not taken(name)}
    every = {name: meaning for name, meaning in found.items() if meaning} | options.variables
    return {name: meaning for name, meaning in every.items() if meaning.variable}


def refuse_totals(sheet: Sheet) -> None:
    """A spreadsheet's closing row of sums or means would pass for one more stay."""
    labels = Cells(sheet.name, sheet.header[0], sheet.loaded[0], sheet.rows)
    labels.fault(totals(sheet), "starts a row of totals, not a stay. Remove the row.")


def totals(sheet: Sheet) -> pl.Series:
    """Marks the closing rows of sums or means."""
    foot = sheet.loaded[0].tail(_FOOT_ROWS)
    if foot.dtype != pl.String:
        return pl.repeat(False, sheet.height, eager=True)
    above = pl.repeat(False, sheet.height - len(foot), eager=True)
    return above.append(foot.str.contains(_TOTAL).fill_null(False))


def _named_columns(sheet: Sheet, options: ReadingOptions, found: Faults) -> dict[str, pl.Series]:
    categorical = named(*options.categorical)
    listed = named(*options.predictors, *options.subgroups)
    for name in options.categorical:
        if not listed(name):
            raise UsageError(
                f"'{name}' is in --categorical, but not in --predictors. Add it there."
            )
    columns: dict[str, pl.Series] = {}

    def read(name: str | None, role: str, reader: Callable[[Cells], pl.Series]) -> None:
        if name is not None:
            with found.caught():
                columns[name] = reader(sheet.column(name, role))

    for name, meaning in options.variables.items():
        if meaning.variable:
            read(name, "named under [variables]", partial(read_mapped, meaning=meaning))
    for role, names in (("a predictor", options.predictors), ("--subgroups", options.subgroups)):
        for name in names:
            if name in columns and categorical(name):
                columns[name] = Cells(sheet.name, name, columns[name], sheet.rows).labels()
            elif name in columns or (role == "--subgroups" and _is_only_a_field(sheet, name)):
                continue
            elif not sheet.find(name) and (other := header_in_other_unit(name, sheet.header)):
                given, wanted = recognise(other), recognise(name)
                assert given is not None
                assert wanted is not None
                columns[name] = converted(read_mapped(sheet.column(other), given), given, wanted)
            else:
                read(name, role, partial(read_predictor, categorical=categorical(name)))
    if options.incumbent and sheet.find(options.incumbent):
        read(options.incumbent, "--incumbent", read_numbers)
    # Only validation needs the folds, so a spec file that names them still reads new stays.
    if (
        options.fold_column
        and options.fold_column not in columns
        and sheet.find(options.fold_column)
    ):
        read(options.fold_column, "--fold-column", Cells.labels)
    read(options.score, "--score", read_score)
    read(options.los, "--los", read_days)
    read(options.order, "--order", read_order)
    read(options.risk, "--risk", lambda cells: read_risk(cells, options.risk_unit))
    return columns


def _is_only_a_field(sheet: Sheet, name: str) -> bool:
    """Such as `site`, which a cohort has under that name whatever its column is called."""
    return name in ("site", "age", "sex") and sheet.find(name) is None


def sheet_without_codes(sheet: Sheet, options: ReadingOptions) -> tuple[Sheet, dict[str, int]]:
    """The sheet without the codes of `--missing`, and their count. Ids may be any number."""
    if options.missing is None:
        return sheet, {}
    is_id = named(options.id, options.patient, options.admission, options.site)
    loaded, counts = dict(sheet.loaded), {}
    for position, values in sheet.loaded.items():
        header = sheet.header[position]
        if not (is_id(header) or is_usual_identifier(header) or values.dtype.is_nested()):
            cells = Cells(sheet.name, header, values, sheet.rows, sheet.notation)
            loaded[position] = without_codes(cells, options).values
            if count := values.count() - loaded[position].count():
                counts[f"codes for unknown in '{header}'"] = count
    return replace(sheet, loaded=loaded), counts


def _age_and_sex(
    sheet: Sheet, clinical: dict[str, pl.Series], meanings: dict[str, Meaning]
) -> dict[str, pl.Series]:
    """For subgroups, where a column clearly holds them."""
    found = {}
    for header, ages in clinical.items():
        if meanings[header].variable == "Age" and not meanings[header].points:
            plausible = ages.is_between(*dictionary()["Age"].plausible)
            # A standardised age is not one in years.
            if (ages > 1).any() and plausible.sum() >= 0.9 * plausible.count():
                found["age"] = ages.set(~plausible, None)
    sexes = [name for name in sheet.header if name.casefold() in _SEX_HEADERS]
    if len(sexes) == 1:
        found["sex"] = read_sex(sheet.column(sexes[0]))
    return found
