"""Running a feature set over a cohort, a batch of stays at a time, so that memory stays bounded."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from icurisk.arrays import Ints
from icurisk.feature_sets.catalogue import FeatureSet
from icurisk.feature_sets.columns import Features, Request, category, labels_of
from icurisk.feature_sets.eligibility import known_at
from icurisk.progress import progress
from icurisk.sources.cohort import Cohort

BATCH_EVENTS = 2_500_000


def batches(cohort: Cohort, rows: Ints) -> Iterator[Cohort]:
    """The stays at `rows`, in order, in parts of about `BATCH_EVENTS` events."""
    events = cohort.events.height * len(rows) / max(cohort.stays.height, 1)
    return map(cohort.take, np.array_split(rows, int(events // BATCH_EVENTS) + 1))


def build_features(
    cohort: Cohort, rows: Ints, feature_set: FeatureSet, request: Request
) -> Features:
    """The features of the stays at `rows`, from what was known when the window ended."""

    def build(part: Cohort) -> Features:
        visible = known_at(part, request.hours, feature_set.current_diagnoses)
        features: Features = feature_set.code.build(visible, request)
        return features

    if not hasattr(feature_set.code, "choose_inputs"):
        return build(cohort.take(rows))
    if request.inputs is None:
        inputs = feature_set.code.choose_inputs(_usage(cohort, rows, request.hours))
        request = replace(request, inputs=inputs)
    return _joined(map(build, batches(cohort, rows)), len(rows))


def _usage(cohort: Cohort, rows: Ints, hours: float) -> pl.DataFrame:
    """For each variable, its `readings` inside the window and the `admissions` that have any."""
    counts = [
        part.events.filter(pl.col("hours").is_between(0, hours))
        .group_by("variable", "stay")
        .len()
        .select("variable", "len", admission=pl.lit(part.stays["admission_id"]).gather("stay"))
        for part in batches(cohort, rows)
    ]
    return (
        pl.concat(counts)
        .group_by(pl.col("variable").cast(pl.String))
        .agg(readings=pl.col("len").sum(), admissions=pl.col("admission").n_unique())
        .sort("variable")
    )


def _joined(parts: Iterator[Features], stays: int) -> Features:
    first = next(parts)
    if len(first.values) == stays:
        return first
    values = np.empty((stays, len(first.columns)), dtype=first.values.dtype)
    labels: dict[int, list[pl.Series]] = {
        index: [] for index, column in enumerate(first.columns) if column.levels is not None
    }
    dropped: Counter[str] = Counter()
    done = 0
    with progress("Computing features", stays) as advance:
        for part in chain([first], parts):
            values[done : done + len(part.values)] = part.values
            for index, gathered in labels.items():
                gathered.append(labels_of(part.columns[index], part.values[:, index]))
            dropped.update(part.dropped)
            done += len(part.values)
            advance(len(part.values))
    # Each batch numbered its own levels.
    columns = list(first.columns)
    for index, gathered in labels.items():
        whole, values[:, index] = category(columns[index].name, pl.concat(gathered))
        columns[index] = replace(columns[index], levels=whole.levels)
    return replace(first, values=values, columns=tuple(columns), dropped=dict(dropped))
