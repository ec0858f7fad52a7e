"""Series that several feature sets derive from the charted ones. Each takes and gives events."""

from collections.abc import Mapping

import polars as pl

from icurisk.feature_sets.series import positions

POOLED_PRESSURES = {
    "SysABP": "SysBP",
    "NISysABP": "SysBP",
    "DiasABP": "DiasBP",
    "NIDiasABP": "DiasBP",
    "MAP": "MeanBP",
    "NIMAP": "MeanBP",
}
INVASIVE_PRESSURES = ("SysABP", "DiasABP", "MAP")

FIO2_HOLDS_HOURS = 4.0


def readings(events: pl.DataFrame, *names: str) -> pl.DataFrame:
    return events.filter(pl.col("variable").is_in(names))


def derived_series(events: pl.DataFrame, name: str, value: pl.Expr) -> pl.DataFrame:
    """A new series at the times of these events, ready to be joined to the others."""
    variable = pl.lit(name, pl.Categorical)
    return events.select("stay", "hours", variable=variable, value=value).drop_nulls("value")


def renamed(events: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame:
    """The events with some variables renamed; those given one name become one series."""
    position = pl.Series(positions(events["variable"], list(names)))
    new = pl.Series(list(names.values()), dtype=pl.Categorical).gather(position)
    return events.with_columns(variable=new.zip_with(position >= 0, events["variable"]))


def net_urine(events: pl.DataFrame) -> pl.DataFrame:
    """The events with bladder irrigant as negative urine. Clip any total of it at zero."""
    return renamed(signed_irrigant(events), {"UrineIrrigant": "Urine"})


def signed_irrigant(events: pl.DataFrame) -> pl.DataFrame:
    irrigant, value = events["variable"] == "UrineIrrigant", events["value"]
    return events.with_columns((-value).zip_with(irrigant, value)) if irrigant.any() else events


def with_latest(events: pl.DataFrame, other: pl.DataFrame, within: float | None) -> pl.DataFrame:
    """Add `latest`: the stay's last value of `other`, at most `within` hours before each event."""
    earlier = other.select("stay", "hours", latest="value").sort("stay", "hours", "latest")
    return events.sort("stay", "hours").join_asof(
        earlier, on="hours", by="stay", tolerance=within, check_sortedness=False
    )
