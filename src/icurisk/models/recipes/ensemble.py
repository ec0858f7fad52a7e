"""The default model, and its boosted trees alone."""

from icurisk.feature_sets.encoding import category_positions
from icurisk.models.blend import Learner
from icurisk.models.boosting import BoostedTrees
from icurisk.models.linear import PenalisedLogistic
from icurisk.models.recipes.recipe import Design, Recipe


def _trees(design: Design) -> dict[str, Learner]:
    categorical = category_positions(design.columns)
    return {"trees": BoostedTrees(design.settings["effort"], categorical, design.seed)}


def _unlike_learners(design: Design) -> dict[str, Learner]:
    return _trees(design) | {"linear": PenalisedLogistic(category_positions(design.columns))}


RECIPES = (
    Recipe(
        "ensemble",
        "a blend of boosted trees and a penalised linear model",
        "rich",
        _unlike_learners,
        defaults={"effort": 1.0},
    ),
    Recipe("boosting", "gradient-boosted trees", "rich", _trees, defaults={"effort": 1.0}),
)
