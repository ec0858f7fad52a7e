"""A ridge regression that rises with each harm, with interactions among the bedside columns."""

from dataclasses import dataclass, field, replace

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.models.learners.logistic_fit import total_variance
from icurisk.models.learners.products import WithProducts, leading_directions
from icurisk.models.learners.robust_scaling import sample_rows
from icurisk.models.monotone.halves import ScaledHalves, halves
from icurisk.models.monotone.learners import MonotoneLearner
from icurisk.stored import Stored, stored

_COMPONENTS = 36
_INTERACTION_WEIGHT = 1.3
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
        scaled = ScaledHalves.of(self, scores, target, offset)
        problem, centre, relevance = scaled.problem, scaled.centre, scaled.relevance
        columns, variance = problem.design, total_variance(problem.design)
        free = scaled.interacting if self.effort >= 1 / 3 else scaled.interacting[:0]
        directions = _directions(columns, free, variance)
        design = WithProducts(columns, columns @ directions)
        products = len(design.centre) - len(centre)
        rising = np.pad(problem.rising, (0, products))
        problem = replace(problem, design=design.centred(), rising=rising)
        start = np.pad(scaled.slopes, ((0, products), (0, 0))), scaled.intercept
        penalty = variance * (_LEAST_PENALTY + (1 - _LEAST_PENALTY) * self.noise)
        slopes, intercept = (part[..., 0] for part in problem.solved(*start, penalty))

        self.slopes_ = slopes[: len(centre)] * relevance
        self.constant_ = float(intercept - design.centre @ slopes - centre @ self.slopes_)
        self.directions_ = directions * relevance[:, None]
        self.centres_ = centre @ self.directions_
        self.interactions_ = design.interactions(slopes).astype(np.float32)

    def _logit(self, scores: Floats) -> Floats:
        # Double precision keeps a row's result independent of its batch.
        columns = halves(scores).astype(np.float64)
        components = columns @ self.directions_ - self.centres_
        products = (components @ self.interactions_ * components).sum(axis=1)
        total: Floats = self.constant_ + columns @ self.slopes_ + products
        return total


def _directions(columns: Floats, free: Ints, variance: float) -> Floats:
    """Those of the `free` columns, scaled so that products weigh about as much as all columns."""
    sample = columns[np.ix_(sample_rows(len(columns)), free)]
    count = min(_COMPONENTS, *sample.shape)
    scale = (_INTERACTION_WEIGHT**2 * variance) ** 0.25 / total_variance(sample) ** 0.5
    directions = np.zeros((columns.shape[1], count), dtype=np.float32)
    directions[free] = scale * leading_directions(sample, count)
    return directions
