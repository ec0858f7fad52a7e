"""The classes of inputs that arrive together, and when each of them last had a reading."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.feature_sets.building import in_batches
from icurisk.feature_sets.cleaning import outside, plausible_bounds
from icurisk.feature_sets.hourly.signals import pooled, signal
from icurisk.sources.cohort import Cohort
lazy from icurisk.feature_sets.last_readings import last_hours

LATE_HOURS = {"vital signs": 6.0, "GCS": 24.0, "urine": 24.0, "labs": 36.0}
"""Each feed, and the age from which its latest reading is older than usual charting explains."""


def sources_of_input(name: str) -> tuple[str, ...]:
    """The variables that can stand for one another, such as a line's and a cuff's pressure."""
    return signal(pooled().get(name, name)).sources


def feeds_of_inputs(inputs: Sequence[str]) -> dict[str, list[str]]:
    """The event variables of each feed that these inputs belong to."""
    found: dict[str, list[str]] = {feed: [] for feed in LATE_HOURS}
    for name in inputs:
        found.get(signal(pooled().get(name, name)).feed, []).extend(sources_of_input(name))
    return {feed: names for feed, names in found.items() if names}


def with_last_readings(
    cohort: Cohort, asked: pl.DataFrame, groups: Mapping[str, Sequence[str]], since: float = 0.0
) -> pl.DataFrame:
    """Add a column for each group of variables: the hour of its last plausible reading, or null.

    `asked` has `stay` and `hour`, in rising order. No reading after that hour counts.
    """
    assert asked["stay"].is_sorted()
    if asked.is_empty() or not groups:
        return asked.with_columns(pl.lit(None, pl.Float64).alias(name) for name in groups)
    stay, hour = asked["stay"].to_numpy(), asked["hour"].cast(pl.Float64).to_numpy()

    def of_part(part: Cohort) -> Floats:
        own = cohort.rows_of(part).to_numpy()
        starts = stay.searchsorted(np.append(own, own[-1] + 1))
        runs = starts - starts[0], hour[starts[0] : starts[-1]].copy()
        events = part.events
        stays, hours = events["stay"].to_numpy(), events["hours"].to_numpy()
        usable = (hours >= since) & ~outside(events, plausible_bounds()).to_numpy()
        chosen = (usable & events["variable"].is_in(names).to_numpy() for names in groups.values())
        return np.array([last_hours(stays[each], hours[each], *runs) for each in chosen])

    found = np.hstack(in_batches(of_part, cohort, np.unique(stay).astype(int), 1))
    found[np.isinf(found)] = np.nan
    return asked.with_columns(
        pl.Series(name, last, nan_to_null=True) for name, last in zip(groups, found, strict=True)
    )
