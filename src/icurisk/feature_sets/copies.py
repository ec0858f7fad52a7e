"""Rows that are copies of one another, though no id says so."""

import numpy as np
import polars as pl
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from icurisk.arrays import Floats, Ints

_CHANCE = 0.01


def joined_with_copies(patients: Ints, values: Floats) -> Ints:
    """`patients`, numbered in order, with those that share an unlikely identical row made one."""
    rows = pl.DataFrame(values)
    repeated = np.flatnonzero(rows.hash_rows().is_duplicated().to_numpy())
    if not len(repeated):
        return patients

    # How many other rows would match by chance, if the columns were independent.
    log_share = pl.sum_horizontal((pl.len().over(name) / pl.len()).log() for name in rows.columns)
    expected = len(values) * np.exp(rows.select(log_share).to_series().to_numpy()[repeated])
    copies = repeated[expected < _CHANCE]
    first = rows[copies].with_columns(row=copies).select(pl.col("row").first().over(rows.columns))
    pairs = patients[copies], patients[first.to_series().to_numpy()]
    links = coo_array((np.ones(len(copies)), pairs), shape=(patients.max() + 1,) * 2)
    return connected_components(links, directed=False)[1].astype(np.int64)[patients]
