"""`Ensemble`: the default model, as a classifier of plain arrays."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.binary import BinaryClassifier
from icurisk.models.blend import INNER_FOLDS, Blend, Learner
from icurisk.models.boosting import BoostedTrees
from icurisk.models.folds import fold_numbers
from icurisk.models.linear import PenalisedLogistic
from icurisk.stored import stored

COMPONENTS = 36


def unlike_learners(
    effort: float, categorical: Sequence[int], emphasised: Sequence[int], random_state: int
) -> dict[str, Learner]:
    return {
        "trees": BoostedTrees(effort, categorical, emphasised, random_state),
        "linear": PenalisedLogistic(COMPONENTS, categorical, emphasised),
    }


@stored
class Ensemble(BinaryClassifier):
    """Boosted trees and a penalised linear model, weighted and calibrated on out-of-fold logits.

    NaN is missing, and the `categorical` columns hold codes.
    """

    _dtype = np.float32

    def __init__(
        self,
        effort: float = 1.0,
        categorical: Sequence[int] = (),
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.effort = effort
        self.categorical = categorical
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` names each row's patient, whose rows then share a fold."""
        values, died = self._training_data(X, y)
        count = int(np.clip(np.bincount(died).min(), 2, INNER_FOLDS))
        folds = fold_numbers(died, groups, count, self.random_state)
        learners = unlike_learners(self.effort, self.categorical, (), self.random_state)
        self.blend_ = Blend(learners).fit(values, died, folds, self.n_jobs)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class."""
        values = self._new_data(X)
        return self.blend_.logit(values)
