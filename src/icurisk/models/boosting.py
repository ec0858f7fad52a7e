"""`BoostedTrees`: LightGBM with settings that follow the size of the data."""

from typing import Any

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.binary import Columns, require_number
from icurisk.models.classifier import USUAL_ROWS, BaseLearner
from icurisk.models.trees import MAX_LEAVES, Forest
from icurisk.stored import Stored, stored

TREES = 1500


def require_effort(effort: Any) -> None:
    require_number("effort", effort, 0.01, 10)


@stored("boosted_trees")
class BoostedTrees(BaseLearner):
    """Many small trees with random cuts, each on a few of the columns.

    `effort` multiplies the number of trees and divides their steps.
    """

    forest_: Stored[Forest]

    def __init__(
        self,
        effort: float = 1.0,
        categorical: Columns = (),
        emphasised: Columns = (),
        random_state: int = 0,
    ) -> None:
        self.effort = effort
        self.categorical = categorical
        self.emphasised = emphasised
        self.random_state = random_state

    def _learn(self, values: Floats, target: Floats) -> None:
        import lightgbm

        require_effort(self.effort)
        trees = round(TREES * self.effort)
        settings = _settings(len(values), values.shape[1], trees) | {"seed": self.random_state}
        # Without `keep_training_booster`, LightGBM would print the model and parse it again.
        booster = lightgbm.train(
            settings, lightgbm.Dataset(values, target), trees, keep_training_booster=True
        )
        self.forest_ = Forest.from_lightgbm(booster.model_to_string())

    def _logit(self, values: Floats) -> Floats:
        return self.forest_.total(values)


def _settings(rows: int, columns: int, trees: int) -> dict[str, Any]:
    """More rows earn larger trees, and a longer way down the gradient."""
    size = rows / USUAL_ROWS
    return {
        "objective": "cross_entropy",
        "learning_rate": min(24 * min(size**0.55, size**0.3) / trees, 0.2),
        "num_leaves": int(np.clip(round(7 * size**0.4), 3, MAX_LEAVES)),
        "min_data_in_leaf": int(np.clip(30 * size**0.5, 1, 100)),
        "feature_fraction": min(0.75 / columns**0.5 + 2 / columns, 1),
        "extra_trees": True,
        "max_bin": 31,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "verbosity": -1,
    }
