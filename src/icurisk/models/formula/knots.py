"""Where a restricted cubic spline's knots go, by the rules of Harrell's `rcs`."""

import numpy as np

from icurisk.arrays import Floats

_TIED_SHARE = 0.05
_SMALL_SAMPLE = 100


def harrell_knots(ordered: Floats, count: int) -> Floats:
    """For sorted values. Ties can leave fewer knots than `count`."""
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    distinct, shares = ordered[firsts], np.diff(firsts, append=len(ordered)) / len(ordered)
    if len(distinct) <= count + 2:
        return distinct[1:-1]

    # Where many values are tied at one end and nowhere else, the knot is the next value inwards.
    only_at_ends = shares[1:-1].max() < _TIED_SHARE
    lowest = [distinct[1]] if only_at_ends and shares[0] >= _TIED_SHARE else []
    highest = [distinct[-2]] if only_at_ends and shares[-1] >= _TIED_SHARE else []
    inner = ordered[
        (ordered > max(lowest, default=-np.inf)) & (ordered < min(highest, default=np.inf))
    ]
    free = count - len(lowest) - len(highest)
    tail = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    knots = np.quantile(inner, np.linspace(tail if free > 2 else 0.5, 1 - tail, free))
    if len(np.unique(knots)) < min(free, 3):
        knots = np.quantile(inner, np.linspace(tail, 1 - tail, 2 * free))
    if free > 1 and 5 <= len(inner) < _SMALL_SAMPLE:
        knots[0] = knots[0] if lowest else inner[4]
        knots[free - 1] = knots[free - 1] if highest else inner[-5]
    return np.unique([*lowest, *knots, *highest])
