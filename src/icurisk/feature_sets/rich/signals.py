"""The series that the rich set summarises: those charted, and those derived from them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.feature_sets.derived import (
    POOLED_PRESSURES,
    derived_series,
    net_urine,
    oxygen_ratio,
    readings,
    renamed,
    with_latest,
)
from icurisk.feature_sets.series import Series

SignalType = Literal["bedside", "lab", "body", "support", "urine", "organ"]

VENTILATED_RATE = "RespRateVentilated"


@dataclass(frozen=True)
class Signal:
    name: str
    kind: SignalType
    """Decides which summaries it gets."""
    label: str
    unit: str = ""
    normal: tuple[float, float] | None = None
    needs: tuple[str, ...] = ()
    """The other signals that a derived one is made from."""


DERIVED = (
    Signal("SysBP", "bedside", "Systolic pressure", "mmHg", (90, 140)),
    Signal("DiasBP", "bedside", "Diastolic pressure", "mmHg", (60, 90)),
    Signal("MeanBP", "bedside", "Mean pressure", "mmHg", (65, 105)),
    Signal("ShockIndex", "bedside", "Shock index", "HR/systolic", (0.5, 0.9), ("HR", "SysBP")),
    Signal("PulsePressure", "bedside", "Pulse pressure", "mmHg", (30, 60), ("SysBP", "DiasBP")),
    Signal("PaO2/FiO2", "lab", "PaO2/FiO2", "mmHg", (300, 500), ("PaO2", "FiO2")),
    Signal(
        "BUN/Creatinine", "lab", "Urea nitrogen/creatinine", "", (10, 20), ("BUN", "Creatinine")
    ),
    Signal(
        VENTILATED_RATE,
        "bedside",
        "Respiratory rate, ventilated stay",
        "/min",
        (12, 24),
        ("RespRate", "MechVent"),
    ),
)
ORGANS = (
    Signal("OrganFailure", "organ", "Total organ failure", "points"),
    Signal("FailedOrgans", "organ", "Organs that have failed"),
    Signal("AcutePhysiology", "organ", "Abnormal physiology", "points"),
    Signal("Lungs", "organ", "Lung failure", "points"),
    Signal("Kidneys", "organ", "Kidney failure", "points"),
    Signal("Circulation", "organ", "Circulatory failure", "points"),
)
_KINDS: dict[str, SignalType] = {
    "Height": "body",
    "Weight": "body",
    "MechVent": "support",
    "CPAP": "support",
    "Urine": "urine",
}
_DERIVED_BY_NAME = {made.name: made for made in DERIVED + ORGANS}


def signal(name: str) -> Signal:
    """A derived signal, a variable of the dictionary, or else an export's own."""
    known = variables().get(name)
    if known is None:
        return _DERIVED_BY_NAME.get(name, Signal(name, "lab", name))
    kind = _KINDS.get(name, "lab" if known.lab else "bedside")
    return Signal(name, kind, known.label, known.unit, known.normal)


@lru_cache(maxsize=8)
def signals_of(inputs: tuple[str, ...]) -> tuple[Signal, ...]:
    """The signals that these event variables give."""
    charted = [POOLED_PRESSURES.get(name, name) for name in inputs if name != "UrineIrrigant"]
    derived = [s.name for s in DERIVED if s.needs and set(s.needs) <= set(charted)]
    return tuple(map(signal, dict.fromkeys(charted + derived))) + ORGANS


def signal_series(events: pl.DataFrame, stays: int, signals: tuple[Signal, ...]) -> Series:
    """Clean events as the series of these signals."""
    charted = renamed(
        net_urine(events.select("stay", "hours", "variable", "value")), POOLED_PRESSURES
    )
    value, latest = pl.col("value"), pl.col("latest")

    def combined(name: str, lead: str, other: str, within: float, how: pl.Expr) -> pl.DataFrame:
        paired = with_latest(readings(charted, lead), readings(charted, other), within)
        return derived_series(paired, name, how)

    every = [
        _split_ventilated_rate(charted),
        oxygen_ratio(charted),
        combined("ShockIndex", "HR", "SysBP", 1, value / latest),
        combined("PulsePressure", "SysBP", "DiasBP", 0, value - latest),
        combined("BUN/Creatinine", "BUN", "Creatinine", 12, value / latest),
    ]
    return Series.of(pl.concat(every), stays, [s.name for s in signals])


def _split_ventilated_rate(events: pl.DataFrame) -> pl.DataFrame:
    """The challenge gives a respiratory rate only for stays that were never ventilated.

    If both were one series, a model trained there would treat a ventilated patient from another
    source as one who breathes without support.
    """
    ventilated = readings(events, "MechVent").filter(pl.col("value") > 0, pl.col("hours") >= 0)
    apart = (pl.col("variable") == "RespRate") & pl.col("stay").is_in(
        ventilated["stay"].unique().implode()
    )
    name = pl.lit(VENTILATED_RATE, pl.Categorical)
    return events.with_columns(variable=pl.when(apart).then(name).otherwise("variable"))
