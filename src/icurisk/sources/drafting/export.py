"""The draft of an export's mapping."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from icurisk.clinical.dictionary import MEASURED_AT_ADMISSION, dictionary
from icurisk.clinical.headers import recognise
from icurisk.errors import InputError
from icurisk.mapping import EventTable, StaysMapping
from icurisk.sources.drafting.draft import (
    MAX_CODES,
    ZONE_HINT,
    Draft,
    quoted,
    similar_variable,
    value_summary,
)
from icurisk.sources.drafting.roles import find_roles, shared_id
from icurisk.sources.engine.kinds import MAX_VARIABLES
from icurisk.sources.engine.meanings import measured_name, units_meant
from icurisk.sources.export.categories import CATEGORIES, unknown_labels
from icurisk.sources.export.flowsheets import charted
from icurisk.sources.export.layout import Columns, Export, Part, TableName, with_elapsed_time
from icurisk.sources.names import folded, named
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.numbers import try_numbers
from icurisk.sources.table.sheet import Sheet
from icurisk.sources.usual_headers import roles
from icurisk.spec import ReadingOptions

_HEADING = """\
# How this export's columns, names and units map to icurisk's dictionary.
# Review each line that is marked CHECK. A line that starts with # has no effect.
"""
_FILE_OPTIONS = ("sheet", "decimal", "date_order", "encoding")
_NEEDED_ROLES = ("id", "patient", "outcome", "sex", "stay", "variable", "value")
_LONG_ROLES = ("variable", "value", "unit", "abnormal")


@dataclass(frozen=True)
class _Sample:
    part: Part
    columns: Columns
    guessed: set[str]
    wide: bool
    partial: bool

    @classmethod
    def of(cls, part: Part, stays: Sheet, stay_headers: dict[str, str]) -> _Sample:
        table = part.open(numeric=named(*roles()["events"]["value"].usual))
        rows = table.sample()
        headers, guessed = find_roles("events", rows, shared_id(stays, rows, stay_headers))
        known = sum(charted(header, part.options) is not None for header in rows.header if header)
        long = {"variable", "value"}
        wide = not long & headers.keys() - guessed and (known > 1 or not long <= headers.keys())
        kept = {r: h for r, h in headers.items() if not (wide and r in _LONG_ROLES)}
        columns = Columns("events", rows, with_elapsed_time(rows, kept))
        return cls(part, columns, guessed, wide, rows.height > table.top.height)

    def readings(self) -> Iterator[tuple[str, pl.Series, pl.Series]]:
        sheet, headers = self.columns.sheet, self.columns.headers
        if {"variable", "value"} <= set(headers):
            yield from _readings(self.columns)
        for header in sheet.header if self.wide else ():
            if header and header not in headers.values():
                numbers = try_numbers(sheet.column(header))[0].drop_nulls()
                yield header, numbers, _no_units(len(numbers))


def draft_of(export: Export, options: ReadingOptions) -> Draft:
    draft = Draft([_HEADING])
    for option, value in options.given().items():
        if option in _FILE_OPTIONS:
            draft.add(f"{option} = {quoted(value)}")
    draft.add(*ZONE_HINT)
    stays = export.read_stays(options)
    stay_headers, guessed = find_roles("stays", stays, {})
    # The files of one subfolder share their columns.
    firsts = {part.name: part for part in reversed(export.parts(options))}
    samples = [_Sample.of(firsts[name], stays, stay_headers) for name in sorted(firsts)]
    if "id" not in stay_headers and (
        shared := stays.find(samples[0].columns.headers.get("stay", ""))
    ):
        stay_headers["id"] = shared
        guessed.add("id")
    for role in roles()["stays"]:
        if role == "admitted_clock":
            draft.add("\n[stays]")
            _add_relation(draft, options.stays)
        _add_role(draft, "stays", role, stay_headers, guessed)
    _add_codes(draft, Columns("stays", stays, stay_headers))
    draft.add('# exported_at = "2024-01-31 14:30"', "stays without a discharge last until then")
    for sample in samples:
        _add_event_columns(draft, sample, alone=list(firsts) == ["events"])
    draft.add("\n[variables]")
    listed = set[str]()
    for sample in samples:
        if sample.partial:
            height = sample.columns.sheet.height
            draft.add(f"# From a sample of {height:,} rows, which may lack the rarest variables.")
        for own, numbers, units in sample.readings():
            if folded(own) not in listed:
                (_add_column if sample.wide else _add_variable)(draft, own, numbers, units)
            listed.add(folded(own))
    for header in stays.header:
        if header and folded(header) not in listed:
            _add_body_size(draft, stays, header)
    return draft


def _add_relation(draft: Draft, mapping: StaysMapping | EventTable) -> None:
    for key, text in (("table", mapping.table), ("query", mapping.query)):
        if text:
            draft.add(f"{key} = {quoted(text)}")


def _add_event_columns(draft: Draft, sample: _Sample, alone: bool) -> None:
    draft.add("\n[events]" if alone else f"\n[events.tables.{quoted(sample.part.name)}]")
    mapping = sample.part.options.events
    _add_relation(draft, mapping.tables.get(sample.part.name, mapping))
    for role in roles()["events"]:
        if not (sample.wide and role in _LONG_ROLES):
            _add_role(draft, "events", role, sample.columns.headers, sample.guessed)
    if sample.wide:
        note = "how many hours a row sums up from its time; 0 if its values were known at that time"
        draft.add("# row_hours = 1", note, check=True)


def _add_role(
    draft: Draft, table: TableName, role: str, headers: dict[str, str], guessed: set[str]
) -> None:
    holds = roles()[table][role].holds
    if role in headers:
        is_guess = role in guessed
        note = f"is this {holds}?" if is_guess else holds
        draft.add(f"{role} = {quoted(headers[role])}", note, is_guess)
        return
    alternatives = {
        "date": ("hours_observed", "days_observed"),
        "discharged": ("hours_observed", "days_observed"),
        "age": ("born",),
        "time": ("hours", "minutes"),
    }
    matters = role in (*alternatives, *_NEEDED_ROLES)
    draft.add(
        f'# {role} = ""', holds, matters and set(headers).isdisjoint(alternatives.get(role, ()))
    )


def _add_codes(draft: Draft, stays: Columns) -> None:
    for role, choices in CATEGORIES.items():
        if role in stays and (unknown := unknown_labels(role, stays[role])):
            codes = ", ".join(f'{quoted(label)} = ""' for label in unknown[:MAX_CODES])
            draft.add(
                f"# codes.{role} = {{ {codes} }}",
                f"each is one of: {', '.join(choices)}",
                check=True,
            )


def _add_body_size(draft: Draft, stays: Sheet, header: str) -> None:
    meaning = recognise(header)
    if meaning and meaning.variable in MEASURED_AT_ADMISSION:
        numbers = try_numbers(stays.column(header))[0].drop_nulls()
        _add_measured(
            draft, header, meaning.variable, numbers, _no_units(len(numbers)), meaning.unit
        )


def _readings(events: Columns) -> Iterator[tuple[str, pl.Series, pl.Series]]:
    """Each variable's name, its numbers and their units."""

    def unified(distinct: Cells) -> pl.Series:
        name = pl.col("name").str.normalize("NFC").str.replace_all(r"\s+", " ")
        spellings = distinct.text().to_frame("name").select(name)
        return spellings.select(name.min().over(name.str.to_lowercase())).to_series()

    names, units = events["variable"], events.get("unit")
    rows = pl.DataFrame(
        {
            "name": names.by_distinct(unified),
            "number": try_numbers(events["value"])[0],
            "unit": units.by_distinct(Cells.identifiers) if units else _no_units(len(names.values)),
        }
    )
    if (count := rows["name"].n_unique()) > MAX_VARIABLES:
        raise InputError(
            f"{names.place}: holds {count:,} different names, and the limit is "
            f"{MAX_VARIABLES:,}. Check that it is the variable's column, or export fewer."
        )
    for own in sorted(rows.drop_nulls("name").partition_by("name"), key=lambda own: own["name"][0]):
        measured = own.drop_nulls("number")
        yield own["name"][0], measured["number"], measured["unit"]


def _no_units(count: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(count)


def _add_variable(draft: Draft, own: str, numbers: pl.Series, units: pl.Series) -> None:
    name, hint = measured_name(own), recognise(own)
    if name is not None:
        draft.mapped += 1
        _add_measured(draft, own, name, numbers, units, None)
        return
    draft.others += 1
    seen = value_summary(numbers, units)
    likely = hint and measured_name(hint.variable)
    if likely := likely or similar_variable(own):
        unit = f", unit = {quoted(hint.unit)}" if hint and hint.unit else ""
        setting = f"# {quoted(own)} = {{ variable = {quoted(likely)}{unit} }}"
        draft.add(setting, f"is it {likely}? {seen}", check=True)
    elif units.drop_nulls().str.to_lowercase().n_unique() > 1 or numbers.is_empty():
        draft.add(f'{quoted(own)} = {{ variable = "" }}', f"left out: {seen}")
    else:
        draft.add(f'# {quoted(own)} = {{ variable = "" }}', f"used as it is: {seen}")


def _add_column(draft: Draft, header: str, numbers: pl.Series, units: pl.Series) -> None:
    """Of a flowsheet, where only the columns that the dictionary or the mapping knows are read."""
    found = charted(header, ReadingOptions())
    if found and (name := measured_name(found.name)):
        draft.mapped += 1
        _add_measured(draft, header, name, numbers, units, found.unit)
        return
    draft.others += 1
    likely = similar_variable(header)
    note = f"is it {likely}?" if likely else "not read:"
    setting = f"# {quoted(header)} = {{ variable = {quoted(likely or header)} }}"
    draft.add(setting, f"{note} {value_summary(numbers, units)}", check=bool(likely))


def _add_measured(
    draft: Draft, own: str, name: str, numbers: pl.Series, units: pl.Series, unit: str | None
) -> None:
    def setting(unit: str | None) -> str:
        stated = f", unit = {quoted(unit)}" if unit else ""
        return f"{quoted(own)} = {{ variable = {quoted(name)}{stated} }}"

    variable = dictionary()[name]
    try:
        units_meant(
            name, {u: numbers.filter(units.eq_missing(u)) for u in units.unique()}, unit, own
        )
    except InputError:
        fitting = " or ".join(variable.fitting_units(numbers))
        advice = f'add unit = "...": the values fit {fitting or "no known unit"}'
        draft.add(setting(unit), f"{advice}. {value_summary(numbers, units)}", check=True)
    else:
        # These values fit one unit alone, but the few of a ward may later fit two.
        if len(set(variable.conversions.values())) > 1 and units.null_count() == len(units) > 0:
            unit = unit or variable.unit
        draft.add(setting(unit), value_summary(numbers, units))
