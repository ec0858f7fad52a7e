"""The columns of the regression and the networks: each score below and above its mean."""

from dataclasses import dataclass

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.models.learners.logistic_fit import total_variance
from icurisk.models.monotone.design import Role
from icurisk.models.monotone.learners import MonotoneLearner
from icurisk.models.monotone.ridge import SignedRidge

_FIRST_PENALTY = 0.7
_SHARED_RELEVANCE, _RELEVANCE_POWER = 0.6, 0.8


def halves(scores: Floats) -> Floats:
    return np.hstack([np.minimum(scores, 0), np.maximum(scores, 0)])


@dataclass(frozen=True)
class ScaledHalves:
    """Centred, and scaled by the relevance that a first fit finds, as in an adaptive ridge."""

    problem: SignedRidge
    centre: Floats
    relevance: Floats
    interacting: Ints
    slopes: Floats
    """Of the first fit, for the scaled columns."""
    intercept: Floats

    @classmethod
    def of(
        cls, learner: MonotoneLearner, scores: Floats, target: Floats, offset: Floats
    ) -> ScaledHalves:
        of_column = {role.column: role for role in learner.roles}
        roles = [of_column.get(source, Role(-1)) for source in learner.design_.sources()]
        variables = np.unique([role.variable for role in roles], return_inverse=True)[1]
        columns = halves(scores)
        rising: Bools = np.tile(learner.design_.rising, 2)
        centre = columns.mean(axis=0)
        columns -= centre
        problem = SignedRidge(columns, target.astype(np.float32), offset.astype(np.float32), rising)
        start = np.zeros((len(centre), 1)), np.array(learner.intercept_)
        slopes, intercept = problem.solved(*start, _FIRST_PENALTY * total_variance(columns))
        groups = np.r_[2 * variables, 2 * variables + 1]
        relevance = _shared(problem.relevance(slopes[:, 0]), groups)
        columns *= relevance
        interacting = np.flatnonzero([role.interacts for role in roles] * 2)
        slopes = slopes / np.maximum(relevance, 0.1)[:, None]
        return cls(problem, centre, relevance, interacting, slopes, intercept)


def _shared(relevance: Floats, groups: Ints) -> Floats:
    """Each scale, drawn towards those of its group and towards 1."""
    squares = relevance**2
    of_group = np.bincount(groups, squares)[groups] / np.bincount(groups)[groups]
    mixed = squares + _SHARED_RELEVANCE * (of_group - squares)
    scales: Floats = (mixed ** (_RELEVANCE_POWER / 2)).astype(np.float32)
    return scales
