"""The hourly features of any stays at any hours, a batch of stays at a time."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.building import in_batches
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.columns import Column, Features
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.hourly import Record, clean_events, measured_columns
from icurisk.feature_sets.hourly.signals import signals_of
from icurisk.feature_sets.hourly.sparse import Charting
from icurisk.feature_sets.rich.admission import admission_columns
from icurisk.sources.cohort import Cohort

_ROWS_AT_ONCE = 4096


def features_at(
    cohort: Cohort,
    inputs: tuple[str, ...],
    columns: Sequence[Column],
    moments: tuple[Ints, Floats],
    jobs: int | None = None,
    charting: Charting | None = None,
    reduced: Callable[[Floats], Floats] = lambda values: values,
) -> Floats:
    """A row of features for each of the `moments`, or what `reduced` makes of some rows at a time.

    `moments` are rows of the cohort's stays, which may repeat, and an hour for each. With
    `charting`, the features are those of sparsely charted copies of the stays.
    """
    stays, hours = moments
    signals = signals_of(inputs)
    admission = _admission(cohort, columns[: len(columns) - len(measured_columns(signals))])

    def batch(part: Cohort) -> Sequence[tuple[Ints, Floats]]:
        rows = cohort.rows_of(part).to_numpy()
        events = clean_events(part, signals)[0]
        record = Record(charting.applied(events, rows) if charting else events, len(rows), signals)
        local = np.full(cohort.stays.height, -1)
        local[rows] = np.arange(len(rows))
        own, blocks = np.flatnonzero(local[stays] >= 0), []
        for start in range(0, len(own), _ROWS_AT_ONCE):
            some = own[start : start + _ROWS_AT_ONCE]
            measured = record.at(local[stays[some]], hours[some])
            values = np.hstack([admission[stays[some]], measured], dtype=np.float32)
            blocks.append((some, reduced(values)))
        return blocks

    none = reduced(np.empty((0, len(columns)), dtype=np.float32))
    found = np.empty((len(stays), none.shape[1]), dtype=none.dtype)
    if len(stays):
        for blocks in in_batches(batch, cohort.until(float(hours.max())), np.unique(stays), jobs):
            for places, values in blocks:
                found[places] = values
    return found


def _admission(cohort: Cohort, columns: Sequence[Column]) -> Floats:
    """These columns of the admission for every stay, with categories coded as in `columns`."""
    own, values, unrecorded = admission_columns(cohort)
    features = Features(values, own, unrecorded=frozenset(unrecorded))
    everyone = pl.Series(dtype=pl.String).extend_constant(None, cohort.stays.height)
    data = Dataset(cohort, FEATURE_SETS["hourly"], 0.0, everyone, features)
    return data.aligned(columns)[0].features.values
