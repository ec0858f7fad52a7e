"""Copies of stays as a hospital that charts less, or a broken feed, would have recorded them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.clinical.harm import Feed
from icurisk.feature_sets.hourly.signals import Signal, pooled
from icurisk.feature_sets.series import positions

# For each feed: how often a copy lacks it, and the hours between its entries (0 keeps them all).
_HABITS: dict[Feed, tuple[float, tuple[int, ...]]] = {
    "vital signs": (0.08, (0, 0, 2, 4)),
    "GCS": (0.2, (0, 12, 24, 48)),
    "urine": (0.35, (0, 4, 8, 12)),
    "labs": (0.15, (0, 24)),
    "treatments": (0.25, (0,)),
    "oximetry": (0.25, (0,)),
    "other": (0.15, (0,)),
}
_GASES = ("pH", "PaO2", "PaCO2", "BaseExcess")
_LACKS_GASES, _LACKS_ONE_SIGNAL, _LACKS_EVERYTHING = 0.3, 0.08, 0.02


@dataclass(frozen=True)
class Charting:
    spacing: Floats
    """Stays by signals: the hours between entries. 0 keeps them all, and NaN none."""
    signals: tuple[Signal, ...]

    @classmethod
    def drawn(cls, stays: int, signals: tuple[Signal, ...], seed: int) -> Charting:
        rng = np.random.default_rng(seed)
        spacing = np.empty((stays, len(signals)), dtype=np.float32)
        for feed, (lacking, hours) in _HABITS.items():
            drawn = np.where(rng.random(stays) < lacking, np.nan, rng.choice(hours, stays))
            spacing[:, [one.feed == feed for one in signals]] = drawn[:, None]
        gases = np.array([one.name in _GASES for one in signals], dtype=bool)
        spacing[(rng.random((stays, 1)) < _LACKS_GASES) & gases] = np.nan
        spacing[rng.random(spacing.shape) < _LACKS_ONE_SIGNAL] = np.nan
        spacing[rng.random(stays) < _LACKS_EVERYTHING] = np.nan
        return cls(spacing, signals)

    def applied(self, events: pl.DataFrame, rows: Ints) -> pl.DataFrame:
        """What remains of the events of the stays at `rows`.

        That is each period's first reading; but for urine, its total at the last entry's time.
        """
        place = {one.name: index for index, one in enumerate(self.signals)}
        place |= {source: place[name] for source, name in pooled().items() if name in place}
        if "Urine" in place:
            place["UrineIrrigant"] = place["Urine"]
        signal = np.array([*place.values(), 0])[positions(events["variable"], list(place))]
        spacing = pl.Series("spacing", self.spacing[rows[events["stay"].to_numpy()], signal])
        events = events.select("stay", "hours", "variable", "value", spacing)
        hours, value = pl.col("hours"), pl.col("value")
        amount = pl.col("variable").is_in(["Urine", "UrineIrrigant"])
        thinned = (
            events.filter(pl.col("spacing").is_not_nan(), pl.col("spacing") > 0)
            .sort("hours", "value")
            .group_by("stay", "variable", period=hours // pl.col("spacing"))
            .agg(hours.first(), value.first(), closed=hours.last(), total=value.sum().round(6))
            .select(
                "stay",
                hours=pl.when(amount).then("closed").otherwise(hours),
                variable="variable",
                value=pl.when(amount).then("total").otherwise(value),
            )
        )
        return pl.concat([events.filter(pl.col("spacing") == 0).drop("spacing"), thinned])
