"""`Ensemble`: the default model, as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from icurisk.arrays import Floats
from icurisk.feature_sets.columns import Column
from icurisk.models.blend import INNER_FOLDS, Blend, Learner
from icurisk.models.folds import fold_numbers
from icurisk.models.learners.base_learner import checked_labels, is_wide
from icurisk.models.learners.binary import BinaryClassifier, Columns
from icurisk.models.learners.boosting import BoostedTrees, require_effort
from icurisk.models.learners.gated import GatedNetworks
from icurisk.models.learners.linear import PenalisedLogistic
from icurisk.models.usual_values import usual_values

COMPONENTS = 36
NETWORKS = 3


def base_learners(
    effort: float, wide: bool, random_state: int, categorical: Columns, emphasised: Columns
) -> dict[str, Learner]:
    """Networks join only on wide data. On a few columns they would take most of the time."""
    require_effort(effort)
    learners = {
        "trees": BoostedTrees(effort, categorical, emphasised, random_state),
        "linear": PenalisedLogistic(COMPONENTS, categorical, emphasised),
    }
    if wide and (members := int(NETWORKS * effort)):
        learners["networks"] = GatedNetworks(members, categorical, emphasised, random_state)
    return learners


@dataclass(eq=False, repr=False)
class Ensemble(BinaryClassifier):
    """The default model: boosted trees, ridge regression and, on over 80 columns, neural networks.

    The base learners are weighted and calibrated on out-of-fold predictions. Values may be
    missing. On a table's predictors it gives the same risks as `train`, up to 2,500 deaths; on
    more it may calibrate on fewer folds. On event data, `train` also computes the features, and
    passes `emphasised` and `soft_labels`.

    Parameters
    ----------
    effort : float
        From 0.01 to 10. It multiplies the number of trees and networks. Below 1/3 there are no
        networks.
    categorical : list of str or int
        Columns of numbers that are category codes, by name or position. A frame's text and
        categorical columns need no mention.
    n_jobs : int, optional
        How many base learners to fit at once. The default is one for each core.
    random_state : int
        The seed.
    emphasised : list of str or int
        A few columns, such as age, that count nine times among hundreds of correlated ones.

    Attributes
    ----------
    categories_ : dict
        The levels of a frame's text and categorical columns, by position, the most common first.

    Examples
    --------
    >>> import polars as pl
    >>> from icurisk import Ensemble
    >>> stays = pl.DataFrame({"age": [*range(20, 100)] * 5, "unit": ["medical", "surgical"] * 200})
    >>> died = [row % 7 < age // 20 for row, age in enumerate(stays["age"])]
    >>> model = Ensemble(effort=0.02).fit(stays, died)
    >>> young, old = model.predict_proba(stays[[10, 70]])[:, 1].tolist()
    >>> young < old
    True
    """

    effort: float = 1.0
    categorical: Columns = ()
    n_jobs: int | None = None
    random_state: int = 0
    emphasised: Columns = ()

    _dtype = np.float32

    def fit(self, X: Any, y: Any, groups: Any = None, soft_labels: Any = None) -> Self:
        """Fit the base learners, then their weights and the calibration.

        `groups` names each row's patient, whose rows then share a fold. The base learners learn
        `soft_labels`, from 0 to 1, in place of `y`; the calibration always uses `y`.
        """
        values, died = self._training_data(X, y)
        count = int(np.clip(np.bincount(died).min(), 2, INNER_FOLDS))
        if groups is not None:
            # As in `train`, patients are ordered by their first row, so their ids do not matter.
            _, first_rows, patient = np.unique(groups, return_index=True, return_inverse=True)
            groups = first_rows[patient]
        folds = fold_numbers(died, groups, count, self.random_state)
        roles = self._category_positions(), self._positions(self.emphasised)
        learners = base_learners(self.effort, is_wide(values.T), self.random_state, *roles)
        labels = None if soft_labels is None else checked_labels(soft_labels, len(died))
        columns = [Column("", "", () if at in roles[0] else None) for at in range(values.shape[1])]
        usual = usual_values(values, columns, np.arange(len(died)) if groups is None else groups)
        self.blend_ = Blend(learners).fit(values, died, folds, self.n_jobs, labels, usual)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class."""
        values = self._new_data(X)
        return self.blend_.logit(values)
