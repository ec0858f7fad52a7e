"""Rules for events that hold for any source. Each takes all the events of some stays."""

from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from icurisk.clinical.dictionary import variables
from icurisk.errors import InputError
from icurisk.sources.coma_scale import with_gcs_totals

DAILY_RATE = "mL/24h"
"""The `unit` of a urine volume that was worked out from a rate."""

NO_DOSE = "doses without a known unit or weight"

_NAME, _VALUE, _HOURS = pl.col("variable"), pl.col("value"), pl.col("hours")
_DAY_HOURS = 24
_MIXER = np.uint32(0x9E3779B1)
# Separate volumes rise about as often as they fall. A running total falls only when it restarts.
_FEWEST_RISES, _FEWEST_RISES_AMONG_OTHERS = 3, 12
_RISING_SHARE, _STANDARD_ERRORS = 0.64, 4


def without(
    rows: pl.DataFrame, unwanted: pl.Expr, reason: str, unread: Counter[str]
) -> pl.DataFrame:
    """The other rows. The unwanted ones are counted under their reason."""
    marks = rows.select(unwanted.fill_null(False)).to_series()
    if not marks.any():
        return rows
    unread[reason] += int(marks.sum())
    return rows.filter(~marks)


def at_whole_hours(rates: pl.DataFrame, stop: pl.Expr) -> pl.DataFrame:
    """Each row again at every whole hour of the stay after its own, and before the hour `stop`."""
    first = (_HOURS.floor() + 1).clip(lower_bound=0)
    hours = pl.int_ranges(first.cast(pl.Int64), stop.cast(pl.Int64))
    running = rates.filter(first < stop).with_columns(hours=hours)
    return running.explode("hours").cast({"hours": pl.Float64})


def plausible_weights(events: pl.DataFrame) -> pl.DataFrame:
    """The `stay`, `hours` and `weight` of those by which a dose may be divided."""
    weights = events.filter(_NAME == "Weight", _VALUE.is_between(*variables()["Weight"].plausible))
    return weights.select("stay", "hours", weight="value")


def within_stays(events: pl.DataFrame, stays: pl.DataFrame, unread: Counter[str]) -> pl.DataFrame:
    """The events without those timed after the patient's death, or after ICU discharge."""
    ends = stays.select(
        death=pl.when(pl.col("death_hours") >= 0).then("death_hours"),
        discharge=pl.when(~pl.col("ongoing")).then("hours_observed"),
    )
    for end, reason in zip(ends, ("events after death", "events after ICU discharge"), strict=True):
        # A stated length of stay and a clock time may differ in their last digits.
        late = events["hours"].to_numpy() > (end.to_numpy() + 1e-6).take(events["stay"].to_numpy())
        if late.any():
            unread[reason] += int(late.sum())
            events = events.filter(~late)
    return events


def without_duplicates(events: pl.DataFrame, unread: Counter[str]) -> pl.DataFrame:
    """Each event of a `series` once. Different values at one time all count."""
    key = pl.struct("stay", "hours", "series", "value")
    # Sorting hashes finds the few suspects far sooner than a hash table of whole rows would.
    hashes = pl.Series(_hashes(events))
    ordered = np.sort(hashes.to_numpy())
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return events
    suspects = events.with_row_index().filter(hashes.is_in(pl.Series(repeated).implode()))
    repeats = suspects.filter(~key.is_first_distinct(), pl.col("series").is_not_null())["index"]
    unread["exact duplicates of events"] += len(repeats)
    return events.filter(pl.repeat(True, events.height, eager=True).scatter(repeats, False))


def _hashes(events: pl.DataFrame) -> NDArray[np.uint32]:
    hashes = events["stay"].to_numpy() << 16 ^ events["series"].fill_null(0).to_numpy()
    for name in ("hours", "value"):
        for half in events[name].to_numpy().view(np.uint32).reshape(-1, 2).T:
            hashes *= _MIXER
            hashes ^= hashes >> 15
            hashes += half
    return hashes  # type: ignore[no-any-return]


def rises_and_falls(urine: pl.DataFrame) -> pl.DataFrame:
    """For each stay, how often its readings rise and fall, and the first of them."""
    return (
        _steps(urine.select("stay", "hours", "value"))
        .group_by("stay")
        .agg(
            rises=(pl.col("step") > 0).sum().cast(pl.Int64),
            falls=(pl.col("step") < 0).sum().cast(pl.Int64),
            first=_VALUE.head(5),
        )
    )


def refuse_running_totals(counts: pl.DataFrame, stays: pl.DataFrame, place: str) -> None:
    """Stop if readings add up through the day, in all stays, one site or one long stay.

    `counts` holds the `rises_and_falls` of the whole source.
    """
    counts = counts.with_columns(site=stays["site"].gather(counts["stay"])).sort("stay")
    rises, falls = pl.col("rises"), pl.col("falls")
    only_rising = (rises > _FEWEST_RISES) & (falls == 0)
    mostly_rising = (rises > _RISING_SHARE * (rises + falls)) & (
        rises - falls > _STANDARD_ERRORS * (rises + falls).sqrt()
    )
    together = (pl.col("rises", "falls").sum(), pl.col("stay").sort_by("rises").last())
    suspects = (
        counts.select(together).filter(only_rising | mostly_rising),
        counts.group_by("site").agg(together).filter(mostly_rising).sort("site"),
        counts.filter(rises >= _FEWEST_RISES_AMONG_OTHERS, falls == 0),
    )
    for found in suspects:
        if found.height:
            stay = found["stay"][0]
            values = ", ".join(f"{value:g}" for value in counts.filter(stay=stay)["first"][0])
            seen, example = f"{place}: looks like a running total", stays["stay_id"][stay]
            advice = (
                "so its sum would be far too large. In the variable's mapping, say "
                "running_total = true, or false if these are separate volumes."
            )
            raise InputError(
                f"{seen}, as in stay {example} ({values}), {advice}",
                without_ids=f"{seen}, {advice}",
            )


def from_running_totals(readings: pl.DataFrame) -> pl.DataFrame:
    """What each reading adds to the one before. A lower one starts a new total."""
    added = pl.when(pl.col("step") >= 0).then("step").otherwise(_VALUE)
    return _steps(readings).with_columns(value=added.round(6)).drop("step")


def with_urine_volumes(events: pl.DataFrame, unread: Counter[str]) -> pl.DataFrame:
    """The events with each `UrinePerDay` as the volume since the last one, or since admission."""
    is_rate = events["variable"] == "UrinePerDay"
    if not is_rate.any():
        return events
    rates, others = events.filter(is_rate), events.filter(~is_rate)
    # A daily total beside the volumes that make it up would count them twice.
    charted = others.filter(_NAME == "Urine")["stay"].unique()
    usable = rates.filter(~pl.col("stay").is_in(charted.implode()), _HOURS > 0)
    unread["urine rates beside volumes, or before admission"] += rates.height - usable.height
    means = usable.with_columns(_VALUE.mean().over("stay", "hours"))
    since = (_HOURS - _HOURS.shift(fill_value=0).over("stay")).clip(upper_bound=_DAY_HOURS)
    volumes = (
        means.unique(["stay", "hours"], maintain_order=True)
        .sort("stay", "hours")
        .with_columns(
            variable=pl.lit("Urine", events.schema["variable"]),
            value=_VALUE * since / _DAY_HOURS,
            unit=pl.lit(DAILY_RATE, events.schema["unit"]),
        )
    )
    return pl.concat([others, volumes])


def _steps(readings: pl.DataFrame) -> pl.DataFrame:
    """The readings in order, each with its `step` from the last. Those of one time have none."""
    same_stay = pl.col("stay") == pl.col("stay").shift()
    step = pl.when(same_stay).then(pl.when(_HOURS.diff() > 0).then(_VALUE.diff()).otherwise(0))
    return readings.sort("stay", "hours", "value").with_columns(step=step)


SHARED_RULES = (
    within_stays,
    lambda events, _stays, unread: with_urine_volumes(events, unread),
    lambda events, _stays, unread: with_gcs_totals(events, unread),
)
"""What the engine applies to each partition of any source, in this order."""
