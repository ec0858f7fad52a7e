"""The `rich` feature set: many summaries of every series, at several time scales."""

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.columns import Features, Request
from icurisk.feature_sets.derived import POOLED_PRESSURES, readings
from icurisk.feature_sets.rich.admission import admission_columns
from icurisk.feature_sets.rich.signals import DERIVED, ORGANS, signals_of
from icurisk.feature_sets.rich.summaries import BEFORE, SUMMARIES, summarise
from icurisk.sources.cohort import Cohort

MAX_OWN_VARIABLES = 50

# A share of the admissions that have the most common variable.
_MIN_OWN_SHARE = 0.02


def choose_inputs(usage: pl.DataFrame) -> tuple[str, ...]:
    """The dictionary's variables that occur, and the most common of the source's own."""
    name, admissions = pl.col("variable"), pl.col("admissions")
    own = (
        usage.filter(
            ~name.is_in([*variables(), *(made.name for made in DERIVED + ORGANS)]),
            admissions >= _MIN_OWN_SHARE * admissions.max(),
        )
        .sort(admissions, name, descending=[True, False])
        .head(MAX_OWN_VARIABLES)
    )
    present = set(usage["variable"]) - {"Age"}
    return (*(known for known in variables() if known in present), *sorted(own["variable"]))


def build(cohort: Cohort, request: Request) -> Features:
    inputs = request.inputs or ()
    # These belong to other series, whether or not the training data had them.
    read = readings(
        cohort.events["stay", "hours", "variable", "value"],
        *inputs,
        *POOLED_PRESSURES,
        "UrineIrrigant",
    )
    events, dropped = clean(read, plausible_bounds())
    signals = signals_of(inputs)
    history = cohort.source.history
    summaries, summary_values = summarise(
        events, cohort.stays.height, signals, request.hours, history
    )
    described, described_values, unrecorded = admission_columns(cohort)
    if not history:
        unrecorded += [f"{s.name}.{BEFORE}" for s in signals if BEFORE in SUMMARIES[s.kind]]
    values = np.hstack([described_values, summary_values], dtype=np.float32)
    return Features(
        values, described + summaries, inputs, dropped, unrecorded=frozenset(unrecorded)
    )
