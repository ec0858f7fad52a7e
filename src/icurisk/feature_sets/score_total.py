"""A severity score as the one feature, with the points of its items beside it as helpers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icurisk.errors import InputError, UsageError, listing
from icurisk.feature_sets.columns import Column, Features, Request, stack
from icurisk.feature_sets.scoring import (
    NO_SCORE,
    excluded_groups,
    given_score,
    measure_and_award,
    score_column,
    source_remarks,
    unsuited,
)
from icurisk.feature_sets.worst_values import charted_variables
from icurisk.findings import Finding
from icurisk.scores.from_columns import reads_events
from icurisk.scores.points_table import PointsTable, points_table
from icurisk.sources.cohort import Cohort

TERMS = Column("Other terms", "Other terms")
"""The last column, where a published equation adds more to the score: those log odds."""


def items_left_out(table: PointsTable, columns: Sequence[Column]) -> list[str]:
    """The items that a score with these columns lacks. A user's own score is taken to be whole."""
    counted = {column.variable for column in columns if column.helper}
    return [item for item in table.items if counted and item not in counted]


def build(name: str, cohort: Cohort, request: Request) -> Features:
    if (column := score_column(name, request.spec)) is not None:
        return _from_totals(points_table(name), column, cohort, request)
    return _from_items(points_table(name), cohort, request)


def build_as_charted(cohort: Cohort, request: Request) -> Features:
    """SAPS II as the models of file format 1 were fitted to it: every event as it stands."""
    table = points_table("saps2")
    if request.spec.score is not None or not cohort.source.time_series:
        return build("saps2", cohort, request)
    items = {
        item: tuple(replace(rule, printed={}) for rule in rules)
        for item, rules in table.items.items()
    }
    return _from_items(replace(table, items=items, gcs_as_charted=True), cohort, request)


def _from_totals(table: PointsTable, column: str, cohort: Cohort, request: Request) -> Features:
    trained = request.columns or ()
    if left_out := items_left_out(table, trained):
        raise UsageError(
            f"This model was fitted to a partial score, without {listing(left_out)}, so it "
            "cannot take a whole one. Give the items in place of --score."
        )
    if TERMS in trained:
        raise UsageError(
            f"This model needs more than the total of {table.title}. Give the items in place of "
            "--score."
        )
    score = given_score(cohort, column, table)
    return Features(
        *stack([(Column(table.title, table.title), score)]),
        unrecorded=frozenset(f"{item}_points" for item in table.items),
        unusable={NO_SCORE: np.isnan(score)} | excluded_groups(cohort, table),
    )


def _from_items(table: PointsTable, cohort: Cohort, request: Request) -> Features:
    title, end, trained = table.title, table.window[1], request.columns
    if cohort.source.time_series and request.hours < end:
        raise UsageError(
            f"{title} needs the first {end:g} hours, not {request.hours:g}. Omit --hours."
        )
    found, points = measure_and_award(cohort, table, end, trained is not None)
    left_out = list(points.lacking) if trained is None else items_left_out(table, trained)
    items = [item for item in table.items if item not in left_out]
    equation, totals = table.equation, points.totals()
    absent = equation.absent_terms(totals, found) if equation else []
    with_terms = not (left_out or absent) if trained is None else TERMS in trained
    if needed := [item for item in points.lacking if item in items] + absent * with_terms:
        raise InputError(
            f"{cohort.name} lacks {listing(needed, most=15)}, which this model counts in {title}, "
            "so its risks would be too low. Add them, or train the score's -custom model on data "
            "like this."
        )

    columns = [(Column(title, title), points.total(items))]
    columns += [(Column(f"{i}_points", i, helper=True), points.by_item[i]) for i in items]
    unusable = unsuited(cohort, table, found) | points.too_incomplete(items)
    if equation and equation.terms and with_terms:
        terms, unknown = equation.sum_of_terms(totals, found)
        columns.append((TERMS, terms))
        unusable |= unknown
    remarks = [Finding("score_inputs", text) for text in source_remarks(cohort, table, found)]
    if left_out:
        text = f"The {title} score is partial: it lacks {listing(left_out, most=15)}."
        remarks.insert(0, Finding("partial_score", text))
    return Features(
        *stack(columns),
        inputs=charted_variables(table) if reads_events(cohort, table) else (),
        dropped=found.dropped,
        remarks=tuple(remarks),
        unusable=unusable,
    )
