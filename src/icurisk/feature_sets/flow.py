"""Where every stay and value of a source went. Results and model files hold this under `flow`."""

from collections import Counter
from typing import TypedDict

import polars as pl

from icurisk.sources.cohort import Cohort
from icurisk.sources.source import Source

HOSPITAL_DEATH = "death in hospital"


class SourceFlow(TypedDict):
    """The part that needs no features, and that scoring reports too."""

    source: str
    layout: str
    """A label only. The next three keys say what a report needs to know about the source."""
    description: str
    time_series: bool
    long_stays_only: bool
    simulated: bool
    read: int
    excluded: dict[str, int]
    """Stays by reason, the most common first."""
    stays: int
    unread: dict[str, int]
    """Rows or values that could not be read, by reason."""
    dropped: dict[str, int]
    """Implausible values, by variable."""


class Flow(SourceFlow):
    admissions: int
    patients: int
    outcome: str
    """What reports call it, as in "risks of death in hospital"."""
    deaths: int
    remarks: list[str]


def outcome_name(source: Source, column: str | None, name: str | None) -> str:
    """The user's name for the outcome. A column is never assumed to hold hospital death."""
    if not source.user_columns:
        return HOSPITAL_DEATH
    return name or (f"death as recorded in '{column}'" if column else HOSPITAL_DEATH)


def source_flow(cohort: Cohort, reasons: pl.Series, dropped: dict[str, int]) -> SourceFlow:
    """`reasons` holds, for each stay of the cohort, why it is excluded, or null."""
    return {
        "source": cohort.name,
        "layout": cohort.source.layout,
        "description": cohort.source.description,
        "time_series": cohort.source.time_series,
        "long_stays_only": cohort.source.long_stays_only,
        "simulated": cohort.simulated,
        "read": cohort.stays.height,
        "excluded": dict(Counter(reasons.drop_nulls().to_list()).most_common()),
        "stays": reasons.null_count(),
        "unread": cohort.unread,
        "dropped": dropped,
    }
