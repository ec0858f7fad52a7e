"""`icurisk features`."""

from __future__ import annotations

lazy import polars as pl

from icurisk.commands.declaration import DATA, FEATURES, READING, TABLE_OUT, command
from icurisk.errors import InputError
lazy from icurisk.commands.call import Call, Data, PathLike, Result
lazy from icurisk.commands.result import table_result
lazy from icurisk.feature_sets.catalogue import choose_set
lazy from icurisk.feature_sets.columns import labels_of
lazy from icurisk.feature_sets.dataset import build_dataset
lazy from icurisk.files import check_table_name


@command(DATA, TABLE_OUT, options=(*FEATURES, *READING))
def features(call: Call, data: Data, *, out: PathLike | None = None) -> Result:
    """Write the feature table.

    The result's table has a row for each eligible stay: ids, the outcome, then the features.
    Missing values stay missing. Imputation, scaling and selection are learnt, and belong inside
    the folds of whatever model comes next.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=20, out="records")
    >>> icurisk.features("records/set-a", set="steinmeyer").table.columns[:3]
    ['stay_id', 'patient_id', 'died']
    """

    check_table_name(out)
    cohort = call.read(data)
    if cohort.outcome_fault:
        raise InputError(cohort.outcome_fault)
    dataset = build_dataset(cohort, choose_set(cohort, call.spec.set, "rich"), call.spec)
    call.refuse_unused_columns(dataset.feature_set.name)
    built = dataset.features
    table = dataset.stays.select("stay_id", "patient_id", pl.col("died").cast(pl.Int8))
    columns = [
        labels_of(column, values)
        for column, values in zip(built.columns, built.values.T, strict=True)
        if not column.helper and column.name not in table.columns
    ]
    summary = f"{len(columns):,} features of {table.height:,} stays."
    flow = dataset.flow()
    return table_result(
        dataset.cohort.headed(table).hstack(columns), summary, flow["remarks"], flow, out
    )
