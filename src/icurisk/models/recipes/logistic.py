"""Logistic regression."""

from icurisk.feature_sets.encoding import category_positions
from icurisk.models.blend import Learner
from icurisk.models.linear import PenalisedLogistic
from icurisk.models.recipes.recipe import Design, Recipe


def _learners(design: Design) -> dict[str, Learner]:
    return {"linear": PenalisedLogistic(category_positions(design.columns))}


RECIPES = (Recipe("logistic", "logistic regression", "rich", _learners, regression=True),)
