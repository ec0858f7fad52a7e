"""The compiled loop that finds the last reading before each hour that is asked about."""

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.compiling import compiled


@compiled
def last_hours(stays: Ints, hours: Floats, starts: Ints, asked: Floats) -> Floats:
    """For each hour in `asked`, the latest of its stay's `hours` until then, or minus infinity.

    `starts` bounds each stay's run of `asked`, which rises. The readings may be in any order.
    """
    last = np.full(len(asked), -np.inf)
    for reading, stay in enumerate(stays):
        first, end = starts[stay], starts[stay + 1]
        while first < end:
            middle = (first + end) // 2
            first, end = (first, middle) if asked[middle] >= hours[reading] else (middle + 1, end)
        if first < starts[stay + 1]:
            last[first] = max(last[first], hours[reading])
    for stay in range(len(starts) - 1):
        for at in range(starts[stay] + 1, starts[stay + 1]):
            last[at] = max(last[at], last[at - 1])
    return last
