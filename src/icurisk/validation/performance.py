"""Metrics with 95 % intervals, and paired differences between two sets of risks.

Risks are one a stay, or repeats by stays. Each repeat is scored by itself and the scores are
averaged: averaging a stay's risks first would score an ensemble that nobody trained.
"""

from collections.abc import Callable, Iterable

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.validation.statistics.calibration import (
    intercept_statistic,
    logit_of,
    observed_expected,
    slope_statistic,
)
from icurisk.validation.statistics.estimates import (
    PARTS,
    Difference,
    Estimate,
    Statistic,
    averaged,
    estimate,
    mean_of,
)
from icurisk.validation.statistics.metrics import MINIMUM_OF, Metric, Metrics, decision_statistics
from icurisk.validation.statistics.ranking import Ranking

Statistics = dict[Metric, Statistic]
Differences = dict[Metric, Difference]


def performance(
    died: Ints, risks: Floats, patients: Ints | None = None, predicted: Bools | None = None
) -> Metrics:
    """Discrimination and calibration; with yes/no predictions, the metrics of those too."""
    return intervals(statistics(died, risks, predicted), patients)


def statistics(died: Ints, risks: Floats, predicted: Bools | None = None) -> Statistics:
    found = _over_repeats(_of_risks, died, np.atleast_2d(risks))
    if predicted is not None:
        found |= _over_repeats(decision_statistics, died, np.atleast_2d(predicted))
    return found


def intervals(found: Statistics, patients: Ints | None) -> Metrics:
    metrics = {name: statistic.interval(patients) for name, statistic in found.items()}
    for name, parts in MINIMUM_OF.items():
        if all(part in metrics for part in parts):
            metrics[name] = _minimum([metrics[part] for part in parts])
    return metrics


def paired_differences(
    died: Ints, risks: Floats, other: Floats, patients: Ints | None = None
) -> Differences:
    """`risks` minus `other` on the same stays, each with its `p`. The AUROC's is DeLong's test."""
    return differences(
        comparison_statistics(died, risks), comparison_statistics(died, other), patients
    )


def comparison_statistics(died: Ints, risks: Floats) -> Statistics:
    """The statistics by which two sets of risks are compared."""
    return _over_repeats(_discrimination_and_loss, died, np.atleast_2d(risks))


def differences(ours: Statistics, theirs: Statistics, patients: Ints | None) -> Differences:
    return {name: (ours[name] - theirs[name]).wald_test(patients) for name in theirs}


def _discrimination_and_loss(died: Ints, risks: Floats) -> Statistics:
    ranking = Ranking(died, risks)
    return {
        "auroc": ranking.auroc(),
        "auprc": ranking.auprc(),
        "brier": mean_of((died - risks) ** 2, "logit"),
        "log_loss": mean_of(np.logaddexp(0, (1 - 2 * died) * logit_of(risks)), "log"),
    }


def _of_risks(died: Ints, risks: Floats) -> Statistics:
    logits = logit_of(risks)
    return _discrimination_and_loss(died, risks) | {
        "calibration_slope": slope_statistic(died, logits),
        "calibration_intercept": intercept_statistic(died, logits),
        "observed_expected": observed_expected(died, risks),
    }


def _over_repeats(
    score: Callable[[Ints, np.ndarray], Statistics], died: Ints, repeats: Iterable[np.ndarray]
) -> Statistics:
    scored = [score(died, repeat) for repeat in repeats]
    return {name: averaged([each[name] for each in scored]) for name in scored[0]}


def _minimum(parts: list[Estimate]) -> Estimate:
    """The minimum of several metrics lies between the minima of their limits, even with ties."""
    if any(part["estimate"] is None for part in parts):
        return estimate(None)
    return estimate(*(min(v for part in parts if (v := part[key]) is not None) for key in PARTS))
