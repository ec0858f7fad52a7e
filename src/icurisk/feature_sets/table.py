"""A table's own predictors: those that the user names, and no others."""

import polars as pl

from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.columns import Column, Features, Request, category, stack
from icurisk.sources.cohort import Cohort
from icurisk.sources.table.sheet import named
from icurisk.spec import Spec

# What registries write for "unknown".
_LOW_CODES = (-1, -9, -99, -999, -9999)
_HIGH_CODES = (9, 99, 999, 9999, 99999)
_FEWEST_VALUES_OF_A_MEASUREMENT = 10


def build(cohort: Cohort, request: Request) -> Features:
    _check_names(cohort, request.spec)
    columns = [cohort.columns[name] for name in request.spec.predictors]
    if request.columns is None:
        _refuse_codes_for_unknown(cohort, columns, request.spec)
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


def _check_names(cohort: Cohort, spec: Spec) -> None:
    if not spec.predictors:
        raise UsageError(
            f"{cohort.name}: name the predictors with --predictors A,B,C. They are never assumed, "
            "since a table often holds columns that were recorded after the outcome."
        )
    for role in ("outcome", "id", "patient", "admission"):
        for name in filter(named(getattr(spec, role)), spec.predictors):
            raise UsageError(f"'{name}' is given as --{role}, so it cannot be a predictor.")
    for position, name in enumerate(spec.predictors):
        if name.casefold() in map(str.casefold, spec.predictors[:position]):
            raise UsageError(f"'{name}' stands twice in --predictors. Name it once.")
        if name not in cohort.columns.columns:
            raise UsageError(f"{cohort.name} was read without '{name}'. Give its file or frame.")


def _refuse_codes_for_unknown(cohort: Cohort, columns: list[pl.Series], spec: Spec) -> None:
    for values in columns:
        if values.dtype == pl.String or named(*spec.confirm)(values.name):
            continue
        if (code := _code_for_unknown(values)) is not None:
            count = int((values == code).sum())
            raise InputError(
                f"{cohort.name}, column '{values.name}': {code} stands in {count:,} "
                f"row{'s' * (count > 1)}, apart from all other values, like a code for unknown. "
                "Empty those cells or, if it is a real value, give "
                f"--confirm {','.join([*spec.confirm, values.name])}."
            )


def _code_for_unknown(values: pl.Series) -> int | None:
    """A usual code that lies far from the other values, or is a measurement's only negative."""
    ends = [code for code in _LOW_CODES if code == values.min()]
    ends += [code for code in _HIGH_CODES if code == values.max()]
    for code in ends:
        others = values.filter(~values.is_in([float(c) for c in (code, *_LOW_CODES)])).unique()
        if len(others) < 2:
            continue
        low, high = others.sort()[[0, -1]]
        far = max(low - code, code - high) > 2 * (high - low)
        if far or (code < 0 <= low and len(others) >= _FEWEST_VALUES_OF_A_MEASUREMENT):
            return code
    return None
