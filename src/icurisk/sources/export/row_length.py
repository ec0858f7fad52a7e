"""How long after its time a flowsheet's row is known, where the mapping does not say.

Rows at regular steps usually sum up the step that follows, as `floor` and `resample` leave them.
"""

from collections import Counter
from collections.abc import Iterable
from math import gcd

import numpy as np

from icurisk.errors import InputError
from icurisk.sources.export.batches import Batch
from icurisk.sources.export.placing import Evidence, Placer

_HOUR, _SHORTEST_STEP = 3600, 900
# Fewer rows may lie several hours apart by chance.
_FEWEST_FOR_A_LONG_STEP = 30


def row_hours(place: str, batches: Iterable[Batch], placer: Placer, stays: int) -> float:
    """The step on which all rows of each stay lie, or 0 at the first sign that there is none."""
    origins, step, steps = np.full(stays, np.nan), 0, 0
    for batch in batches:
        places = placer.place(batch, Counter(), Evidence())[1]
        stay, seconds = places["stay"].to_numpy(), np.round(places["hours"].to_numpy() * _HOUR)
        new = np.isnan(origins[stay])
        origins[stay[new]] = seconds[new]
        apart = (seconds - origins[stay]).astype(np.int64)
        step, steps = gcd(step, int(np.gcd.reduce(apart))), steps + int(np.count_nonzero(apart))
        if gcd(step, _HOUR) < _SHORTEST_STEP:
            return 0.0
    if step > _HOUR and steps >= _FEWEST_FOR_A_LONG_STEP:
        raise InputError(
            f"{place}: its rows are {step / _HOUR:g} hours apart. In the mapping, say row_hours = "
            f"{step / _HOUR:g} under [events] if a row sums up the hours after its time, or "
            "row_hours = 0 if its values were known at that time."
        )
    return gcd(step, _HOUR) / _HOUR
