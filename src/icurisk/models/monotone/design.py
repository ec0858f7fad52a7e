"""What the monotone learners know of their columns, and the matrix that they make from them."""

from dataclasses import dataclass, field

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.columns import MIN_MISSING, common_levels, one_hot
from icurisk.stored import stored

_TAIL = 0.002
_SAMPLE_ROWS = 4096
# A score is drawn in by a logarithm beyond so many standard deviations.
_FAR = 2.0
# The log odds that a latest reading adds at so many points of harm, whatever training showed.
_DANGER_POINTS, _DANGER_ODDS = (2.5, 3.0, 4.0), (0.0, 0.65, 1.0)


@dataclass(frozen=True)
class Role:
    """How a learner uses one column of the feature matrix."""

    column: int
    direction: int = 0
    """1 if a higher value never lowers the risk, -1 if it never raises it, and 0 if it may."""
    category: bool = False
    copies: int = 1
    """Among hundreds of correlated columns, a lone one such as age must count several times."""
    presence: int | None = None
    """The direction of having a value at all. None if that says nothing."""
    totals: dict[str, float] = field(default_factory=dict)
    """Its weight in each sum of columns. The columns of a sum share their direction."""
    floor: float = 0.0
    """Only what lies above this counts in a sum."""
    danger: float | None = None
    """For points of harm that can threaten life, what is added to them in the fixed prior."""
    slope: float = 0.0
    """Log odds for each unit above its mean, which are not learnt."""
    variable: str = ""
    """Columns of one variable share the evidence of their relevance."""
    interacts: bool = False
    """Whether it may join products, which have no direction."""


@stored("monotone_design")
@dataclass(frozen=True)
class MonotoneDesign:
    """Standard scores of the numbers and their sums, then flags of presence, then levels.

    A missing number stands at its mean. Each column that has a direction is turned so that higher
    is worse, and every step keeps the order of values.
    """

    numeric: Ints
    floors: Floats
    sums: Floats
    """Numbers by sums."""
    low: Floats
    high: Floats
    mean: Floats
    scale: Floats
    flagged: Ints
    categorical: Ints
    levels: list[Floats]
    expanded: Ints
    """The columns that vary, each as often as it has copies."""
    rising: Bools
    """For each column of the result, whether the risk must not fall with it."""
    dangerous: Ints
    danger_points: Floats
    slopes: Floats

    @classmethod
    def of(cls, values: Floats, roles: tuple[Role, ...]) -> MonotoneDesign:
        numbers = [role for role in roles if not role.category]
        categories = [role for role in roles if role.category]
        sign_of_sum = {name: role.direction for role in numbers for name in role.totals}
        sums = np.array([[r.totals.get(name, 0.0) for name in sign_of_sum] for r in numbers])
        sums = sums.reshape(len(numbers), len(sign_of_sum))
        floors = np.array([role.floor for role in numbers], dtype=np.float32)
        numeric = np.array([role.column for role in numbers], dtype=np.int64)
        sample = values[:: -(-len(values) // _SAMPLE_ROWS)]
        low, high, mean, sd = _moments(_with_sums(sample.take(numeric, axis=1), floors, sums))
        signs = np.array([*(role.direction for role in numbers), *sign_of_sum.values()])

        absent = np.isnan(values).sum(axis=0)
        varies = np.minimum(absent, len(values) - absent) >= MIN_MISSING
        flags = [role for role in roles if role.presence is not None and varies[role.column]]
        levels = [common_levels(values[:, role.column]) for role in categories]
        sizes = [len(one) for one in levels]
        copies = np.r_[
            np.r_[[role.copies for role in numbers], np.ones(len(sign_of_sum))] * (high > low),
            np.ones(len(flags)),
            np.repeat([role.copies for role in categories], sizes),
        ].astype(int)
        rising = np.r_[signs != 0, [role.presence == 1 for role in flags], np.zeros(sum(sizes))]
        expanded = np.repeat(np.arange(len(copies)), copies) if copies.any() else np.zeros(1, int)
        return cls(
            numeric,
            floors,
            sums,
            low,
            high,
            mean,
            np.where(signs < 0, -1 / sd, 1 / sd).astype(np.float32),
            np.array([role.column for role in flags], dtype=np.int64),
            np.array([role.column for role in categories], dtype=np.int64),
            levels,
            expanded,
            rising.astype(bool)[expanded],
            np.array([role.column for role in roles if role.danger is not None], dtype=np.int64),
            np.array([role.danger for role in roles if role.danger is not None], dtype=float),
            np.array([role.slope for role in numbers]),
        )

    def transform(self, values: Floats) -> Floats:
        numbers = _with_sums(values.take(self.numeric, axis=1), self.floors, self.sums)
        scores = (numbers.clip(self.low, self.high) - self.mean) * self.scale
        scores[np.isnan(scores)] = 0
        far = np.abs(scores) > _FAR
        scores[far] = np.copysign(_FAR + np.log1p(np.abs(scores[far]) - _FAR), scores[far])
        present = ~np.isnan(values.take(self.flagged, axis=1))
        levels = [
            _indicators(values[:, column], own)
            for column, own in zip(self.categorical, self.levels, strict=True)
        ]
        every = np.hstack([scores, 2 * present, *levels], dtype=np.float32)
        return every.take(self.expanded, axis=1)

    def danger(self, values: Floats) -> Floats:
        """The fixed prior for readings so extreme that training hardly ever sees them."""
        points = np.nan_to_num(values.take(self.dangerous, axis=1)) + self.danger_points
        # Less than their sum, since one faulty line can give several such readings.
        total: Floats = np.linalg.norm(np.interp(points, _DANGER_POINTS, _DANGER_ODDS), axis=1)
        return total

    def prior(self, values: Floats) -> Floats:
        """The log odds of the fixed slopes."""
        own = np.flatnonzero(self.slopes)
        above = np.nan_to_num(values.take(self.numeric[own], axis=1) - self.mean[own])
        total: Floats = (above * self.slopes[own]).sum(axis=1)
        return total

    def sources(self) -> Ints:
        """For each column of the result, the column that it comes from; -1 for a sum."""
        levels = np.repeat(self.categorical, [len(own) for own in self.levels])
        sums = np.full(self.sums.shape[1], -1)
        return np.concatenate([self.numeric, sums, self.flagged, levels])[self.expanded]


def _indicators(codes: Floats, levels: Floats) -> Floats:
    """A missing or new level lies between the known ones."""
    return 2 * one_hot(codes, levels, np.asarray(1 / len(levels)))


def _with_sums(numbers: Floats, floors: Floats, sums: Floats) -> Floats:
    summed = np.flatnonzero(sums.any(axis=1))
    totals = np.fmax(numbers[:, summed] - floors[summed], 0) @ sums[summed]
    return np.hstack([numbers, totals], dtype=np.float32)


def _moments(numbers: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each column's bounds without its far tails, and its mean and deviation within them."""
    ordered, count = np.sort(numbers.T, axis=1).T, (~np.isnan(numbers)).sum(axis=0)
    places = np.round(np.outer([0, _TAIL, 1 - _TAIL, 1], np.maximum(count - 1, 0))).astype(int)
    least, low, high, most = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
    # A rare flag would be erased by its quantiles.
    low, high = np.where(high > low, [low, high], [least, most])
    held, rows = numbers.clip(low, high).astype(np.float64), np.maximum(count, 1)
    mean = np.nansum(held, axis=0) / rows
    sd = np.sqrt(np.nansum((held - mean) ** 2, axis=0) / rows)
    return low, high, mean.astype(np.float32), np.maximum(sd, 1e-30)
