"""Statistics with their influence functions, and the 95 % confidence intervals that follow.

Summing the influences within each patient before squaring them gives a cluster-robust variance (the
sandwich estimate; for the AUROC, DeLong's and Obuchowski's). Influences subtract for a paired
difference and average over repeats, so nothing here needs a bootstrap.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final, Literal, NotRequired, TypedDict

import numpy as np
from scipy.special import expit, logit, ndtr

from icurisk.arrays import Bools, Floats, Ints

Z = 1.959963984540054
PARTS: Final = ("estimate", "low", "high")


class Estimate(TypedDict):
    """A value with its 95 % confidence interval. What the data does not define is None."""

    estimate: float | None
    low: float | None
    high: float | None


class Difference(Estimate):
    """With the two-sided `p` for a true value of zero, and Holm's where many are tested."""

    p: float | None
    p_adjusted: NotRequired[float]


@dataclass(frozen=True)
class Statistic:
    value: float
    """NaN where the data does not define it."""
    influence: Floats
    scale: Literal["plain", "unit", "log", "logit", "share"] = "plain"
    """Where the interval is symmetric. `unit` is plain, cut at 0 and 1; `share` is Wilson's."""
    trials: float = 0
    """For a share, its denominator."""

    @classmethod
    def undefined(cls, stays: int) -> Statistic:
        return cls(math.nan, np.zeros(stays))

    def __sub__(self, other: Statistic) -> Statistic:
        return Statistic(self.value - other.value, self.influence - other.influence)

    def standard_error(self, patients: Ints | None) -> float:
        sums = self.influence if patients is None else np.bincount(patients, self.influence)
        return math.sqrt(np.square(sums).sum())

    def interval(self, patients: Ints | None = None) -> Estimate:
        """`patients` numbers each stay's patient from 0; without it, stays are independent."""
        value, error = self.value, self.standard_error(patients)
        if not math.isfinite(value):
            return estimate(None)
        if self.scale == "share":
            effective = value * (1 - value) / error**2 if error > 1e-12 else self.trials
            return estimate(value, *wilson(value, min(effective, self.trials)))
        if error < 1e-12:
            return estimate(value)
        margin = np.array([-Z, Z]) * error
        if self.scale == "log":
            return estimate(value, *(value * np.exp(margin / value)))
        if self.scale == "logit":
            return estimate(value, *expit(logit(value) + margin / (value * (1 - value))))
        limits = value + margin
        return estimate(value, *(limits.clip(0, 1) if self.scale == "unit" else limits))

    def wald_test(self, patients: Ints | None = None) -> Difference:
        error = self.standard_error(patients)
        p = float(2 * ndtr(-abs(self.value) / error)) if error >= 1e-12 else None
        interval = self.interval(patients)
        return Difference(
            estimate=interval["estimate"], low=interval["low"], high=interval["high"], p=p
        )


def estimate(value: float | None, low: float | None = None, high: float | None = None) -> Estimate:
    value, low, high = (None if part is None else float(part) for part in (value, low, high))
    return {"estimate": value, "low": low, "high": high}


def point(metric: Estimate) -> float:
    """The estimate as a number: NaN where the data does not define it."""
    return math.nan if metric["estimate"] is None else metric["estimate"]


def bounds(metric: Estimate) -> tuple[float, float]:
    """The confidence limits. Without an interval, both are the estimate."""
    low, high = metric["low"], metric["high"]
    return (point(metric), point(metric)) if low is None or high is None else (low, high)


def averaged(repeats: Sequence[Statistic]) -> Statistic:
    """The mean of one statistic over repeats on the same stays."""
    if len(repeats) == 1:
        return repeats[0]
    return replace(
        repeats[0],
        value=float(np.mean([repeat.value for repeat in repeats])),
        influence=np.mean([repeat.influence for repeat in repeats], axis=0),
        trials=float(np.mean([repeat.trials for repeat in repeats])),
    )


def mean_of(values: Floats, scale: Literal["plain", "log", "logit"] = "plain") -> Statistic:
    mean = float(values.mean())
    return Statistic(mean, (values - mean) / len(values), scale)


def share(hits: Bools, among: Bools | None = None) -> Statistic:
    """The proportion of hits among some stays (default: all)."""
    among = np.ones(len(hits), dtype=bool) if among is None else among
    trials = int(among.sum())
    if trials == 0:
        return Statistic.undefined(len(hits))
    value = int((hits & among).sum()) / trials
    return Statistic(value, among * (hits - value) / trials, "share", trials)


def wilson(value: float, trials: float) -> tuple[float, float]:
    shift = Z**2 / trials
    centre = (value + shift / 2) / (1 + shift)
    margin = math.sqrt(shift * value * (1 - value) + shift**2 / 4) / (1 + shift)
    return max(min(centre - margin, value), 0.0), min(max(centre + margin, value), 1.0)
