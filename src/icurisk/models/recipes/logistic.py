"""Logistic regression: with odds ratios on a few predictors, and with a ridge penalty on many."""

from icurisk.errors import UsageError
from icurisk.feature_sets.columns import Column
from icurisk.models.blend import Blend, Learner
from icurisk.models.gam import GLM
from icurisk.models.gam.details import described, odds_ratios
from icurisk.models.learners.base_learner import MOST_NARROW_COLUMNS, column_roles, is_wide
from icurisk.models.learners.linear import PenalisedLogistic
from icurisk.models.recipes.recipe import Design, Details, Recipe
from icurisk.models.soft_labels import SOFT_LABELS


def _learners(design: Design) -> dict[str, Learner]:
    if is_wide(design.columns):
        if design.settings["shrink"]:
            raise UsageError(
                f"On over {MOST_NARROW_COLUMNS} features the model logistic always has a ridge "
                "penalty, so the setting 'shrink' has no effect. Leave it out."
            )
        return {"ridge": PenalisedLogistic(**column_roles(design.columns))}
    return {"glm": GLM(**design.settings, **described(design.columns))}


def _details(blend: Blend, columns: tuple[Column, ...]) -> Details:
    glm = blend.learners_.get("glm")
    return {} if glm is None else {"odds_ratios": odds_ratios(glm, columns)}


RECIPES: tuple[Recipe, ...] = (
    Recipe(
        "logistic",
        f"a logistic regression (by maximum likelihood on up to {MOST_NARROW_COLUMNS} features; on "
        f"more, with a ridge penalty, {SOFT_LABELS}, and calibration on out-of-fold predictions)",
        "rich",
        _learners,
        calibrate=False,
        regression=True,
        defaults={"shrink": False},
        details=_details,
    ),
)
