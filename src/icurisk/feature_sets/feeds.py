"""The classes of inputs that arrive together, and when each of them last had a reading."""

from collections.abc import Mapping, Sequence

import polars as pl

from icurisk.feature_sets.building import in_batches
from icurisk.feature_sets.cleaning import clean, plausible_bounds
from icurisk.feature_sets.derived import readings
from icurisk.feature_sets.hourly.signals import pooled, signal
from icurisk.sources.cohort import Cohort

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
    if asked.is_empty() or not groups:
        return asked.with_columns(pl.lit(None, pl.Float64).alias(name) for name in groups)
    rows = asked["stay"].unique(maintain_order=True)

    def of_part(part: Cohort) -> pl.DataFrame:
        own = cohort.rows_of(part).cast(rows.dtype)
        found = asked.filter(pl.col("stay").is_in(own.implode()))
        usable = clean(part.events, plausible_bounds())[0].filter(pl.col("hours") >= since)
        for name, variables in groups.items():
            times = readings(usable, *variables).select("stay", "hours").unique()
            times = times.select(
                own.gather(times["stay"]).alias("stay"), pl.col("hours").alias(name)
            )
            found = found.join_asof(
                times.sort("stay", name),
                left_on="hour",
                right_on=name,
                by="stay",
                check_sortedness=False,
            )
        return found

    return pl.concat(in_batches(of_part, cohort, rows.to_numpy().astype(int), 1))
