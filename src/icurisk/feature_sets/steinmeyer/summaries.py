"""What the paper's two feature sets share: its derived series, descriptors and nine statistics."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.derived import (
    POOLED_PRESSURES,
    derived_series,
    net_urine,
    readings,
    renamed,
    with_latest,
)
from icurisk.feature_sets.series import Series
from icurisk.sources.cohort import ICU_TYPES

# Troponin T runs about a hundredth of troponin I.
TROPONIN_T_FACTOR = 100
CLEARANCE = "CreatinineClearance"
CLEARANCE_PER_KG = f"{CLEARANCE}PerKg"

# The paper's minimum of readings for a trend over half the window, and over all of it.
_HALF_TREND_READINGS = 5
_WHOLE_TREND_READINGS = 10

NamedColumns = Iterator[tuple[Column, Floats]]


def transformed(events: pl.DataFrame, stays: pl.DataFrame) -> pl.DataFrame:
    """Pool the pressures and the troponins, and add Urine.Sum and creatinine clearance."""
    troponin_t = pl.col("variable") == "TroponinT"
    scaled = pl.when(troponin_t).then(pl.col("value") * TROPONIN_T_FACTOR).otherwise("value")
    merged = {"TroponinI": "Troponin", "TroponinT": "Troponin", **POOLED_PRESSURES}
    events = renamed(net_urine(events.select("stay", "hours", "variable", value=scaled)), merged)

    # Entries at one time add up, which also sets irrigant against the drainage charted with it.
    urine = (
        readings(events, "Urine")
        .sort("stay", "hours", "value")
        .group_by("stay", "hours", maintain_order=True)
        .agg(pl.col("value").sum())
    )
    in_icu = urine.filter(pl.col("hours") >= 0)
    return pl.concat(
        [
            events.filter(pl.col("variable") != "Urine"),
            derived_series(urine, "Urine", pl.col("value").clip(lower_bound=0)),
            derived_series(
                in_icu, "Urine.Sum", pl.col("value").cum_sum().over("stay").clip(lower_bound=0)
            ),
            *_clearance(events, stays),
        ]
    )


def _clearance(events: pl.DataFrame, stays: pl.DataFrame) -> list[pl.DataFrame]:
    """Cockcroft-Gault with the latest weight, or else the stay's first.

    A stay with no weight takes its sex's mean, which must be learnt in training. So the value per
    kilogram is carried along for the imputer.
    """
    weights = readings(events, "Weight")
    first_weight = Series.of(weights, stays.height, ["Weight"]).first()[:, 0]
    person = (140 - pl.col("age")) * pl.when(pl.col("sex") == "female").then(0.85).otherwise(1)
    stay = pl.col("stay")
    per_kg = pl.lit(stays.select(person).to_series()).gather(stay) / (72 * pl.col("value"))
    weight = pl.col("latest").fill_null(
        pl.lit(pl.Series(first_weight, nan_to_null=True)).gather(stay)
    )
    creatinine = with_latest(readings(events, "Creatinine"), weights, None)
    return [
        derived_series(creatinine, CLEARANCE, per_kg * weight),
        derived_series(creatinine, CLEARANCE_PER_KG, per_kg),
    ]


def descriptors(stays: pl.DataFrame, events: pl.DataFrame) -> NamedColumns:
    """The general descriptors, coded as in the challenge."""
    coded = stays.select(
        Age="age",
        Gender=pl.col("sex").replace_strict({"female": 0.0, "male": 1.0}, default=None),
        ICUType=pl.col("icu_type").replace_strict(ICU_TYPES, [1.0, 2.0, 3.0, 4.0], default=None),
    )
    for column in coded:
        yield Column(column.name, column.name), column.to_numpy()
    once = Series.of(events, stays.height, ["Height", "Weight", "MechVent"]).between(0, np.inf)
    height, weight, _ = once.first().T
    yield Column("Height", "Height"), height
    yield Column("AdmissionWeight", "Weight"), weight
    yield Column("MechVent", "MechVent"), (once.maximum()[:, 2] > 0).astype(float)


def nine_statistics(series: Series, hours: float) -> dict[str, Floats]:
    """Level and trend over the window. Its halves are the paper's two days when it is 48 hours."""
    window = series.between(0, hours)
    return {
        "mean": window.mean(),
        "min": window.minimum(),
        "max": window.maximum(),
        "median": window.quantile(0.5),
        "first": window.first(),
        "last": window.last(),
        "trend_day_one": trend(window.between(0, hours / 2), _HALF_TREND_READINGS),
        "trend_day_two": trend(window.between(hours / 2, hours), _HALF_TREND_READINGS),
        "trend_two_days": trend(window),
    }


def trend(series: Series, fewest: int = _WHOLE_TREND_READINGS) -> Floats:
    """The slope an hour, or zero where there are too few readings."""
    return np.where(series.count() >= fewest, np.nan_to_num(series.slope()), 0.0)


def statistic_columns(variables: Sequence[str], statistics: dict[str, Floats]) -> NamedColumns:
    for index, name in enumerate(variables):
        for statistic, table in statistics.items():
            yield variable_column(name, f"_{statistic}"), table[:, index]


def variable_column(name: str, suffix: str = "") -> Column:
    helper = name == CLEARANCE_PER_KG
    return Column(name + suffix, CLEARANCE if helper else name, helper=helper)
