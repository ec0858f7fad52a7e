"""`icurisk features`."""

from typing import Any

import polars as pl

from icurisk.commands.inputs import SpecSource, read_guarded, settle
from icurisk.commands.result import Result, tabled
from icurisk.errors import InputError
from icurisk.feature_sets.catalogue import choose_set
from icurisk.feature_sets.columns import labels_of
from icurisk.feature_sets.dataset import build_dataset
from icurisk.files import PathLike, check_table_name
from icurisk.report.wording import flow_sentences
from icurisk.sources.reading import Data


def features(
    data: Data, *, out: PathLike | None = None, spec: SpecSource = None, **options: Any
) -> Result:
    """The feature table of the eligible stays, as `.table`: ids, the outcome, then the features.

    Missing values stay missing. Imputation, scaling and selection are learnt, and belong inside
    the folds of whatever model comes next.
    """
    settled = settle("features", spec, options)
    check_table_name(out)
    cohort = read_guarded(data, settled, [out], spec)
    if "outcome" in cohort.faults:
        raise InputError(cohort.faults["outcome"])
    dataset = build_dataset(cohort, choose_set(cohort, settled.set, "rich"), settled)
    built = dataset.features
    table = dataset.stays.select("stay_id", "patient_id", pl.col("died").cast(pl.Int8))
    columns = [
        labels_of(column, values)
        for column, values in zip(built.columns, built.values.T, strict=True)
        if not column.helper and column.name not in table.columns
    ]
    summary = [
        f"{len(columns):,} features of {table.height:,} stays.",
        *flow_sentences(dataset.flow()),
    ]
    return tabled(table.hstack(columns), summary, dataset.flow()["remarks"], dataset.flow(), out)
