"""The harmful directions of the dictionary's variables, as scales of points."""

from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import load_data_file

Feed = Literal["vital signs", "GCS", "urine", "labs", "treatments", "oximetry", "other"]
Side = Literal["low", "high"]

GROSS = 2.0
"""The points of a grossly abnormal value. A life-threatening one has 3."""

_CROSSING = 1.1


@dataclass(frozen=True)
class Harm:
    """An entry of harm.toml, which explains each key."""

    feed: Feed
    label: str | None = None
    unit: str | None = None
    sources: dict[str, float] = field(default_factory=dict)
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    weight: float = 0.0
    lasts: float | None = None
    interacts: bool = False
    pattern: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if (np.diff([*self.low[::-1], *self.high]) <= 0).any():
            raise ValueError(f"the scales {self.low} and {self.high} must run outwards")

    @property
    def scales(self) -> dict[Side, tuple[float, ...]]:
        both: dict[Side, tuple[float, ...]] = {"low": self.low, "high": self.high}
        return {side: scale for side, scale in both.items() if scale}

    def points(self, values: Floats) -> list[Floats]:
        """The harm of each value, on each of `scales`.

        A grossly abnormal value counts as that on both sides. Otherwise a move from a fast pulse
        to one of 30 would take away the harm of the fast pulse, and could lower the risk.
        """
        own = [_points(values, scale) for scale in self.scales.values()]
        if len(own) < 2:
            return own
        worst = np.maximum(*own)
        shared = np.minimum(worst, (worst - _CROSSING) * GROSS / (GROSS - _CROSSING))
        return [np.maximum(side, shared) for side in own]


def _points(values: Floats, scale: tuple[float, ...]) -> Floats:
    """Linear between the scale's values, and for one more step after the last."""
    sign = np.sign(scale[-1] - scale[0])
    knots = np.array([*scale, 2 * scale[-1] - scale[-2]])
    points: Floats = np.interp(values * sign, knots * sign, np.arange(len(knots)))
    return points


@cache
def harms() -> dict[str, Harm]:
    return load_data_file("icurisk.clinical", "harm.toml", dict[str, Harm])
