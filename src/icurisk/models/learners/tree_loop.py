"""`Forest.total` for many rows, compiled. It gives the same sums, to the last bit."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from icurisk.compiling import compiled

_ROWS = 256
_lowest_bit: Any = trailing_zeros


@compiled
def forest_totals(
    values: Any, column: Any, threshold: Any, left_leaves: Any, leaf_value: Any
) -> Any:
    """The arrays are trees by splits or leaves. No index is checked here."""
    totals = np.zeros(len(values) + _ROWS)
    sides = np.zeros((2 * values.shape[1], _ROWS), np.float32)
    ruled_out = np.empty(_ROWS, np.uint32)
    for start in range(0, len(values), _ROWS):
        for row in range(min(_ROWS, len(values) - start)):
            for index, value in enumerate(values[start + row]):
                sides[2 * index, row] = -np.inf if np.isnan(value) else value
                sides[2 * index + 1, row] = np.inf if np.isnan(value) else value
        sums = totals[start : start + _ROWS]
        for tree in range(len(leaf_value)):
            ruled_out[:] = 0
            for split in range(column.shape[1]):
                side, cut = sides[column[tree, split]], threshold[tree, split]
                mask = left_leaves[tree, split]
                for row in range(len(side)):
                    ruled_out[row] |= mask if side[row] > cut else np.uint32(0)
            leaves = leaf_value[tree]
            for row in range(_ROWS):
                sums[row] += leaves[_lowest_bit(~np.uint64(ruled_out[row]))]
    return totals[: len(values)]
