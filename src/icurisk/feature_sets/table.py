"""A table's own predictors: those that the user names, and no others."""

import polars as pl

from icurisk.errors import UsageError
from icurisk.feature_sets.columns import Column, Features, Request, category, stack
from icurisk.feature_sets.unknown_codes import refuse_codes_for_unknown
from icurisk.sources.cohort import Cohort
from icurisk.sources.names import named
from icurisk.spec import ReadingOptions


def build(cohort: Cohort, request: Request) -> Features:
    _check_names(cohort, request.spec)
    columns = [cohort.columns[name] for name in request.spec.predictors]
    if request.columns is None:
        refuse_codes_for_unknown(cohort, request.spec)
    return Features(
        *stack(
            [
                category(values.name, values)
                if values.dtype == pl.String
                else (Column(values.name, values.name), values.to_numpy())
                for values in columns
            ]
        )
    )


def _check_names(cohort: Cohort, options: ReadingOptions) -> None:
    if not options.predictors:
        raise UsageError(
            f"{cohort.name}: name the predictors with --predictors A,B,C. They are never assumed, "
            "since a table often holds columns that were recorded after the outcome."
        )
    # The site alone may be a predictor too.
    for role, column in {"outcome": options.outcome, **options.identifiers, "site": None}.items():
        for name in filter(named(column), options.predictors):
            raise UsageError(f"'{name}' is given as --{role}, so it cannot be a predictor.")
    for position, name in enumerate(options.predictors):
        if name.casefold() in map(str.casefold, options.predictors[:position]):
            raise UsageError(f"'{name}' occurs twice in --predictors. Name it once.")
        if name not in cohort.columns.columns:
            raise UsageError(f"{cohort.name} was read without '{name}'. Give its file or frame.")
