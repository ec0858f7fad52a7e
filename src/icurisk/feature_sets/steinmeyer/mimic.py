"""The paper's MIMIC features: ten statistics of every series, and the engineered features."""

import polars as pl

from icurisk.clinical.dictionary import load_data_file, variables
from icurisk.feature_sets.cleaning import Bounds, clean
from icurisk.feature_sets.columns import Features, Request, stack
from icurisk.feature_sets.derived import POOLED_PRESSURES, readings
from icurisk.feature_sets.series import Series
from icurisk.feature_sets.steinmeyer import challenge, summaries
from icurisk.feature_sets.steinmeyer.engineered import engineered_columns
from icurisk.feature_sets.steinmeyer.summaries import CLEARANCE, CLEARANCE_PER_KG, NamedColumns
from icurisk.sources.cohort import Cohort

FREQUENT_LABS = 99
FEWEST_READINGS = 100

_OTHER_LAB = "lab "
_DESCRIPTORS = ("Height", "MechVent")
_SERIES_OF = {
    **{name: (pooled,) for name, pooled in POOLED_PRESSURES.items()},
    "TroponinI": ("Troponin",),
    "TroponinT": ("Troponin",),
    "Creatinine": (CLEARANCE, CLEARANCE_PER_KG),
    "Urine": ("Urine", "Urine.Sum"),
}


def choose_inputs(usage: pl.DataFrame) -> tuple[str, ...]:
    """The challenge's variables and the labs of the most admissions, if they have 100 values."""
    name = pl.col("variable")
    is_lab = name.str.starts_with(_OTHER_LAB) | name.is_in(
        [n for n, v in variables().items() if v.lab]
    )
    frequent = (
        usage.filter(is_lab).sort(-pl.col("admissions").cast(pl.Int64), name).head(FREQUENT_LABS)
    )
    common = set(usage.filter(pl.col("readings") >= FEWEST_READINGS)["variable"])
    wanted = dict.fromkeys((*challenge.INPUTS, *frequent["variable"]))
    return tuple(name for name in wanted if name in common or name in _DESCRIPTORS)


def build(cohort: Cohort, request: Request) -> Features:
    inputs = request.inputs or ()
    events, dropped = clean(readings(cohort.events, *inputs, "UrineIrrigant"), table_two())
    events, zeros = _without_impossible_zeros(events)
    columns = [
        *summaries.descriptors(cohort.stays, events),
        *_series_columns(cohort.stays, events, inputs, request.hours),
        *engineered_columns(cohort),
    ]
    return Features(*stack(columns), inputs, dropped | zeros)


def table_two() -> Bounds:
    return load_data_file(__package__, "table_two.toml", dict[str, tuple[float, float]])


def _without_impossible_zeros(events: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, int]]:
    """Zero or less marks a missing value, unless it can be real, as in urine or base excess."""
    positive = [name for name, variable in variables().items() if variable.plausible[0] > 0]
    kept = events.filter(~(pl.col("variable").is_in(positive) & (pl.col("value") <= 0)))
    zeros = events.height - kept.height
    return kept, {"zero or less, where that cannot be real": zeros} if zeros else {}


def _series_columns(
    stays: pl.DataFrame, events: pl.DataFrame, inputs: tuple[str, ...], hours: float
) -> NamedColumns:
    charted = (name for name in inputs if name not in _DESCRIPTORS)
    names = list(
        dict.fromkeys(series for name in charted for series in _SERIES_OF.get(name, (name,)))
    )
    series = Series.of(summaries.transformed(events, stays), stays.height, names)
    statistics = summaries.nine_statistics(series, hours)
    statistics["trend_before"] = summaries.trend(series.where(series.hours < 0))
    return summaries.statistic_columns(names, statistics)
