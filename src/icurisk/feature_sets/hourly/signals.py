"""The series that the hourly set summarises: pooled, derived, and with urine as a rate."""

from dataclasses import dataclass
from functools import cache, lru_cache

import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.clinical.harm import Feed, Harm, harms
from icurisk.feature_sets.derived import derived_series, net_urine, readings, renamed, with_latest
from icurisk.feature_sets.series import Series, positions

OXYGEN_RATIO = "PaO2/FiO2"
BEFORE_STAY_HOURS = 24.0

_FIO2_HOLDS_HOURS = 6.0
_SHIFT_HOURS = 9.0


@dataclass(frozen=True, eq=False)
class Signal:
    name: str
    label: str
    unit: str
    normal: tuple[float, float] | None
    feed: Feed
    sources: tuple[str, ...]
    """The event variables that it is made from."""
    harm: Harm | None
    """None where no direction is known to be harmful."""


@cache
def signal(name: str) -> Signal:
    """An entry of harm.toml, another variable of the dictionary, or else a source's own."""
    harm = harms().get(name)
    sources = tuple(harm.sources) if harm and harm.sources else (name,)
    known = variables().get(sources[0])
    label, unit, normal = (known.label, known.unit, known.normal) if known else (name, "", None)
    if harm is None:
        feed: Feed = "labs" if known and known.lab else "other"
        return Signal(name, label, unit, normal, feed, sources, None)
    normal = (300.0, 500.0) if name == OXYGEN_RATIO else normal
    label, unit = harm.label or label, harm.unit or unit
    return Signal(name, label, unit, normal, harm.feed, sources, harm)


@cache
def pooled() -> dict[str, str]:
    """The signal of each variable that is pooled with another."""
    return {
        source: name
        for name, harm in harms().items()
        if name != OXYGEN_RATIO
        for source in harm.sources
    }


@lru_cache(maxsize=8)
def signals_of(inputs: tuple[str, ...]) -> tuple[Signal, ...]:
    """The signals that these event variables give."""
    names = [pooled().get(name, name) for name in inputs if name != "UrineIrrigant"]
    if set(signal(OXYGEN_RATIO).sources) <= set(names):
        names.append(OXYGEN_RATIO)
    return tuple(map(signal, dict.fromkeys(names)))


def sources_of(signals: tuple[Signal, ...]) -> list[str]:
    """Every variable that is read for these signals, whether or not training had it."""
    return [*(source for one in signals for source in one.sources), "UrineIrrigant"]


def signal_series(events: pl.DataFrame, stays: int, signals: tuple[Signal, ...]) -> Series:
    """Clean events as the series of these signals, in their units."""
    factors = [harms()[name].sources[source] for source, name in pooled().items()]
    factor = pl.Series([1.0, *factors]).gather(positions(events["variable"], list(pooled())) + 1)
    scaled = events.select("stay", "hours", "variable", value=pl.col("value") * factor)
    charted = renamed(scaled, pooled()).filter(pl.col("hours") >= -BEFORE_STAY_HOURS)
    gases = with_latest(readings(charted, "PaO2"), readings(charted, "FiO2"), _FIO2_HOLDS_HOURS)
    every = [
        charted.filter(pl.col("variable") != "Urine"),
        derived_series(gases, OXYGEN_RATIO, pl.col("value") / pl.col("latest")),
        _urine_rates(readings(charted, "Urine", "UrineIrrigant").filter(pl.col("hours") >= 0)),
    ]
    return Series.of(pl.concat(every), stays, [one.name for one in signals])


def _urine_rates(entries: pl.DataFrame) -> pl.DataFrame:
    """Millilitres an hour since the entry before, net of irrigant.

    A gap far longer than the one before it is a hole in the record, and not hours without urine.
    """
    hours, value = pl.col("hours"), pl.col("value")
    drained = (
        net_urine(entries.with_columns(drained=pl.col("variable") == "Urine"))
        .sort("stay", "hours", "value")
        .with_columns(total=value.cum_sum().over("stay"))
        .filter("drained")
        .unique(["stay", "hours"], keep="last", maintain_order=True)
        .with_columns(pl.col("total").clip(0).cum_max().over("stay"))
        .with_columns(
            (pl.col("total") - pl.col("total").shift(fill_value=0)).over("stay").alias("value"),
            gap=hours.diff().over("stay"),
        )
    )
    gap, before = pl.col("gap").fill_null(hours.clip(1)), pl.col("gap").shift().over("stay")
    hole = (gap > _SHIFT_HOURS) & (gap > 3 * before)
    span = pl.when(hole).then(before.clip(1)).otherwise(gap).clip(0.5, 24)
    return derived_series(drained, "Urine", (value / span).round(6))
