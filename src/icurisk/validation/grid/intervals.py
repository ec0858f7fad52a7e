"""Intervals for a mean over the splits of a cross-validation."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from icurisk.arrays import Floats
from icurisk.validation.statistics.estimates import Estimate, estimate

# The most degrees of freedom that one series of differences takes from the others.
_BORROWED = 10


def mean_over_splits(values: Floats, folds: int, lowest: float = -1) -> Estimate:
    """The mean with a 95 % interval."""
    return simultaneous_intervals([values], folds, lowest)[0]


def simultaneous_intervals(
    series: Sequence[Floats], folds: int, lowest: float = -1
) -> list[Estimate]:
    """Each series' mean, with intervals that all hold with 95 % confidence (Bonferroni).

    Splits share most of their training rows, so a variance takes Nadeau and Bengio's correction:
    the ratio of test rows to training rows is added to one over the number of splits. A few splits
    estimate a variance poorly, so each is shrunk towards the pooled variance of the other series.
    Scores lie between 0 and 1, so the intervals end at `lowest` and 1.
    """
    counts = np.array([len(values) for values in series])
    squares = np.array([np.var(values) for values in series]) * counts
    intervals = []
    for values, count, own in zip(series, counts, squares, strict=True):
        mean, spare = float(np.mean(values)), (counts - 1).sum() - (count - 1)
        borrowed = min(_BORROWED, spare)
        df = count - 1 + borrowed
        if df == 0:
            intervals.append(estimate(mean))
            continue
        variance = (own + borrowed * (squares.sum() - own) / max(spare, 1)) / df
        error = np.sqrt(max(variance, 0) * (1 / count + 1 / (folds - 1)))
        half_width = float(stdtrit(df, 1 - 0.025 / len(series)) * error)
        intervals.append(estimate(mean, max(mean - half_width, lowest), min(mean + half_width, 1)))
    return intervals
