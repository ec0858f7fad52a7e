"""`BoostedTrees`: LightGBM with settings that follow the size of the data."""

from dataclasses import dataclass, field

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.folds import USUAL_ROWS
from icurisk.models.learners.base_learner import BaseLearner, is_wide
from icurisk.models.learners.binary import Columns, require_number
from icurisk.models.learners.openmp import load_lightgbm
from icurisk.models.learners.trees import MAX_LEAVES, Forest
from icurisk.stored import Stored, stored

TREES = 1500
# On a long table of few columns, each tree is surer, and the last of 1,500 would only fit noise.
_LONG_ROWS, _LEAST_SHARE = 25_000, 0.45


def require_effort(effort: float) -> None:
    require_number("effort", effort, 0.01, 10)


@stored("boosted_trees")
@dataclass(eq=False, repr=False)
class BoostedTrees(BaseLearner):
    """Gradient boosting of many small trees with random splits, each on a few of the columns.

    The trees' size and number and the learning rate follow the number of rows. Values may be
    missing.

    Parameters
    ----------
    effort : float
        From 0.01 to 10. It multiplies the 675 to 1,500 trees, and divides the learning rate.
    categorical : list of str or int
        Columns of numbers that are category codes, by name or position. A frame's text and
        categorical columns need no mention.
    emphasised : list of str or int
        A few columns, such as age, that count nine times among hundreds of correlated ones.
    random_state : int
        The seed.

    Attributes
    ----------
    categories_ : dict
        The levels of a frame's text and categorical columns, by position, the most common first.

    Examples
    --------
    >>> import polars as pl
    >>> from icurisk import BoostedTrees
    >>> stays = pl.DataFrame({"age": [*range(20, 100)] * 5, "unit": ["medical", "surgical"] * 200})
    >>> died = [row % 7 < age // 20 for row, age in enumerate(stays["age"])]
    >>> model = BoostedTrees(effort=0.1).fit(stays, died)
    >>> young, old = model.predict_proba(stays[[10, 70]])[:, 1].tolist()
    >>> young < old
    True
    """

    effort: float = 1.0
    categorical: Stored[Columns] = ()
    emphasised: Stored[Columns] = ()
    random_state: int = 0

    forest_: Stored[Forest] = field(init=False)

    def _learn(self, values: Floats, target: Floats) -> None:
        lightgbm = load_lightgbm()
        require_effort(self.effort)
        share = float(np.clip((_LONG_ROWS / len(values)) ** 0.4, _LEAST_SHARE, 1))
        share = 1 if is_wide(range(self.n_features_in_)) else share
        trees = round(TREES * self.effort * share)
        settings = _settings(len(values), values.shape[1], trees, share) | {
            "seed": self.random_state
        }
        # Without `keep_training_booster`, LightGBM would print the model and parse it again.
        booster = lightgbm.train(
            settings, lightgbm.Dataset(values, target), trees, keep_training_booster=True
        )
        self.forest_ = Forest.from_lightgbm(booster.model_to_string())

    def _logit(self, values: Floats) -> Floats:
        return self.forest_.total(values)


def _settings(rows: int, columns: int, trees: int, share: float) -> dict[str, object]:
    """More rows allow larger trees and a higher learning rate.

    Where only a `share` of the trees is grown, each sees more columns and has steadier leaves.
    """
    size = rows / USUAL_ROWS
    return {
        "objective": "cross_entropy",
        "learning_rate": min(24 * min(size**0.55, size**0.3) * share**0.6 / trees, 0.2),
        "num_leaves": int(np.clip(round(7 * size**0.4), 3, MAX_LEAVES)),
        "min_data_in_leaf": int(np.clip(30 * size**0.5, 1, 100)),
        "feature_fraction": min((0.75 / columns**0.5 + 2 / columns) / share**0.7, 1),
        "lambda_l2": 90 * (1 - share),
        "extra_trees": True,
        "max_bin": 31,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "verbosity": -1,
    }
