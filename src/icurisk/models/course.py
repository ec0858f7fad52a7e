"""A model's risks for any stays at any hours."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.hourly import moments
from icurisk.feature_sets.hourly.summaries import FEEDS, SILENT_HOURS, feed_column
from icurisk.models.risk_model import RiskModel
from icurisk.sources.cohort import Cohort


def features_at(model: RiskModel, cohort: Cohort, stays: Ints, hours: Floats) -> Floats:
    """A row of features for each of these rows of `cohort.stays` at its hour. Rows may repeat."""
    return moments.features_at(cohort, model.inputs, model.columns, (stays, hours))


def risks_at(
    model: RiskModel,
    cohort: Cohort,
    stays: Ints,
    hours: Floats,
    jobs: int | None = None,
) -> pl.DataFrame:
    """`risk`, `threshold` and the columns of `gaps_of`, for each stay at its hour.

    No rule of eligibility applies, but the risk is null past the model's last hour.
    """
    state = [index for index, column in enumerate(model.columns) if column.helper]

    def scored(values: Floats) -> Floats:
        return np.column_stack([model.logit(values), values[:, state]])

    asked = stays, hours
    found = moments.features_at(cohort, model.inputs, model.columns, asked, jobs, reduced=scored)
    risks = np.where(hours <= model.last_hour, expit(found[:, 0]), np.nan)
    return _gaps([model.columns[index].name for index in state], found[:, 1:]).select(
        pl.Series("risk", risks, nan_to_null=True),
        pl.Series("threshold", model.threshold_at(hours)),
        pl.all(),
    )


def gaps_of(model: RiskModel, values: Floats) -> pl.DataFrame:
    """For rows of features: the feeds `lacking`, such as "GCS, labs", and the `silent_hours`.

    Those are the hours of the last two days in which nothing was charted, after a grace of a few.
    """
    return _gaps([column.name for column in model.columns], values)


def joined_text(parts: Iterable[pl.Expr], separator: str) -> pl.Expr:
    """The parts that are not null, or null if there are none."""
    every = pl.concat_str(pl.lit(None, pl.String), *parts, separator=separator, ignore_nulls=True)
    return every.replace("", None)


def _gaps(names: list[str], values: Floats) -> pl.DataFrame:
    def column(name: str) -> pl.Series:
        return pl.Series(values[:, names.index(name)], dtype=pl.Float64)

    feeds = {feed: feed_column(feed).name for feed in FEEDS if feed_column(feed).name in names}
    absent = [pl.when(column(name).is_nan()).then(pl.lit(feed)) for feed, name in feeds.items()]
    silent = pl.DataFrame({"silent_hours": column(SILENT_HOURS.name)})
    return silent.with_columns(lacking=joined_text(absent, ", ")).select("lacking", "silent_hours")
