"""Risks that the user already has, in a column of their own."""

from dataclasses import replace

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.errors import InputError, UsageError, listing
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.columns import Features
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.eligibility import STEP_DOWN
from icurisk.feature_sets.flow import outcome_name
from icurisk.findings import Finding
from icurisk.sources.cohort import Cohort
from icurisk.spec import ReadingOptions

_MANY_ROWS, _FEWEST_DEATHS, _TIMES_EXPECTED = 50, 5, 20


def risk_dataset(cohort: Cohort, spec: ReadingOptions) -> tuple[Dataset, Floats]:
    """The stays that have both an outcome and a risk in the column `spec.risk`, and those risks."""
    data, risks = column_dataset(cohort, spec, str(spec.risk), "risk")
    risk, deaths = pl.col("risk"), pl.col("died").sum()
    # Fractions, read as percent with the other sites' risks.
    hundredth = (risk.max() <= 0.01) & (risk.min() > 0) & (deaths > _TIMES_EXPECTED * risk.sum())
    sites = data.stays.select("site", "died", risk=risks).drop_nulls().group_by("site")
    odd = sites.agg(odd=hundredth & (deaths >= _FEWEST_DEATHS)).filter("odd")["site"].sort()
    if len(odd):
        raise InputError(
            f"{cohort.name}, column '{spec.risk}': no risk at {listing(odd, most=4)} is above 1 %, "
            "though many died there. Give all risks on one scale: as fractions or in percent."
        )
    return data, risks


def with_repeats_noted(data: Dataset, values: Floats) -> Dataset:
    """Rows without an id may be alike by chance, but not all of them equally often."""
    rows = data.stays.select("site", "admitted_at", "died", value=values)
    counts = rows.group_by(rows.columns).len()["len"].to_numpy()
    times = int(np.gcd.reduce(counts))
    if times < 2 or len(counts) < _MANY_ROWS:
        return data
    text = (
        f"Every row seems to be there {times} times. If these are copies, remove them: they make "
        "chance look like a real difference."
    )
    remarks = (*data.features.remarks, Finding("repeated_rows", text))
    return replace(data, features=replace(data.features, remarks=remarks))


def column_dataset(
    cohort: Cohort, spec: ReadingOptions, name: str, holds: str
) -> tuple[Dataset, Floats]:
    stays = cohort.stays.height
    none_excluded = pl.Series("reason", dtype=pl.String).extend_constant(None, stays)
    no_features = Features(np.empty((stays, 0)), ())
    outcome = outcome_name(cohort.source, spec.outcome, spec.outcome_name)
    every = Dataset(cohort, FEATURE_SETS["table"], 0.0, none_excluded, no_features, outcome)
    values = numeric_column(every, name)
    data = every.without(cohort.stays["step_down"].to_numpy(), STEP_DOWN)
    data = data.without(np.isnan(values[data.rows]), f"no {holds} in '{name}'").labelled()
    return with_repeats_noted(data, values[data.rows]), values[data.rows]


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
