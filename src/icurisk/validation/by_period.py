"""Results by calendar period, in which drift of the risks or of the data feed shows."""

from typing import TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.feeds import feeds_of_inputs
from icurisk.models.checks.profile import stay_values
from icurisk.validation.periods import period_labels
from icurisk.validation.statistics.assessment import patients_among, repeated_patients
from icurisk.validation.subgroups import GroupResults, group_results

_MOST_PERIODS, _DEATHS_A_PERIOD = 36, 30


class PeriodResults(GroupResults):
    period: str
    completeness: float | None
    """The share of the model's inputs that a stay has, on average."""
    measured: dict[str, float]
    """The share of stays that have each feed or, in a table, each column."""


class Periods(TypedDict):
    period: str
    periods: list[PeriodResults]
    undated: int


def period_results(data: Dataset, risks: Floats, period: str, of_model: bool) -> Periods | None:
    """By the date of ICU admission. None without real dates, or where all fall in one period."""
    dates, died = data.stays["admitted_at"], data.died
    if data.cohort.source.dates != "real" or not dates.count():
        return None
    # Never so few that a short trial would be a single period.
    most = np.clip(died.sum() / _DEATHS_A_PERIOD, 4, _MOST_PERIODS)
    kind, labels = period_labels(dates, period, float(most))
    members = (
        labels.to_frame("period").with_row_index().drop_nulls().group_by("period").agg("index")
    )
    if members.height < 2 and period == "auto":
        return None
    inputs, feeds = _presence(data) if of_model else (pl.DataFrame(), pl.DataFrame())
    patients = repeated_patients(data)
    found: list[PeriodResults] = []
    for label, listed in members.sort("period").iter_rows():
        rows = np.array(listed)
        found.append(
            {
                "period": label,
                **group_results(died[rows], risks[rows], patients_among(patients, rows)),
                "completeness": float(inputs[rows].to_numpy().mean()) if inputs.width else None,
                "measured": feeds[rows].mean().row(0, named=True) if feeds.width else {},
            }
        )
    return {"period": kind, "periods": found, "undated": dates.null_count()}


def _presence(data: Dataset) -> tuple[pl.DataFrame, pl.DataFrame]:
    """For each stay, whether it has each input; and each feed, or again each column of a table."""
    values = stay_values(data).values
    inputs = pl.DataFrame({name: each.is_not_null() for name, each in values.items()})
    if not data.cohort.source.time_series:
        return inputs, inputs
    return inputs, inputs.select(
        pl.any_horizontal(pl.col(name) for name in names if name in values).alias(feed)
        for feed, names in feeds_of_inputs(data.features.inputs).items()
    )
