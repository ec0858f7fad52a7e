"""Hundreds of skewed columns with missing values, scaled for a linear model or a network."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.columns import MIN_MISSING
from icurisk.models.learners.logistic_fit import fit_ridge, total_variance
from icurisk.stored import stored

_QUANTILES = np.array([0.005, 0.16, 0.5, 0.84, 0.995])
LIMIT = 3
_MEAN_ABSOLUTE = 0.8
_ABSOLUTE_WEIGHT = 0.75
_MISSING_WEIGHT = 2
_RELEVANCE_POWER = 0.65
_SAMPLE_ROWS = 12_000
_BLOCK_CELLS, _LEAST_BLOCK_ROWS = 2**15, 256


@stored("robust_scaling")
@dataclass(frozen=True)
class RobustScaling:
    """Each column gives a robust z-score and its absolute value, so that an effect can be V-shaped.

    The value is clipped to its middle 99 %, transformed by arcsinh, and standardised.
    Both are zero where the value is missing, and columns that are missing together share one
    indicator. No step loops over columns, so a single row takes microseconds.
    """

    used: Ints
    """The columns that vary."""
    low: Floats
    high: Floats
    median: Floats
    spread: Floats
    mean: Floats
    sd: Floats
    flagged: Ints

    @classmethod
    def of(cls, values: Floats) -> RobustScaling:
        missing = np.isnan(values)
        ordered, present = np.sort(values.T, axis=1).T, (~missing).sum(axis=0)
        places = np.round(np.r_[0, _QUANTILES, 1][:, None] * np.maximum(present - 1, 0)).astype(int)
        quantiles = np.take_along_axis(ordered, places, axis=0)
        used = np.flatnonzero(quantiles[-1] > quantiles[0])
        least, low, lower, median, upper, high, most = quantiles[:, used] / 2
        # A rare flag would be erased by its quantiles.
        low, high = np.where(high > low, [low, high], [least, most])
        spread = np.where(upper > lower, (upper - lower) / 2, (high - low) / 4)
        # The floor keeps every ratio inside single precision.
        spread = np.maximum(spread, np.maximum((high - low) * 1e-6, 1e-30))
        compressed = _compressed(values.take(used, axis=1), low, high, median, spread)
        mean, sd = np.nanmean(compressed, axis=0), np.nanstd(compressed, axis=0) + 1e-6

        incomplete = np.flatnonzero(
            (len(values) - present >= MIN_MISSING) & (present >= MIN_MISSING)
        )
        patterns = {np.packbits(missing[:, index]).tobytes(): index for index in incomplete}
        flagged = np.array(list(patterns.values()), dtype=np.int64)
        return cls(used, low, high, median, spread, mean, sd, flagged)

    def transform(self, values: Floats) -> Floats:
        used = values.take(self.used, axis=1)
        scores = _compressed(used, self.low, self.high, self.median, self.spread)
        scores = np.clip((scores - self.mean) / self.sd, -LIMIT, LIMIT)
        absolute = (np.abs(scores) - _MEAN_ABSOLUTE) * _ABSOLUTE_WEIGHT
        flags = np.isnan(values.take(self.flagged, axis=1)) * np.float32(_MISSING_WEIGHT)
        every = np.hstack([scores, absolute, flags])
        return np.where(np.isnan(every), 0, every)


@stored("weighted_scaling")
@dataclass(frozen=True)
class WeightedScaling:
    """`RobustScaling` for an adaptive ridge: columns with signal are scaled up."""

    scaling: RobustScaling
    centre: Floats
    relevance: Floats

    @classmethod
    def of(cls, values: Floats, target: Floats) -> WeightedScaling:
        rows = sample_rows(len(values))
        sample = values[rows]
        scaling = RobustScaling.of(sample)
        centred = np.concatenate([scaling.transform(block) for block in blocks(sample)])
        centre = centred.mean(axis=0)
        centred -= centre
        return cls(scaling, centre, _relevance(centred, target[rows]))

    def transform(self, values: Floats) -> Floats:
        weighted: Floats = (self.scaling.transform(values) - self.centre) * self.relevance
        return weighted

    def matrix(self, values: Floats, spare_columns: int = 0) -> Floats:
        """Like `transform`, with no large temporary, and with columns of zeros at the end."""
        matrix = np.zeros((len(values), len(self.centre) + spare_columns), dtype=np.float32)
        start = 0
        for block in blocks(values):
            matrix[start : start + len(block), : len(self.centre)] = self.transform(block)
            start += len(block)
        return matrix


def sample_rows(rows: int) -> Ints:
    """Enough rows from which to learn scales and directions."""
    return np.random.default_rng(0).permutation(rows)[:_SAMPLE_ROWS]


def blocks(values: Floats) -> Iterator[Floats]:
    """Views small enough to stay in the processor's cache."""
    step = max(_BLOCK_CELLS // max(values.shape[1], 1), _LEAST_BLOCK_ROWS)
    return (values[start : start + step] for start in range(0, len(values), step))


def _relevance(centred: Floats, target: Floats) -> Floats:
    """A scale for each column, from its ridge coefficient and its correlation with the target."""
    slopes = fit_ridge(centred, target, 0.7 * total_variance(centred))[1]
    covariance = (target - target.mean()).astype(np.float32) @ centred
    return relevance_scales(slopes, covariance / (centred.std(axis=0) + 0.1))


def relevance_scales(slopes: Floats, correlations: Floats) -> Floats:
    """Both kinds of evidence count alike. The scales have a root mean square of 1."""
    evidence = np.abs([slopes, correlations]) + 1e-12
    scale = (evidence / evidence.sum(axis=1, keepdims=True)).sum(axis=0) ** _RELEVANCE_POWER
    relevance: Floats = (scale * len(scale) ** 0.5 / np.linalg.norm(scale)).astype(np.float32)
    return relevance


def _compressed(
    values: Floats, low: Floats, high: Floats, median: Floats, spread: Floats
) -> Floats:
    """Values and quantiles are halved, so that no difference overflows."""
    return np.arcsinh((np.clip(values / 2, low, high) - median) / spread)
