"""Keeping small counts out of a unit's report.

A blanked cell can be worked out from its table's total. So no cell is blanked: a small one is
joined to a neighbour, and every table that is shown adds up.
"""

import numpy as np

from icurisk.arrays import Ints

SMALLEST_COUNT = 5
"""Zero is hidden too, since it tells the outcome of every patient."""


def showable(count: int, total: int) -> bool:
    """Whether both a count and the rest of its total are large enough."""
    return min(count, total - count) >= SMALLEST_COUNT


def joined(counts: Ints) -> list[list[int]]:
    """Runs of neighbouring rows in which each column adds up to enough; none if all do not."""
    runs: list[list[int]] = []
    run: list[int] = []
    for row in range(len(counts)):
        run.append(row)
        if np.min(counts[run].sum(axis=0)) >= SMALLEST_COUNT:
            runs.append(run)
            run = []
    if runs:
        runs[-1] += run
    return runs
