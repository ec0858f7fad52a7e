"""`BoostedTrees`: LightGBM with settings that follow the size of the data."""

from collections.abc import Sequence

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.classifier import LogitClassifier
from icurisk.models.trees import Forest
from icurisk.stored import stored


@stored
class BoostedTrees(LogitClassifier):
    def __init__(
        self, effort: float = 1.0, categorical: Sequence[int] = (), random_state: int = 0
    ) -> None:
        self.effort = effort
        self.categorical = categorical
        self.random_state = random_state

    def _learn(self, values: Floats, target: Floats) -> None:
        import lightgbm

        trees = max(round(600 * self.effort), 1)
        settings = {
            "objective": "cross_entropy",
            "learning_rate": min(12 / trees, 0.3),
            "num_leaves": 12,
            "extra_trees": True,
            "max_bin": 63,
            "min_data_in_leaf": min(20, len(values) // 20 + 1),
            "feature_fraction": min(3 / np.sqrt(values.shape[1]), 1),
            "lambda_l2": 5,
            "seed": self.random_state,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
            "feature_pre_filter": False,
        }
        booster = lightgbm.train(
            settings, lightgbm.Dataset(values, target), trees, keep_training_booster=True
        )
        self.forest_ = Forest.from_lightgbm(booster.model_to_string())

    def _logit(self, values: Floats) -> Floats:
        return self.forest_.total(values)
