"""Point metrics on plain arrays. `died` is 0 or 1; `performance` adds the intervals."""

import math
from typing import Literal

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.validation.statistics.estimates import Estimate, Statistic, share
from icurisk.validation.statistics.ranking import Ranking

Metric = Literal[
    "auroc",
    "auprc",
    "brier",
    "log_loss",
    "observed_expected",
    "calibration_slope",
    "calibration_intercept",
    "sensitivity",
    "specificity",
    "precision",
    "accuracy",
    "balanced_accuracy",
    "minimum_score",
    "event1",
]
Metrics = dict[Metric, Estimate]
"""Those from `sensitivity` on are present only where there is a threshold."""

MINIMUM_OF: dict[Metric, tuple[Metric, ...]] = {
    # Steinmeyer and Wiese take the AUROC of yes/no votes, which is the balanced accuracy.
    "minimum_score": ("sensitivity", "accuracy", "balanced_accuracy"),
    "event1": ("sensitivity", "precision"),
}
"""The metrics that are the minimum of some others."""

_EVENT2_GROUPS = 10


def auroc(died: Ints, risks: Floats) -> float:
    return Ranking(died, risks).auroc().value


def brier(died: Ints, risks: Floats) -> float:
    return float(np.mean((died - risks) ** 2))


def decision_statistics(died: Ints, predicted: Bools) -> dict[Metric, Statistic]:
    dead, alerted = died.astype(bool), predicted.astype(bool)
    sensitivity, specificity = share(alerted, dead), share(~alerted, ~dead)
    balanced = Statistic(
        (sensitivity.value + specificity.value) / 2,
        (sensitivity.influence + specificity.influence) / 2,
        "unit",
    )
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": share(dead, alerted),
        "accuracy": share(dead == alerted),
        "balanced_accuracy": balanced,
    }


def decision_metrics(died: Ints, predicted: Bools) -> dict[Metric, float | None]:
    """The metrics of yes/no predictions. Without any alert, precision and Event 1 are None."""
    values = {name: found.value for name, found in decision_statistics(died, predicted).items()}
    for name, parts in MINIMUM_OF.items():
        values[name] = float(np.min([values[part] for part in parts]))
    return {name: value if math.isfinite(value) else None for name, value in values.items()}


def event2(died: Ints, risks: Floats) -> float | None:
    """The challenge's Event 2, as its C scorer has it: H over the range of ten equal groups' risks.

    Tied risks keep the order of the rows. H grows with the number of stays.
    """
    if len(died) < _EVENT2_GROUPS:
        return None
    groups = np.array_split(np.argsort(risks, kind="stable"), _EVENT2_GROUPS)
    stays, deaths, risk = np.array([(len(g), died[g].sum(), risks[g].mean()) for g in groups]).T
    spread = risk[-1] - risk[0]
    statistic = np.sum((deaths - stays * risk) ** 2 / (stays * (risk * (1 - risk) + 0.001)))
    return float(statistic / spread) if spread > 1e-12 else None
