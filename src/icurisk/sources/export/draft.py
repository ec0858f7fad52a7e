"""The first draft of an export's mapping: certain matches, guesses, and what is still unknown."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import polars as pl

from icurisk.clinical.dictionary import MEASURED_AT_ADMISSION, dictionary, name_key, variables
from icurisk.clinical.headers import recognise
from icurisk.errors import InputError
from icurisk.mapping import EventTable, StaysMapping
from icurisk.sources.engine.kinds import MAX_VARIABLES
from icurisk.sources.engine.meanings import measured_name, units_meant
from icurisk.sources.export.categories import CATEGORIES, unknown_labels
from icurisk.sources.export.flowsheets import charted
from icurisk.sources.export.layout import Columns, Export, Part, TableName, with_elapsed_time
from icurisk.sources.names import folded, named
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.numbers import try_numbers
from icurisk.sources.table.outcomes import read_sex
from icurisk.sources.table.sheet import Sheet
from icurisk.sources.usual_headers import roles
from icurisk.spec import ReadingOptions

_HEADING = """\
# How this export's columns, names and units map to icurisk's dictionary.
# Review each line that is marked CHECK. A line that starts with # has no effect.
"""
_FILE_OPTIONS = ("sheet", "decimal", "date_order", "encoding")
_SAMPLE_ROWS = 1000
_MAX_CODES = 12
_LONG_ROLES = ("variable", "value", "unit", "abnormal")
_A_TIME = r"\d[-/.]\w+[-/.]\d+.\d+:\d\d"
# Two columns of times are the admission and the discharge, which tables give in that order.
_ROLES_BY_CONTENT = {
    "stays": {"time": ["date", "discharged"], "sex": ["sex"]},
    "events": {"time": ["time"], "unit": ["unit"], "word": ["variable"], "number": ["value"]},
}


@dataclass
class Draft:
    lines: list[str] = field(default_factory=list)
    checks: int = 0
    mapped: int = 0
    """How many of the export's variables the dictionary has."""
    others: int = 0

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def add(self, setting: str, note: str = "", check: bool = False) -> None:
        self.checks += check
        # Users' text must not end a comment, or put a control character into it.
        printable = "".join(c if c.isprintable() else " " for c in note)
        self.lines.append(setting + (f"  # {'CHECK: ' * check}{printable}" if note else ""))


@dataclass(frozen=True)
class _Sample:
    part: Part
    columns: Columns
    guessed: set[str]
    wide: bool
    partial: bool

    @classmethod
    def of(cls, part: Part, stays: Sheet, stay_headers: dict[str, str]) -> "_Sample":
        table = part.open(numeric=named(*roles()["events"]["value"].usual))
        rows = table.sample()
        headers, guessed = _find_roles("events", rows, _shared_id(stays, rows, stay_headers))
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
    stays = export.read_stays(options)
    stay_headers, guessed = _find_roles("stays", stays, {})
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


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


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
        note = "if each row sums up the hour that follows its time, it counts when that has passed"
        draft.add("# row_hours = 1", note, check=True)


def _shared_id(stays: Sheet, events: Sheet, headers: dict[str, str]) -> dict[str, str]:
    """A column that both tables have, and that tells the stays apart."""
    for header in [headers["id"]] if "id" in headers else filter(None, stays.header):
        if (own := events.find(header)) and stays.column(header).values.is_unique().all():
            return {"stay": own}
    return {}


def _find_roles(
    table: TableName, sheet: Sheet, found: dict[str, str]
) -> tuple[dict[str, str], set[str]]:
    """Each role's header, and the roles that are only a guess."""
    guessed = set()
    for certainty in ("usual", "possible"):
        for role, meaning in roles()[table].items():
            for name in getattr(meaning, certainty):
                header = sheet.find(name)
                if header and role not in found and header not in found.values():
                    found[role] = header
                    guessed |= {role} if certainty == "possible" else set()
    for role, header in _by_content(table, sheet, set(found.values())).items():
        if role not in found:
            found[role] = header
            guessed.add(role)
    return found, guessed


def _by_content(table: TableName, sheet: Sheet, taken: set[str]) -> dict[str, str]:
    """Guesses for headers in any language, from what their columns hold."""
    step = max(1, sheet.height // _SAMPLE_ROWS)
    sample = sheet.where(pl.int_range(sheet.height, eager=True) % step == 0)
    kinds: dict[str, list[str]] = {}
    for header in dict.fromkeys(sheet.header):
        if header and header not in taken and sheet.header.count(header) == 1:
            kinds.setdefault(_content_type(sample.column(header)), []).append(header)
    return {
        role: header
        for kind, kind_roles in _ROLES_BY_CONTENT[table].items()
        if len(kinds.get(kind, [])) == len(kind_roles)
        for role, header in zip(kind_roles, kinds[kind], strict=True)
    }


def _content_type(cells: Cells) -> str:
    text = cells.text().drop_nulls()
    units = [unit.lower() for variable in variables().values() for unit in variable.conversions]
    marks = {
        "time": text.str.contains(_A_TIME),
        "sex": read_sex(replace(cells, values=text)).is_not_null(),
        "unit": text.str.to_lowercase().is_in(units),
        "number": text.str.contains(r"^[-+<>]?\s?[\d.,]+$"),
    }
    fitting = (kind for kind, marked in marks.items() if marked.sum() > len(text) / 2)
    return next(fitting, "word" if len(text) else "empty")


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
    matters = role in (
        *alternatives,
        "id",
        "patient",
        "outcome",
        "sex",
        "stay",
        "variable",
        "value",
    )
    draft.add(
        f'# {role} = ""', holds, matters and set(headers).isdisjoint(alternatives.get(role, ()))
    )


def _add_codes(draft: Draft, stays: Columns) -> None:
    for role, choices in CATEGORIES.items():
        if role in stays and (unknown := unknown_labels(role, stays[role])):
            codes = ", ".join(f'{quoted(label)} = ""' for label in unknown[:_MAX_CODES])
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


def similar_variable(own: str) -> str | None:
    names = {
        name_key(spelling): name
        for name, variable in variables().items()
        for spelling in (name, variable.label, *variable.aliases)
        if len(spelling) > 4
    }
    close = get_close_matches(name_key(own), names, n=1, cutoff=0.75)
    return names[close[0]] if close else None


def _add_measured(
    draft: Draft, own: str, name: str, numbers: pl.Series, units: pl.Series, unit: str | None
) -> None:
    stated = f", unit = {quoted(unit)}" if unit else ""
    setting = f"{quoted(own)} = {{ variable = {quoted(name)}{stated} }}"
    try:
        units_meant(
            name, {u: numbers.filter(units.eq_missing(u)) for u in units.unique()}, unit, own
        )
    except InputError:
        fitting = " or ".join(dictionary()[name].fitting_units(numbers))
        advice = f'add unit = "...": the values fit {fitting or "no known unit"}'
        draft.add(setting, f"{advice}. {value_summary(numbers, units)}", check=True)
    else:
        draft.add(setting, value_summary(numbers, units))


def value_summary(numbers: pl.Series, units: pl.Series) -> str:
    if numbers.is_empty():
        return "no numbers"
    median = numbers.quantile(0.5)
    written = ", ".join(sorted(units.drop_nulls().unique())[:_MAX_CODES])
    return f"{len(numbers):,} values, median {median:g} {written}".rstrip()
