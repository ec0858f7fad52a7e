"""What acting on a risk would mean: alerts at each threshold, and net benefit."""

from typing import Any

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.validation.estimates import averaged, share
from icurisk.validation.ranking import Ranking

ROUND_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7)

_DECISION_THRESHOLDS = np.arange(1, 81) / 100


def threshold_table(
    died: Ints,
    risks: Floats,
    patients: Ints | None = None,
    own: float | None = None,
    predicted: Bools | None = None,
) -> list[dict[str, Any]]:
    """A row for each round threshold, and for the model's `own`. An alert is a risk from it up.

    `predicted` stands for `own` where given: in cross-validation each fold has its own threshold,
    and the final one has seen every outcome.
    """
    dead = died.astype(bool)

    def row(threshold: float) -> dict[str, Any]:
        alerts = predicted if predicted is not None and threshold == own else risks >= threshold
        repeats = np.atleast_2d(alerts)
        shares = {
            "sensitivity": [share(alert, dead) for alert in repeats],
            "specificity": [share(~alert, ~dead) for alert in repeats],
            "precision": [share(dead, alert) for alert in repeats],
            "negative_predictive_value": [share(~dead, ~alert) for alert in repeats],
        }
        return {
            "threshold": threshold,
            "own": threshold == own,
            "alerts_per_100": float(100 * repeats.mean()),
            "deaths_caught_per_100": float(100 * (repeats & dead).mean()),
            "deaths_missed_per_100": float(100 * (~repeats & dead).mean()),
        } | {name: averaged(each).interval(patients) for name, each in shares.items()}

    return [row(threshold) for threshold in sorted({*ROUND_THRESHOLDS, *filter(None, [own])})]


def decision_curve(died: Ints, rankings: list[Ranking]) -> dict[str, list[float]]:
    """Net benefit (Vickers and Elkin 2006): true alerts less false ones at the threshold's odds."""
    odds = _DECISION_THRESHOLDS / (1 - _DECISION_THRESHOLDS)
    true, false = np.mean([ranking.alerts(_DECISION_THRESHOLDS) for ranking in rankings], axis=0)
    rate = died.mean()
    return {
        "threshold": _DECISION_THRESHOLDS.tolist(),
        "net_benefit": ((true - false * odds) / len(died)).round(6).tolist(),
        "alert_all": (rate - (1 - rate) * odds).round(6).tolist(),
    }
