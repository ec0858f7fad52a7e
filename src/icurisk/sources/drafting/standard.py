"""The draft of a standard's mapping. Every line is a comment, since none is needed to begin."""

from contextlib import closing

import polars as pl

from icurisk.clinical.dictionary import arterial_variable, dictionary
from icurisk.sources.drafting.draft import ZONE_HINT, Draft, quoted, similar_variable, value_summary
from icurisk.sources.engine.meanings import measured_name
from icurisk.sources.standards import Standard
from icurisk.sources.warehouse import Tables
from icurisk.spec import ReadingOptions

_HEADING = """\
# This data is in the format of {}, which is read without a mapping.
# To add or change something, remove the # that starts its line. Review those marked CHECK.
# The counts come from the first rows of each table.
"""
_MOST_UNUSED = 200


def standard_draft(standard: Standard, tables: Tables, options: ReadingOptions) -> Draft:
    draft = Draft([_HEADING.format(standard.name)])
    if standard.name != "eICU":
        draft.add(*ZONE_HINT)
    for setting, note in standard.hints(tables, options):
        draft.add(setting, note)
    draft.add("\n[variables]")
    for each in standard.readings(tables, options):
        if each.feed.wide:  # Only the columns that the standard maps are read.
            draft.mapped += len(each.feed.wide.keys() & each.table.columns.keys())
            continue
        with closing(each.batches()) as batches:
            sample = next(batches).drop_nulls("name")
        draft.add(f"\n# {each.feed.table}")
        groups = sample.partition_by("name")
        unused = 0
        for rows in sorted(groups, key=lambda rows: (-rows.height, rows["name"][0])):
            if items := each.items_of(rows["name"][0]):
                draft.mapped += 1
                _add_read(draft, rows, measured_name(items[0].variable) or items[0].variable)
            else:
                draft.others += 1
                unused += 1
                if unused <= _MOST_UNUSED or arterial_variable(rows["name"][0]):
                    _add_unused(draft, rows)
    return draft


def _seen(rows: pl.DataFrame) -> str:
    numbers = rows.select(pl.coalesce("number", pl.col("text").cast(float, strict=False)))
    return value_summary(numbers.to_series().drop_nulls(), rows["unit"])


def _add_read(draft: Draft, rows: pl.DataFrame, name: str) -> None:
    variable = dictionary().get(name)
    strange = [
        unit
        for unit in rows["unit"].drop_nulls().unique().sort()
        if variable and variable.units and "/kg" not in variable.unit
        if variable.find_conversion(unit) is None
    ]
    codes = f', codes = {{ {quoted(strange[0])} = "" }}' if strange else ""
    setting = f"# {quoted(rows['name'][0])} = {{ variable = {quoted(name)}{codes} }}"
    note = f"which unit is {strange[0]}?" if strange else "read already."
    draft.add(setting, f"{note} {_seen(rows)}", check=bool(strange))


def _add_unused(draft: Draft, rows: pl.DataFrame) -> None:
    own = rows["name"][0]
    likely = arterial_variable(own) or similar_variable(own)
    note = f"is it {likely}?" if likely else "not read."
    if arterial_variable(own):
        note = "are all these samples arterial?"
    setting = f"# {quoted(own)} = {{ variable = {quoted(likely or own)} }}"
    draft.add(setting, f"{note} {_seen(rows)}", check=bool(arterial_variable(own)))
