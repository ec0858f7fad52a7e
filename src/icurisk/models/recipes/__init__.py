"""The named models. Each module's `RECIPES` is imported on use, as its learners are heavy."""

from importlib import import_module
from typing import TYPE_CHECKING

from icurisk.errors import UsageError, suggestion

if TYPE_CHECKING:
    from icurisk.models.recipes.recipe import Recipe

DEFAULT_MODEL = "ensemble"
PUBLISHED_MODEL = "saps2"
"""The one whose risks owe nothing to the training stays."""

MODELS = {
    "ensemble": "ensemble",
    "boosting": "ensemble",
    "logistic": "logistic",
    "network": "network",
    "gam": "additive",
    "gam-cutoffs": "additive",
    "gann": "perceptrons",
    "mlp-mse": "perceptrons",
    "mlp-kl": "perceptrons",
    "saps2": "saps2",
    "saps2-custom": "saps2",
}


def get_recipe(name: str) -> "Recipe":
    if name not in MODELS:
        raise UsageError(f"There is no model '{name}'. {suggestion(name, MODELS)}")
    recipes: tuple[Recipe, ...] = import_module(f"{__name__}.{MODELS[name]}").RECIPES
    return next(recipe for recipe in recipes if recipe.name == name)
