"""What acting on a risk would mean: alerts at each threshold, and net benefit."""

from typing import TypedDict

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.validation.statistics.estimates import Estimate, averaged, share
from icurisk.validation.statistics.ranking import Ranking

ROUND_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7)

_DECISION_THRESHOLDS = np.arange(1, 81) / 100


class ThresholdRow(TypedDict):
    threshold: float
    own: bool
    alerts_per_100: float
    deaths_caught_per_100: float
    deaths_missed_per_100: float
    sensitivity: Estimate
    specificity: Estimate
    precision: Estimate
    negative_predictive_value: Estimate


class DecisionCurve(TypedDict):
    threshold: list[float]
    net_benefit: list[float]
    alert_all: list[float]


def threshold_table(
    died: Ints,
    risks: Floats,
    patients: Ints | None = None,
    own: float | None = None,
    predicted: Bools | None = None,
) -> list[ThresholdRow]:
    """A row for each round threshold, and for the model's `own`. Risks at or above it alert.

    `predicted` stands for `own` where given: in cross-validation each fold has its own threshold,
    and the final one has seen every outcome.
    """
    dead = died.astype(bool)

    def proportion(hits: Bools, among: Bools) -> Estimate:
        repeats = zip(*np.broadcast_arrays(hits, among), strict=True)
        return averaged([share(*repeat) for repeat in repeats]).interval(patients)

    def row(threshold: float) -> ThresholdRow:
        alerts = predicted if predicted is not None and threshold == own else risks >= threshold
        repeats = np.atleast_2d(alerts)
        return {
            "threshold": threshold,
            "own": threshold == own,
            "alerts_per_100": float(100 * repeats.mean()),
            "deaths_caught_per_100": float(100 * (repeats & dead).mean()),
            "deaths_missed_per_100": float(100 * (~repeats & dead).mean()),
            "sensitivity": proportion(repeats, dead),
            "specificity": proportion(~repeats, ~dead),
            "precision": proportion(dead, repeats),
            "negative_predictive_value": proportion(~dead, ~repeats),
        }

    return [row(threshold) for threshold in sorted({*ROUND_THRESHOLDS, *filter(None, [own])})]


def decision_curve(died: Ints, rankings: list[Ranking]) -> DecisionCurve:
    """Net benefit (Vickers and Elkin 2006): true minus odds-weighted false positives."""
    odds = _DECISION_THRESHOLDS / (1 - _DECISION_THRESHOLDS)
    true, false = np.mean([ranking.alerts(_DECISION_THRESHOLDS) for ranking in rankings], axis=0)
    rate = died.mean()
    return {
        "threshold": _DECISION_THRESHOLDS.tolist(),
        "net_benefit": ((true - false * odds) / len(died)).round(6).tolist(),
        "alert_all": (rate - (1 - rate) * odds).round(6).tolist(),
    }
