"""`Ensemble`: the default model, as a classifier of plain arrays."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.binary import BinaryClassifier
from icurisk.models.blend import INNER_FOLDS, Blend, Learner
from icurisk.models.boosting import BoostedTrees, require_effort
from icurisk.models.classifier import is_wide
from icurisk.models.folds import fold_numbers
from icurisk.models.gated import GatedNetworks
from icurisk.models.linear import PenalisedLogistic

COMPONENTS = 36
NETWORKS = 3


def base_learners(
    effort: float, wide: bool, random_state: int, **roles: Sequence[int]
) -> dict[str, Learner]:
    """Networks join only on wide data. On a few columns they would be most of the wait."""
    require_effort(effort)
    learners = {
        "trees": BoostedTrees(effort, random_state=random_state, **roles),
        "linear": PenalisedLogistic(COMPONENTS, **roles),
    }
    if wide and (members := int(NETWORKS * effort)):
        learners["networks"] = GatedNetworks(members, random_state=random_state, **roles)
    return learners


class Ensemble(BinaryClassifier):
    """Trees, a linear model and networks, weighted and calibrated on out-of-fold logits.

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
        learners = base_learners(
            self.effort, is_wide(values.T), self.random_state, categorical=self.categorical
        )
        self.blend_ = Blend(learners).fit(values, died, folds, self.n_jobs)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class."""
        values = self._new_data(X)
        return self.blend_.logit(values)
