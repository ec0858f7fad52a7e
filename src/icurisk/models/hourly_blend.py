"""`HourlyBlend`: a calibrated blend for each of several hours and each state of the record."""

from dataclasses import dataclass, replace

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.hourly.summaries import WINDOW_HOURS
from icurisk.models.blend import Blend, Learner
from icurisk.stored import stored

COMPLETE, SPARSE = "complete", "sparse"

# The feeds whose charting differs most between hospitals.
_HAND_CHARTED = ("GCS", "urine")
# As these are fresh for less of the time than in training, the sparse blend takes over.
_SPARSE_FROM, _SPARSE_AT = 0.8, 0.6
# Over these hours of silence, it takes half: that keeps a record with a hole calibrated.
_SILENT_HOURS = (2.0, 6.0)
_ROWS_AT_ONCE = 1024


@stored("landmark")
@dataclass(frozen=True)
class Landmark:
    """What was learnt from the stays that were in the unit at one hour."""

    hour: float
    stays: int
    deaths: int
    blends: dict[str, Blend]
    """For a complete record, a sparse one, and one without the feed of that name."""
    usual_freshness: dict[str, float]
    threshold: float


@stored("hourly_blend")
@dataclass(frozen=True)
class HourlyBlend:
    """A row's log odds are those of the two landmarks around its hour, interpolated.

    One model of all hours and gaps ranks worse at each than a model of that hour and gap. The
    weights depend on the times of readings alone, so the sum is as monotone as its terms.
    """

    landmarks: tuple[Landmark, ...]
    hour_column: int
    silent_column: int
    feed_columns: dict[str, int]
    reference_hour: float

    @property
    def usual_(self) -> None:
        """No value stands in for a missing one: the blends are trained on gaps."""

    @property
    def threshold_(self) -> float:
        return float(self.threshold_at(np.array([self.reference_hour]))[0])

    @property
    def last_hour(self) -> float:
        """A landmark that saw a whole window also serves the windows of later hours."""
        last = self.landmarks[-1].hour
        return np.inf if last >= WINDOW_HOURS else last

    @property
    def fold_learners_(self) -> list[dict[str, Learner]]:
        """None are kept: they serve audits, which need a model of the first day."""
        return []

    def with_threshold(self, threshold: float) -> HourlyBlend:
        marks = tuple(replace(mark, threshold=threshold) for mark in self.landmarks)
        return replace(self, landmarks=marks)

    def threshold_at(self, hours: Floats) -> Floats:
        thresholds = np.array([mark.threshold for mark in self.landmarks])
        between: Floats = np.interp(self._places(hours), range(len(thresholds)), thresholds)
        return between

    def death_rate_at(self, hours: Floats) -> Floats:
        """The share of deaths among the training stays that were in the unit at each hour."""
        rates: Floats = self._shares(hours) @ [mark.deaths / mark.stays for mark in self.landmarks]
        return rates

    def logit(self, values: Floats, fold: int | None = None) -> Floats:
        """Log odds of death; with `fold`, from the learners that never saw that fold."""
        total = np.zeros(len(values))
        of_landmarks = self._shares(np.nan_to_num(values[:, self.hour_column], nan=np.inf))
        for mark, of_landmark in zip(self.landmarks, of_landmarks.T, strict=True):
            for name, of_state in self._states(mark, values).items():
                share = of_landmark * of_state
                for rows in _blocks(np.flatnonzero(share)):
                    total[rows] += share[rows] * mark.blends[name].logit(values[rows], fold)
        return total

    def _shares(self, hours: Floats) -> Floats:
        """Rows by landmarks."""
        distances = self._places(hours)[:, None] - np.arange(len(self.landmarks))
        shares: Floats = np.maximum(1 - np.abs(distances), 0)
        return shares

    def _places(self, hours: Floats) -> Floats:
        """Positions among the landmarks, linear in the logarithm of the hour."""
        marks = np.log([mark.hour for mark in self.landmarks])
        return np.interp(np.log(np.maximum(hours, 1e-3, dtype=float)), marks, range(len(marks)))

    def _states(self, mark: Landmark, values: Floats) -> dict[str, Floats]:
        """Each blend's share in each row."""
        fresh = {feed: values[:, column] for feed, column in self.feed_columns.items()}
        lacks = {
            feed: np.isnan(fresh[feed]) for feed, usual in mark.usual_freshness.items() if usual
        }
        lacking = sum(lacks.values(), np.zeros(len(values)))
        sparse = np.interp(np.nan_to_num(values[:, self.silent_column]), _SILENT_HOURS, [0, 0.5])
        for feed in _HAND_CHARTED:
            if feed in lacks:
                relative = fresh[feed].astype(float) / mark.usual_freshness[feed]
                sparse = np.fmax(sparse, np.interp(relative, [_SPARSE_AT, _SPARSE_FROM], [1, 0]))
        shares = {COMPLETE: (1 - sparse) * (lacking == 0)}
        for feed in lacks:
            if feed in mark.blends:
                shares[feed] = (1 - sparse) * (lacks[feed] & (lacking == 1))
        return shares | {SPARSE: 1 - sum(shares.values(), np.zeros(len(values)))}


def _blocks(rows: Ints) -> list[Ints]:
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]
