"""Running a feature set over a cohort, a batch of stays at a time, so that memory stays bounded."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from icurisk.arrays import Ints
from icurisk.errors import listing
from icurisk.feature_sets.catalogue import FeatureSet
from icurisk.feature_sets.columns import Features, Request, category, labels_of
from icurisk.feature_sets.eligibility import known_at
from icurisk.feature_sets.series import positions
from icurisk.findings import Finding
from icurisk.parallel import cluster_map, parallel_map
from icurisk.sources.cohort import Cohort
from icurisk.sources.partitions import Partitions

BATCH_EVENTS = 1_500_000

_LABEL = "Summarising stays"


def in_batches[Answer](
    work: Callable[[Cohort], Answer],
    cohort: Cohort,
    rows: Ints,
    jobs: int | None,
    remote: bool = False,
) -> list[Answer]:
    """Apply `work` to the stays at `rows`, in order, a partition or `BATCH_EVENTS` at a time.

    `remote` work may run on a cluster, on the terms of `cluster_map`.
    """
    store = cohort.event_store
    if isinstance(store, Partitions) and (np.diff(store.part[rows]) >= 0).all():
        parts = np.split(rows, np.flatnonzero(np.diff(store.part[rows])) + 1)
    else:
        events = store.height * len(rows) / max(cohort.stays.height, 1)
        parts = np.array_split(rows, min(int(events // BATCH_EVENTS) + 1, max(len(rows), 1)))

    def loaded(some: Ints) -> Cohort:
        part = cohort.take(some)
        return part.with_events(part.events)

    if len(parts) == 1:
        return [work(loaded(rows))]
    if remote:
        return cluster_map(work, parts, jobs, _LABEL, loaded)
    return parallel_map(lambda some: work(loaded(some)), parts, jobs, _LABEL)


def build_features(
    cohort: Cohort, rows: Ints, feature_set: FeatureSet, request: Request
) -> Features:
    """The features of the stays at `rows`, from what was known when the window ended."""

    def build(part: Cohort) -> Features:
        return feature_set.build(
            known_at(part, request.hours, feature_set.current_diagnoses), request
        )

    if feature_set.choose_inputs is None:
        return build(cohort.take(rows))
    remarks: tuple[Finding, ...] = ()
    if request.inputs is None:
        usage = _usage(cohort, rows, request)
        request = replace(request, inputs=feature_set.choose_inputs(usage))
        remarks = _unused_variables_remark(usage, request.inputs or (), feature_set.name)
    features = _joined(in_batches(build, cohort, rows, request.spec.jobs, remote=True))
    return replace(features, remarks=features.remarks + remarks)


def _unused_variables_remark(
    usage: pl.DataFrame, inputs: tuple[str, ...], name: str
) -> tuple[Finding, ...]:
    by_frequency = usage.sort("admissions", descending=True, maintain_order=True)["variable"]
    unused = [variable for variable in by_frequency if variable not in (*inputs, "UrineIrrigant")]
    text = f"The {name} features leave out these variables: {listing(unused)}."
    return (Finding("unused_variables", text),) if unused else ()


def _usage(cohort: Cohort, rows: Ints, request: Request) -> pl.DataFrame:
    """For each variable, its `readings` inside the window and the `admissions` that have any."""

    def counts(part: Cohort) -> pl.DataFrame:
        events, stays = part.events, part.stays.height
        names = events["variable"].unique()
        inside = events["hours"].is_between(0, request.hours).to_numpy()
        cell = events["stay"].to_numpy().astype(np.int64) * len(names)
        cell += positions(events["variable"], names.to_list())
        readings = np.bincount(cell if inside.all() else cell[inside], minlength=stays * len(names))
        stay, variable = np.divmod(used := np.flatnonzero(readings), max(len(names), 1))
        admission = part.stays["admission_id"].hash().gather(stay)
        return pl.DataFrame(
            {"variable": names[variable], "len": readings[used], "admission": admission}
        )

    return (
        pl.concat(in_batches(counts, cohort, rows, request.spec.jobs))
        .group_by("variable")
        .agg(readings=pl.col("len").sum(), admissions=pl.col("admission").n_unique())
        .cast({"variable": pl.String})
        .sort("variable")
    )


def _joined(parts: list[Features]) -> Features:
    if len(parts) == 1:
        return parts[0]
    values = np.concatenate([part.values for part in parts])
    columns = list(parts[0].columns)
    for index, column in enumerate(columns):
        if column.levels is not None:
            # Each batch numbered its own levels.
            labels = pl.concat(labels_of(p.columns[index], p.values[:, index]) for p in parts)
            whole, values[:, index] = category(column.name, labels)
            columns[index] = replace(column, levels=whole.levels)
    dropped = sum((Counter(part.dropped) for part in parts), Counter[str]())
    return replace(parts[0], values=values, columns=tuple(columns), dropped=dict(dropped))
