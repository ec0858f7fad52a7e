"""Risks that the user already has, in a column of their own."""

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.columns import Features
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.flow import outcome_name
from icurisk.sources.cohort import Cohort
from icurisk.spec import ReadingOptions


def risk_dataset(cohort: Cohort, spec: ReadingOptions) -> tuple[Dataset, Floats]:
    """The stays that have both an outcome and a risk in the column `spec.risk`, and those risks."""
    return column_dataset(cohort, spec, str(spec.risk), "risk")


def column_dataset(
    cohort: Cohort, spec: ReadingOptions, name: str, holds: str
) -> tuple[Dataset, Floats]:
    stays = cohort.stays.height
    none_excluded = pl.Series("reason", dtype=pl.String).extend_constant(None, stays)
    no_features = Features(np.empty((stays, 0)), ())
    outcome = outcome_name(cohort.source, spec.outcome, spec.outcome_name)
    every = Dataset(cohort, FEATURE_SETS["table"], 0.0, none_excluded, no_features, outcome)
    values = numeric_column(every, name)
    data = every.without(np.isnan(values), f"no {holds} in '{name}'").labelled()
    return data, values[data.rows]


def numeric_column(data: Dataset, name: str) -> Floats:
    """NaN stands for an empty cell."""
    values = user_column(data, name)
    place = f"{data.cohort.name}, column '{name}'"
    if values.is_null().all():
        raise InputError(f"{place}: it is empty for every stay.")
    if not values.dtype.is_numeric():
        raise InputError(f"{place}: it holds text, where numbers are needed.")
    return values.cast(pl.Float64).to_numpy()


def user_column(data: Dataset, name: str) -> pl.Series:
    """One of the user's columns, for the included stays."""
    if name not in data.cohort.columns.columns:
        if name in data.cohort.faults:
            raise InputError(str(data.cohort.faults[name]))
        raise UsageError(f"{data.cohort.name} has no column '{name}'.")
    return data.cohort.columns[name].filter(data.reasons.is_null())
