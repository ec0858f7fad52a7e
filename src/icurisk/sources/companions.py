"""The stays that are read beside one stay, so that its source can be checked against a model."""

import numpy as np
import polars as pl

from icurisk.arrays import Ints

_SPREAD, _FEWEST_OF_A_SITE, _NEAREST = 400, 10, 100


def with_companions(stays: pl.DataFrame, row: int) -> Ints:
    """Rows of `stays`: some spread over each site's time, and those nearest to `row` at its site.

    The first show a changed unit of the source or a site, and the others one that changed lately.
    """
    keys = [name for name in ("site", "admitted_at") if name in stays.columns]
    ordered = stays.select(*keys, row=pl.int_range(pl.len())).sort(*keys, "row")
    sites = ordered.partition_by("site") if "site" in keys else [ordered]
    most, chosen = max(_SPREAD // len(sites), _FEWEST_OF_A_SITE), []
    for rows in (site["row"].to_numpy() for site in sites):
        chosen.append(rows[np.linspace(0, len(rows) - 1, most).round().astype(int)])
        for own in np.flatnonzero(rows == row):
            chosen.append(rows[max(own - _NEAREST // 2, 0) : own + _NEAREST // 2])
    return np.unique(np.concatenate(chosen))
