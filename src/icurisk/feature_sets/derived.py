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
    irrigant = pl.col("variable") == "UrineIrrigant"
    signed = events.with_columns(value=pl.when(irrigant).then(-pl.col("value")).otherwise("value"))
    return renamed(signed, {"UrineIrrigant": "Urine"})


def with_latest(events: pl.DataFrame, other: pl.DataFrame, within: float | None) -> pl.DataFrame:
    """Add `latest`: the stay's last value of `other`, at most `within` hours before each event."""
    earlier = other.select("stay", "hours", latest="value").sort("stay", "hours", "latest")
    return events.sort("stay", "hours").join_asof(
        earlier, on="hours", by="stay", tolerance=within, check_sortedness=False
    )


def oxygen_ratio(events: pl.DataFrame) -> pl.DataFrame:
    """`PaO2/FiO2`, from each gas and the FiO2 then in force."""
    gases = with_latest(readings(events, "PaO2"), readings(events, "FiO2"), FIO2_HOLDS_HOURS)
    # Rounded, or 55 / 0.55 would fall just short of a cut-off at 100.
    return derived_series(gases, "PaO2/FiO2", (pl.col("value") / pl.col("latest")).round(6))
