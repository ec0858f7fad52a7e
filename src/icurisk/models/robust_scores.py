"""`RobustScores`: hundreds of skewed columns with gaps, as a matrix that a linear model can use."""

from dataclasses import dataclass

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.encoding import MIN_MISSING
from icurisk.stored import stored

_SHARES = np.array([0.005, 0.16, 0.5, 0.84, 0.995])
_LIMIT = 3
_MEAN_DISTANCE = 0.8
_DISTANCE_WEIGHT = 0.75
_MISSING_WEIGHT = 2


@stored
@dataclass(frozen=True)
class RobustScores:
    """Each column gives a score and that score's distance from zero, so an effect can be a V.

    A score is the value held within its middle 99 %, with its tails drawn in by arcsinh, and
    standardised. Both are zero where the value is missing, and columns that go missing together
    share one flag. No step loops over columns, so a single row takes microseconds.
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
    def of(cls, values: Floats) -> "RobustScores":
        missing = np.isnan(values)
        ordered, present = np.sort(values.T, axis=1).T, (~missing).sum(axis=0)
        places = np.round(np.r_[0, _SHARES, 1][:, None] * np.maximum(present - 1, 0)).astype(int)
        marks = np.take_along_axis(ordered, places, axis=0)
        used = np.flatnonzero(marks[-1] > marks[0])
        least, low, lower, median, upper, high, most = marks[:, used] / 2
        # A rare flag would be erased by its quantiles.
        low, high = np.where(high > low, [low, high], [least, most])
        spread = np.where(upper > lower, (upper - lower) / 2, (high - low) / 4)
        # The floor keeps every ratio inside single precision.
        spread = np.maximum(spread, np.maximum((high - low) * 1e-6, 1e-30))
        drawn_in = _drawn_in(values.take(used, axis=1), low, high, median, spread)
        mean, sd = np.nanmean(drawn_in, axis=0), np.nanstd(drawn_in, axis=0) + 1e-6

        gappy = np.flatnonzero((len(values) - present >= MIN_MISSING) & (present >= MIN_MISSING))
        patterns = {np.packbits(missing[:, index]).tobytes(): index for index in gappy}
        flagged = np.array(list(patterns.values()), dtype=np.int64)
        return cls(used, low, high, median, spread, mean, sd, flagged)

    @property
    def width(self) -> int:
        return 2 * len(self.used) + len(self.flagged)

    def transform(self, values: Floats) -> Floats:
        used = values.take(self.used, axis=1)
        scores = _drawn_in(used, self.low, self.high, self.median, self.spread)
        scores = np.clip((scores - self.mean) / self.sd, -_LIMIT, _LIMIT)
        distances = (np.abs(scores) - _MEAN_DISTANCE) * _DISTANCE_WEIGHT
        flags = np.isnan(values.take(self.flagged, axis=1)) * np.float32(_MISSING_WEIGHT)
        every = np.hstack([scores, distances, flags])
        return np.where(np.isnan(every), 0, every)


def _drawn_in(values: Floats, low: Floats, high: Floats, median: Floats, spread: Floats) -> Floats:
    """Values and marks are halved, so that no difference overflows."""
    return np.arcsinh((np.clip(values / 2, low, high) - median) / spread)
