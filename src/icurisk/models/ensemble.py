"""`Ensemble`: the default model, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.binary import BinaryClassifier, Columns
from icurisk.models.blend import INNER_FOLDS, Blend, Learner
from icurisk.models.boosting import BoostedTrees, require_effort
from icurisk.models.classifier import checked_labels, is_wide
from icurisk.models.folds import fold_numbers
from icurisk.models.gated import GatedNetworks
from icurisk.models.linear import PenalisedLogistic

COMPONENTS = 36
NETWORKS = 3


def base_learners(
    effort: float, wide: bool, random_state: int, categorical: Columns, emphasised: Columns
) -> dict[str, Learner]:
    """Networks join only on wide data. On a few columns they would be most of the wait."""
    require_effort(effort)
    learners = {
        "trees": BoostedTrees(effort, categorical, emphasised, random_state),
        "linear": PenalisedLogistic(COMPONENTS, categorical, emphasised),
    }
    if wide and (members := int(NETWORKS * effort)):
        learners["networks"] = GatedNetworks(members, categorical, emphasised, random_state)
    return learners


class Ensemble(BinaryClassifier):
    """Trees, a linear model and networks, weighted and calibrated on out-of-fold logits.

    NaN is missing, and the `categorical` columns hold codes.
    """

    _dtype = np.float32

    def __init__(
        self,
        effort: float = 1.0,
        categorical: Columns = (),
        n_jobs: int | None = None,
        random_state: int = 0,
        emphasised: Columns = (),
    ) -> None:
        self.effort = effort
        self.categorical = categorical
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.emphasised = emphasised

    def fit(self, X: Any, y: Any, groups: Any = None, soft_labels: Any = None) -> Self:
        """Fit the base learners, then their weights and the calibration.

        `groups` names each row's patient, whose rows then share a fold. The base learners learn
        `soft_labels`, from 0 to 1, in place of `y`; the calibration always uses `y`.
        """
        values, died = self._training_data(X, y)
        count = int(np.clip(np.bincount(died).min(), 2, INNER_FOLDS))
        folds = fold_numbers(died, groups, count, self.random_state)
        roles = self._category_positions(), self._positions(self.emphasised)
        learners = base_learners(self.effort, is_wide(values.T), self.random_state, *roles)
        labels = None if soft_labels is None else checked_labels(soft_labels, len(died))
        self.blend_ = Blend(learners).fit(values, died, folds, self.n_jobs, labels)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class."""
        values = self._new_data(X)
        return self.blend_.logit(values)
