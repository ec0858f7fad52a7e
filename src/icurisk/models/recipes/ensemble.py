"""The default model, and its boosted trees alone."""

from icurisk.models.base_learner import MOST_NARROW_COLUMNS, column_roles, is_wide
from icurisk.models.blend import Learner
from icurisk.models.boosting import BoostedTrees
from icurisk.models.ensemble import base_learners
from icurisk.models.monotone import learners  # noqa: F401
from icurisk.models.recipes.recipe import Design, Recipe
from icurisk.models.soft_labels import SOFT_LABELS


def _ensemble(design: Design) -> dict[str, Learner]:
    roles = column_roles(design.columns)
    return base_learners(design.settings["effort"], is_wide(design.columns), design.seed, **roles)


def _boosting(design: Design) -> dict[str, Learner]:
    roles = column_roles(design.columns)
    return {"trees": BoostedTrees(**design.settings, **roles, random_state=design.seed)}


RECIPES = (
    Recipe(
        "ensemble",
        "a blend of gradient-boosted trees, a ridge logistic regression with interactions between "
        f"principal components and (on over {MOST_NARROW_COLUMNS} features, from an effort of 1/3) "
        f"small neural networks, which learn {SOFT_LABELS}",
        "hourly",
        _ensemble,
        defaults={"effort": 1.0},
        by_hour="a blend of gradient-boosted trees and ridge logistic regressions, constrained so "
        "that a more harmful reading cannot lower the risk, fitted at several landmark hours for "
        f"complete and incomplete records, which learn {SOFT_LABELS}",
    ),
    Recipe(
        "boosting",
        f"gradient-boosted trees, which learn {SOFT_LABELS}",
        "rich",
        _boosting,
        defaults={"effort": 1.0},
    ),
)
