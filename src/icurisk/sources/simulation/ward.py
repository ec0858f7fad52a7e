"""A simulated unit at one moment, in which every stay is still going on."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from icurisk.sources.cohort import Cohort
from icurisk.sources.export.layout import MAPPING_FILE
from icurisk.sources.simulation.export import write_export

_MOST_HOURS = 96


def write_ward(cohorts: Iterable[Cohort], folder: Path, seed: int) -> None:
    """An export that was made this minute. The seed decides all but its clock times."""
    now = datetime.now().astimezone().replace(second=0, microsecond=0, tzinfo=None)
    write_export((going_on(cohort, now, seed) for cohort in cohorts), folder)
    mapping = f'[stays]\nexported_at = "{now:%Y-%m-%d %H:%M}"\n'
    (folder / MAPPING_FILE).write_text(mapping, encoding="utf-8", newline="\n")


def going_on(cohort: Cohort, now: datetime, seed: int) -> Cohort:
    """The stays, each cut at a random minute of its first four days, which becomes `now`."""
    lengths = cohort.stays["hours_observed"].clip(upper_bound=_MOST_HOURS).to_numpy()
    minutes = np.floor(60 * lengths * np.random.default_rng(seed).random(len(lengths)))
    hours = pl.Series(minutes / 60)
    unknown = ("died", "death_hours", "hospital_days", "survival_days", "hours_observed")
    stays = cohort.stays.with_columns(
        *(pl.lit(None, cohort.stays.schema[name]).alias(name) for name in unknown),
        # Nobody is in two beds at once.
        patient_id="stay_id",
        admission_id="stay_id",
        site=pl.first("site"),
        admitted_at=pl.lit(now) - pl.duration(minutes=pl.lit(pl.Series(minutes)).cast(pl.Int64)),
        ongoing=True,
    )
    events = cohort.events.filter(pl.col("hours") <= hours.gather(cohort.events["stay"]))
    return replace(cohort.with_events(events), stays=stays)
