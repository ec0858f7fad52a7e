"""Rank statistics (AUROC, AUPRC and their curves) from one sort. Tied risks stay together."""

from typing import TypedDict

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.validation.statistics.estimates import Statistic

_CURVE_POINTS = 200


class RocCurve(TypedDict):
    false_positive_rate: list[float]
    sensitivity: list[float]


class PrecisionRecallCurve(TypedDict):
    sensitivity: list[float]
    precision: list[float]


class Curves(TypedDict):
    roc: RocCurve
    precision_recall: PrecisionRecallCurve


class Ranking:
    """Deaths and survivors at each distinct risk, from the highest down."""

    def __init__(self, died: Ints, risks: Floats) -> None:
        negated, self._level = np.unique(-risks, return_inverse=True)
        self._died = died.astype(bool)
        self._risks = -negated
        self._deaths = np.bincount(self._level, died)
        self._survivors = np.bincount(self._level) - self._deaths
        self._true_positives = np.cumsum(self._deaths)
        self._false_positives = np.cumsum(self._survivors)
        self._precision = self._true_positives / (self._true_positives + self._false_positives)

    def auroc(self) -> Statistic:
        """How often a death outranks a survivor, with DeLong's variance. Ties count half."""
        deaths, survivors = self._true_positives[-1], self._false_positives[-1]
        if min(deaths, survivors) == 0:
            return Statistic.undefined(len(self._died))
        beats = 1 - (self._false_positives - self._survivors / 2) / survivors
        beaten = (self._true_positives - self._deaths / 2) / deaths
        value = float((beats * self._deaths).sum() / deaths)
        if min(deaths, survivors) == 1:
            return Statistic(value, np.zeros(len(self._died)))  # One stay shows no variance.
        influence = self._by_stay(
            (beats - value) / np.sqrt(deaths * (deaths - 1)),
            (beaten - value) / np.sqrt(survivors * (survivors - 1)),
        )
        return Statistic(value, influence, "unit")

    def auprc(self) -> Statistic:
        """Average precision: the mean, over deaths, of the precision at that death's risk."""
        deaths = self._true_positives[-1]
        if deaths == 0:
            return Statistic.undefined(len(self._died))
        value = float((self._precision * self._deaths).sum() / deaths)
        # A stay also moves the precision at every risk up to its own.
        weight = self._deaths / (self._true_positives + self._false_positives)
        gain = np.cumsum(weight[::-1])[::-1]
        loss = np.cumsum((weight * self._precision)[::-1])[::-1]
        influence = self._by_stay(self._precision - value + gain - loss, -loss) / deaths
        return Statistic(value, influence, "logit")

    def alerts(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """True and false alerts when death is predicted from each threshold up."""
        levels = np.searchsorted(-self._risks, -thresholds, side="right")
        return np.append(0.0, self._true_positives)[levels], np.append(0.0, self._false_positives)[
            levels
        ]

    def curves(self) -> Curves:
        """The ROC and precision-recall curves, thinned to points evenly spread along the ROC."""
        sensitivity = self._true_positives / self._true_positives[-1]
        false_rate = self._false_positives / self._false_positives[-1]
        steps = np.linspace(0, 2, _CURVE_POINTS)
        kept = np.unique(np.searchsorted(sensitivity + false_rate, steps))
        return {
            "roc": {
                "false_positive_rate": [0.0, *false_rate[kept].round(5).tolist()],
                "sensitivity": [0.0, *sensitivity[kept].round(5).tolist()],
            },
            "precision_recall": {
                "sensitivity": sensitivity[kept].round(5).tolist(),
                "precision": self._precision[kept].round(5).tolist(),
            },
        }

    def _by_stay(self, if_died: Floats, if_survived: Floats) -> Floats:
        return np.where(self._died, if_died[self._level], if_survived[self._level])
