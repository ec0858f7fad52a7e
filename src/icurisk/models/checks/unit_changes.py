"""Whether values are in another unit than in training, judged by the training quantiles alone.

A sicker or healthier population is a part of the training population, so few of its values lie
outside the training range. A changed unit puts many outside, and undoing it brings them back.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import bdtrc

from icurisk.arrays import Floats
from icurisk.clinical.dictionary import Conversion, dictionary
from icurisk.models.checks.profile import QUANTILES

_TAIL = QUANTILES[0]
_TAIL_POWER = 3
# A batch that may be in another unit has at least this share of its values in the training tails.
# Or all its values lie within this share of the training stays.
_OUTSIDE_SHARE, _NARROW = 0.06, 0.25
# Log likelihood that a conversion must gain, in all and for each value besides. A change between
# two units of the column's own variable (True) is far likelier beforehand than another (False).
_OVER_ITS_RANGE = {True: (3.0, 0.2), False: (7.0, 0.5)}
# Or this much over all the training stays, and about as much as those in its own range.
_OVER_ALL, _AT_LEAST = {True: (6.0, 0.6), False: (10.0, 2.0)}, {True: -2.0, False: 7.0}
# Where the two are that close, chance moves their difference by so much for each root of a value.
_CHANCE = {True: 1.8, False: 0.0}
# No single value, which may be a typing error, counts for more than this.
_MOST_FOR_ONE_VALUE = 12.0
_SMALLEST_SUBGROUP = 0.01
_MOST_VALUES = 400
# Values beyond this tail probability have left the training scale, whatever the unit.
_FAR, _FAR_SHARE, _FEWEST_FAR, _ALPHA = 2e-5, 0.03, 5, 1e-4
# Real populations can differ by less than this.
_LEAST_FACTOR = 1.5
_COMMON_FACTORS = (10, 100, 1000, 1e6, 12, 24, 60, 365.25)


class Change(NamedTuple):
    """New values are `factor` x training values + `offset`."""

    factor: float
    offset: float = 0.0
    units: tuple[str, str] | None = None
    """Of training and of the new values, where the variable is known."""

    def undo(self, values: Floats) -> Floats:
        return (values - self.offset) / self.factor


@dataclass(frozen=True)
class Reference:
    """The training distribution of a variable's non-zero values, since zero fits every unit.

    It is uniform between its quantiles on a logarithmic scale, and has heavy tails.
    """

    knots: Floats
    shares: Floats
    """The share of values below each knot."""
    linear_below: float
    """The scale is linear nearer to zero than this."""
    widths: tuple[float, float]
    """How far each tail reaches, on that scale."""

    @classmethod
    def of(cls, quantiles: Floats) -> Self | None:
        """None for a variable with too few distinct values to have a unit."""
        points, first, counts = np.unique(quantiles, return_index=True, return_counts=True)
        if len(points) < 3 or not np.isfinite(points).all():
            return None
        lowest, highest = np.take(QUANTILES, (first, first + counts - 1))
        shares = (lowest + highest) / 2
        if points[0] == 0:
            shares = (shares - highest[0]) / (1 - highest[0])
            # A zero may stand for "none", far below the least measured value.
            points[0] = points[1] * max((points[1] / points[2]) ** 2, 0.1)
        shares[0], shares[-1] = _TAIL, 1 - _TAIL
        linear_below = np.abs(points[points != 0]).min() / (1000 if points[0] > 0 else 2)
        knots = np.arcsinh(points / linear_below)
        least = (knots[-1] - knots[0]) / 8
        low, high = np.maximum(np.diff(knots)[[0, -1]], least)
        return cls(knots, shares, float(linear_below), (low, high))

    def share_below(self, values: Floats) -> Floats:
        scaled = np.arcsinh(values / self.linear_below)
        tail = _TAIL * self._stretch(scaled)[0] ** -_TAIL_POWER
        inside = np.interp(scaled, self.knots, self.shares)
        below = np.where(scaled < self.knots[0], tail, inside)
        return np.where(scaled > self.knots[-1], 1 - tail, below)

    def log_density(self, values: Floats) -> Floats:
        scaled = np.arcsinh(values / self.linear_below)
        stretch, width = self._stretch(scaled)
        bins = np.searchsorted(self.knots[1:-1], scaled)
        inside = (np.diff(self.shares) / np.diff(self.knots))[bins]
        tail = _TAIL * _TAIL_POWER / width * stretch ** -(_TAIL_POWER + 1)
        density = np.where(stretch > 1, tail, inside)
        logs: Floats = np.log(density) - np.log(np.hypot(values, self.linear_below))
        return logs

    def _stretch(self, scaled: Floats) -> tuple[Floats, Floats]:
        width = np.where(scaled < self.knots[0], *self.widths)
        return 1 + np.abs(scaled - scaled.clip(self.knots[0], self.knots[-1])) / width, width


def changed_unit(reference: Reference, values: Floats, changes: Sequence[Change]) -> Change | None:
    """The change that explains these values far better than any subgroup of training does."""
    values = _thinned(values[values != 0])
    below = reference.share_below(values)
    if not len(values):
        return None
    # The rival explanation: these are all the training stays within the batch's own range.
    subgroup = max(float(np.ptp(np.quantile(below, (0.01, 0.99)))), _SMALLEST_SUBGROUP)
    if _share_in_tails(below, 2 * _TAIL) < _OUTSIDE_SHARE and subgroup > _NARROW:
        return None
    as_given = reference.log_density(values) - np.log(subgroup)

    def evidence(change: Change) -> float:
        converted = reference.log_density(change.undo(values)) - np.log(change.factor)
        gains = (converted - as_given).clip(-_MOST_FOR_ONE_VALUE, _MOST_FOR_ONE_VALUE)
        known, gain, count = change.units is not None, float(gains.sum()), len(gains)
        over_range = gain - np.dot(_OVER_ITS_RANGE[known], (1, count))
        over_all = gain - count * np.log(subgroup) - np.dot(_OVER_ALL[known], (1, count))
        least = _AT_LEAST[known] - _CHANCE[known] * (count - 1) ** 0.5
        return float(max(over_range, min(over_all, gain - least)))

    fitting = {change: found for change in changes if (found := evidence(change)) > 0}
    return max(fitting, key=lambda change: (bool(change.units), fitting[change]), default=None)


def far_values(reference: Reference, values: Floats) -> Floats:
    """Those far outside the training range, if they are too many to be a few extreme patients."""
    below = reference.share_below(values)
    far = values[(np.minimum(below, 1 - below) < _FAR) & (values != 0)]
    many = len(far) >= _FEWEST_FAR and bdtrc(len(far) - 1, len(values), _FAR_SHARE) < _ALPHA
    return np.asarray(far if many else far[:0])


def _share_in_tails(below: Floats, tail: float) -> float:
    return float((np.minimum(below, 1 - below) < tail).mean())


def _thinned(values: Floats) -> Floats:
    """Evenly spaced order statistics, so that the answer does not depend on the rows' order."""
    if len(values) <= _MOST_VALUES:
        return values
    shares = (np.arange(_MOST_VALUES) + 0.5) / _MOST_VALUES
    thinned: Floats = np.quantile(values, shares, method="nearest")
    return thinned


@cache
def changes_of(variable: str, median: float | None = None) -> tuple[Change, ...]:
    """Between any two units of a variable. Training's is one in which `median` is plausible."""
    known = dictionary()[variable]
    units = {known.unit_name(name): way for name, way in known.conversions.items()}
    low, high = known.plausible
    return tuple(
        Change(_factor(old) / _factor(new), _offset(old, new), (before, after))
        for before, old in units.items()
        if median is None or low <= (median + old.offset) * _factor(old) <= high
        for after, new in units.items()
        if _offset(old, new) or not 1 / _LEAST_FACTOR < _factor(old) / _factor(new) < _LEAST_FACTOR
    )


@cache
def usual_changes() -> tuple[Change, ...]:
    """For a column of unknown meaning: the changes of every known variable, and round factors."""
    known = (change for name in dictionary() for change in changes_of(name))
    marked = {
        Change(float(f"{factor:.4g}"), round(offset, 2))
        for factor, offset, _ in known
        if offset or not 0.5 < factor < 2
    }
    return tuple(sorted(marked | {Change(f**power) for f in _COMMON_FACTORS for power in (1, -1)}))


def _factor(way: Conversion) -> float:
    return way.times / way.per


def _offset(old: Conversion, new: Conversion) -> float:
    return old.offset * _factor(old) / _factor(new) - new.offset
