"""The SAPS II score as the one feature, with the points of its items beside it as helpers."""

from collections.abc import Sequence

import numpy as np

from icurisk.errors import InputError, UsageError, listing
from icurisk.feature_sets.columns import Column, Features, Request, stack
from icurisk.feature_sets.eligibility import ADULT_AGE
from icurisk.feature_sets.scoring import NO_SCORE, given_score, measure_and_award, source_remarks
from icurisk.feature_sets.worst_values import charted_variables
from icurisk.findings import Finding
from icurisk.scores.measurements import DAY_HOURS
from icurisk.scores.points_table import points_table
from icurisk.sources.cohort import Cohort

SCORE = Column("SAPS II", "SAPS II")


def items_left_out(columns: Sequence[Column]) -> list[str]:
    """The items that a score with these columns lacks. A user's own score is taken to be whole."""
    counted = {column.variable for column in columns if column.helper}
    return [item for item in points_table("saps2").items if counted and item not in counted]


def build(cohort: Cohort, request: Request) -> Features:
    table, spec = points_table("saps2"), request.spec
    left_out = items_left_out(request.columns or ())
    if spec.score is not None:
        if left_out:
            raise UsageError(
                f"This model was fitted to a partial score, without {listing(left_out)}, so it "
                "cannot take a whole one. Give the items in place of --score."
            )
        score = given_score(cohort, spec.score, table)
        return Features(
            *stack([(SCORE, score)]),
            unrecorded=frozenset(f"{item}_points" for item in table.items),
            unusable={NO_SCORE: np.isnan(score)},
        )
    if cohort.source.time_series and request.hours < DAY_HOURS:
        raise UsageError(f"SAPS II needs the first 24 hours, not {request.hours:g}. Omit --hours.")

    found, points = measure_and_award(cohort, table, DAY_HOURS, request.columns is not None)
    if request.columns is None:
        left_out = list(points.lacking)
    elif needed := [item for item in points.lacking if item not in left_out]:
        raise InputError(
            f"{cohort.name} lacks {listing(needed, most=15)}, which this model counts in SAPS II, "
            "so its risks would be too low. Add them, or train saps2-custom on data like this."
        )
    items = [item for item in table.items if item not in left_out]
    remarks = [Finding("score_inputs", text) for text in source_remarks(cohort, table, found)]
    if left_out:
        text = f"The SAPS II score is partial: it lacks {listing(left_out, most=15)}."
        remarks.insert(0, Finding("partial_score", text))
    helpers = [
        (Column(f"{item}_points", item, helper=True), points.by_item[item]) for item in items
    ]
    return Features(
        *stack([(SCORE, points.total(items)), *helpers]),
        inputs=charted_variables(table) if cohort.source.time_series else (),
        dropped=found.dropped,
        remarks=tuple(remarks),
        unusable={
            f"aged under {ADULT_AGE}": found.highest("Age") < ADULT_AGE,
            **points.too_incomplete(items),
        },
    )
