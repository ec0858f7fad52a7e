"""Which column of an export plays each role, by its header or else by what it holds."""

from dataclasses import replace

import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.sources.export.layout import TableName
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.outcomes import read_sex
from icurisk.sources.table.sheet import Sheet
from icurisk.sources.usual_headers import roles

_SAMPLE_ROWS = 1000
_A_TIME = r"\d[-/.]\w+[-/.]\d+.\d+:\d\d"
# Two columns of times are the admission and the discharge, which tables give in that order.
_ROLES_BY_CONTENT = {
    "stays": {"time": ["date", "discharged"], "sex": ["sex"]},
    "events": {"time": ["time"], "unit": ["unit"], "word": ["variable"], "number": ["value"]},
}


def shared_id(stays: Sheet, events: Sheet, headers: dict[str, str]) -> dict[str, str]:
    """A column that both tables have, and that tells the stays apart."""
    for header in [headers["id"]] if "id" in headers else filter(None, stays.header):
        if (own := events.find(header)) and stays.column(header).values.is_unique().all():
            return {"stay": own}
    return {}


def find_roles(
    table: TableName, sheet: Sheet, found: dict[str, str]
) -> tuple[dict[str, str], set[str]]:
    """Each role's header, and the roles that are only a guess."""
    guessed = set()
    for is_guess in (False, True):
        for role, meaning in roles()[table].items():
            for name in meaning.possible if is_guess else meaning.usual:
                header = sheet.find(name)
                if header and role not in found and header not in found.values():
                    found[role] = header
                    guessed |= {role} if is_guess else set()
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
