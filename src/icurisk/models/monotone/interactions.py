"""A ridge regression that rises with each harm, with interactions among the bedside columns."""

from dataclasses import dataclass, field, replace

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.models.learners.logistic_fit import total_variance
from icurisk.models.learners.products import WithProducts, leading_directions
from icurisk.models.learners.robust_scaling import sample_rows
from icurisk.models.monotone.design import Role
from icurisk.models.monotone.learners import MonotoneLearner
from icurisk.models.monotone.ridge import SignedRidge
from icurisk.stored import Stored, stored

_COMPONENTS = 36
_INTERACTION_WEIGHT = 1.3
_SHARED_RELEVANCE, _RELEVANCE_POWER = 0.6, 0.8
# The ridge penalty for labels without noise, as a share of that for outcomes.
_LEAST_PENALTY = 0.25


@stored("signed_interactions")
@dataclass(eq=False, repr=False)
class SignedInteractions(MonotoneLearner):
    """Each score has a slope below its mean and one above it, which keep its direction.

    The products of the leading principal components of the columns that may interact join them.
    They tell, say, a deep coma just after heart surgery from one on a medical unit. Below an
    `effort` of 1/3 there are none.
    """

    slopes_: Stored[Floats] = field(init=False)
    constant_: Stored[float] = field(init=False)
    directions_: Stored[Floats] = field(init=False)
    """Columns by components."""
    centres_: Stored[Floats] = field(init=False)
    interactions_: Stored[Floats] = field(init=False)

    def _learn(self, scores: Floats, target: Floats, offset: Floats) -> None:
        of_column = {role.column: role for role in self.roles}
        roles = [of_column.get(source, Role(-1)) for source in self.design_.sources()]
        variables = np.unique([role.variable for role in roles], return_inverse=True)[1]
        columns, rising = _halves(scores), np.tile(self.design_.rising, 2)
        centre = columns.mean(axis=0)
        columns -= centre
        problem = SignedRidge(columns, target.astype(np.float32), offset.astype(np.float32), rising)
        start = np.zeros((len(centre), 1)), np.array(self.intercept_)
        slopes, intercept = problem.solved(*start, 0.7 * total_variance(columns))
        relevance = _shared(
            problem.relevance(slopes[:, 0]), np.r_[2 * variables, 2 * variables + 1]
        )
        columns *= relevance
        variance = total_variance(columns)

        free = np.tile([role.interacts and self.effort >= 1 / 3 for role in roles], 2)
        directions = _directions(columns, np.flatnonzero(free), variance)
        design = WithProducts(columns, columns @ directions)
        products = len(design.centre) - len(centre)
        problem = replace(problem, design=design.centred(), rising=np.pad(rising, (0, products)))
        slopes = np.pad(slopes / np.maximum(relevance, 0.1)[:, None], ((0, products), (0, 0)))
        penalty = variance * (_LEAST_PENALTY + (1 - _LEAST_PENALTY) * self.noise)
        slopes, intercept = (part[..., 0] for part in problem.solved(slopes, intercept, penalty))

        self.slopes_ = slopes[: len(centre)] * relevance
        self.constant_ = float(intercept - design.centre @ slopes - centre @ self.slopes_)
        self.directions_ = directions * relevance[:, None]
        self.centres_ = centre @ self.directions_
        self.interactions_ = design.interactions(slopes).astype(np.float32)

    def _logit(self, scores: Floats) -> Floats:
        # Double precision keeps a row's result independent of its batch.
        columns = _halves(scores).astype(np.float64)
        components = columns @ self.directions_ - self.centres_
        products = (components @ self.interactions_ * components).sum(axis=1)
        total: Floats = self.constant_ + columns @ self.slopes_ + products
        return total


def _halves(scores: Floats) -> Floats:
    return np.hstack([np.minimum(scores, 0), np.maximum(scores, 0)])


def _shared(relevance: Floats, groups: Ints) -> Floats:
    """Each scale, drawn towards those of its group and towards 1."""
    squares = relevance**2
    of_group = np.bincount(groups, squares)[groups] / np.bincount(groups)[groups]
    mixed = squares + _SHARED_RELEVANCE * (of_group - squares)
    scales: Floats = (mixed ** (_RELEVANCE_POWER / 2)).astype(np.float32)
    return scales


def _directions(columns: Floats, free: Ints, variance: float) -> Floats:
    """Those of the `free` columns, scaled so that products weigh about as much as all columns."""
    sample = columns[np.ix_(sample_rows(len(columns)), free)]
    count = min(_COMPONENTS, *sample.shape)
    scale = (_INTERACTION_WEIGHT**2 * variance) ** 0.25 / total_variance(sample) ** 0.5
    directions = np.zeros((columns.shape[1], count), dtype=np.float32)
    directions[free] = scale * leading_directions(sample, count)
    return directions
