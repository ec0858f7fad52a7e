"""Several tables as one, such as a file a year or a file a site."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from icurisk.errors import InputError, UsageError
from icurisk.sources.cohort import Cohort, ColumnFault, join_cohorts
from icurisk.sources.names import named
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.sheet import numbered_rows
from icurisk.spec import ReadingOptions


def join_tables(tables: Sequence[Cohort], options: ReadingOptions) -> Cohort:
    if any(table.numbered for table in tables):
        raise UsageError(
            f"{' + '.join(table.name for table in tables)}: row numbers cannot tell the stays of "
            "several tables apart. Name the column that does with --id."
        )
    for name in options.predictors:
        _refuse_mixed_kinds(tables, name)
    joined = join_cohorts(tables)

    def one_spelling(labels: pl.Series) -> pl.Series:
        cells = Cells(joined.name, labels.name, labels, numbered_rows(1, len(labels)))
        return cells.labels().alias(labels.name)

    categories = [values for values in joined.columns if values.dtype == pl.String]
    return replace(
        joined,
        stays=joined.stays.with_columns(one_spelling(joined.stays["site"])),
        columns=joined.columns.with_columns(map(one_spelling, categories)),
        faults=_items_not_in_all(tables) | joined.faults,
    )


def _refuse_mixed_kinds(tables: Sequence[Cohort], name: str) -> None:
    by_kind = {
        table.columns[name].dtype == pl.String: table.name
        for table in tables
        if name in table.columns and table.columns[name].count()
    }
    if len(by_kind) > 1:
        raise InputError(
            f"The column '{name}' holds numbers in {by_kind[False]}, but words in {by_kind[True]}. "
            "Write it one way; if it holds categories, name it in --categorical."
        )


def _items_not_in_all(tables: Sequence[Cohort]) -> dict[str, ColumnFault]:
    """Alone, a table without an item gives a partial score. Joined, the item would seem normal."""
    return {
        header: ColumnFault(
            f"{other.name}: has no column like '{header}' of {table.name}. Add it, or give "
            "the tables one at a time."
        )
        for table in tables
        for other in tables
        for header, meaning in table.meanings.items()
        if not named(*(theirs.variable for theirs in other.meanings.values()))(meaning.variable)
    }
