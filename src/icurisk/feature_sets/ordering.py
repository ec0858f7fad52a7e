"""Sorting millions of readings into runs. A run is short, and usually in order already."""

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.compiling import compiled

# Of Shell's sort, which needs no room and compiles far sooner than Numba's own sorts.
_GAP_RATIO, _SHORT_RUN = 2.3, 32


@compiled
def in_runs(cell: Ints, first: Floats, second: Floats, cells: int) -> tuple[Ints, Floats, Floats]:
    """Where each cell's run starts, and both keys, sorted by all three. Cell -1 is left out."""
    starts = np.zeros(cells + 2, np.int64)
    for each in cell:
        if each >= 0:
            starts[each + 2] += 1
    for each in range(2, cells + 2):
        starts[each] += starts[each - 1]
    firsts, seconds = np.empty(starts[-1]), np.empty(starts[-1])
    for row, each in enumerate(cell):
        if each >= 0:
            at = starts[each + 1]
            firsts[at], seconds[at] = first[row], second[row]
            starts[each + 1] = at + 1
    for each in range(cells):
        start, end = starts[each], starts[each + 1]
        for at in range(start + 1, end):
            if _is_before(firsts[at], seconds[at], firsts[at - 1], seconds[at - 1]):
                _sort_pairs(firsts[start:end], seconds[start:end])
                break
    return starts[:-1], firsts, seconds


@compiled
def _sort_pairs(first: Floats, second: Floats) -> None:
    """Sort both in place, by `first` and then by `second`."""
    gap = len(first)
    while gap > 1:
        gap = int(gap / _GAP_RATIO) | 1 if gap > 2 and len(first) > _SHORT_RUN else 1
        for at in range(gap, len(first)):
            one, other, place = first[at], second[at], at
            while place >= gap and _is_before(one, other, first[place - gap], second[place - gap]):
                first[place], second[place] = first[place - gap], second[place - gap]
                place -= gap
            first[place], second[place] = one, other


@compiled
def _is_before(first: float, second: float, other_first: float, other_second: float) -> bool:
    return first < other_first or (first == other_first and second < other_second)
