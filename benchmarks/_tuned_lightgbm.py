"""The peer that the default model must beat: a tuned LightGBM on 930 plain summaries."""

from dataclasses import replace

import lightgbm
import numpy as np
import polars as pl

from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.derived import (
    FIO2_HOLDS_HOURS,
    POOLED_PRESSURES,
    derived_series,
    readings,
    renamed,
    with_latest,
)
from icurisk.feature_sets.series import Series
from icurisk.sources.cohort import ICU_TYPES

SETTINGS = {
    "objective": "binary",
    "extra_trees": True,
    "num_leaves": 12,
    "learning_rate": 0.015,
    "feature_fraction": 0.1,
    "num_threads": 1,
    "force_col_wise": True,
    "verbosity": -1,
}
TREES = 900


def summaries(cohort):
    """21 statistics of 37 charted series, 3 pooled pressures and 4 ratios, and 6 descriptors."""
    charted = clean(cohort.events["stay", "hours", "variable", "value"], plausible_bounds())[0]
    pooled = renamed(readings(charted, *POOLED_PRESSURES), POOLED_PRESSURES)
    events = pl.concat([charted, pooled])
    value, latest = pl.col("value"), pl.col("latest")
    ratios = [
        derived_series(
            with_latest(readings(events, lead), readings(events, other), None), name, how
        )
        for name, lead, other, how in (
            ("shock index", "HR", "SysBP", value / latest),
            ("BUN/creatinine", "BUN", "Creatinine", value / latest),
            ("pulse pressure", "SysBP", "DiasBP", value - latest),
        )
    ]
    gases = with_latest(readings(events, "PaO2"), readings(events, "FiO2"), FIO2_HOLDS_HOURS)
    oxygen = derived_series(gases, "PaO2/FiO2", (value / latest).round(6))
    events = pl.concat([events, oxygen, *ratios])
    names = sorted(set(events["variable"].unique()) - {"Height"})
    series = Series.of(events, cohort.stays.height, names)
    times = replace(series, value=series.hours)
    days = series.between(0, 24), series.between(24, 48)
    statistics = [
        *(series.mean(), series.minimum(), series.maximum(), series.first(), series.last()),
        *(series.quantile(share) for share in (0.25, 0.5, 0.75)),
        *(series.deviation(), series.count(), series.slope(), times.first(), times.last()),
        *(table for day in days for table in (day.mean(), day.minimum(), day.maximum())),
        *(series.between(36, 48).mean(), series.mean(np.exp(series.hours / 8))),
    ]
    height, weight = Series.of(events, cohort.stays.height, ["Height", "Weight"]).first().T
    descriptors = cohort.stays.select(
        "age", pl.col("sex") == "male", pl.col("icu_type").cast(pl.Enum(ICU_TYPES)).to_physical()
    ).cast(pl.Float64)
    body = [height, weight, weight / (height / 100) ** 2]
    return np.column_stack([descriptors.to_numpy(), *body, *statistics])


def logits(values, died, new_values, seed):
    booster = lightgbm.train(SETTINGS | {"seed": seed}, lightgbm.Dataset(values, died), TREES)
    return booster.predict(new_values, raw_score=True, num_threads=1)
