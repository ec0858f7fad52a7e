"""The series that the rich set summarises: those charted, and those derived from them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.clinical.dictionary import variables
from icurisk.feature_sets.derived import FIO2_HOLDS_HOURS, POOLED_PRESSURES, signed_irrigant
from icurisk.feature_sets.series import positions, runs_of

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
WAYS = {
    "ShockIndex": ("ratio", 1.0),
    "PulsePressure": ("difference", 0.0),
    "PaO2/FiO2": ("rounded ratio", FIO2_HOLDS_HOURS),
    "BUN/Creatinine": ("ratio", 12.0),
    # The challenge gives a respiratory rate only for stays that were never ventilated. If both
    # were one series, a model trained there would treat a ventilated patient from another source
    # as one who breathes without support.
    VENTILATED_RATE: ("ventilated", 0.0),
}
"""How each is made from the two that it needs, and by how many hours the second may be older."""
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


def signal_runs(
    events: pl.DataFrame, stays: int, signals: tuple[Signal, ...]
) -> tuple[Ints, Floats, Floats]:
    """Clean events as the `runs_of` these signals. Those of a derived one are still empty."""
    own = {one.name: position for position, one in enumerate(signals)}
    pooled = POOLED_PRESSURES | {"UrineIrrigant": "Urine"}
    own |= {source: own[name] for source, name in pooled.items() if name in own}
    position = np.array([*own.values(), -1], np.int32).take(positions(events["variable"], [*own]))
    return runs_of(signed_irrigant(events), position, stays, len(signals))
