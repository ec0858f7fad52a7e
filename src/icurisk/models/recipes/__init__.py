"""The names of the models. `icurisk --help` lists them, so this module imports no learner."""

from icurisk.errors import UsageError, suggestion
from icurisk.scores.catalogue import score_names
lazy from icurisk.models.recipes.catalogue import RECIPES
lazy from icurisk.models.recipes.recipe import Recipe
lazy from icurisk.models.recipes.score import score_recipe

DEFAULT_MODEL = "ensemble"
FORMULA = "formula"
"""The name of the model that --formula gives, and of its learner."""
SCORE_MODELS = f"Each score is a model too, and NAME-custom refits it: {', '.join(score_names())}."

MODELS = (
    "ensemble",
    "boosting",
    "logistic",
    "network",
    "gam",
    "gam-cutoffs",
    "gann",
    "mlp-mse",
    "mlp-kl",
    "saps2",
    "saps2-custom",
)


def get_recipe(name: str) -> Recipe:

    recipe = RECIPES.get(name) or score_recipe(name)
    if recipe is None:
        raise UsageError(f"There is no model '{name}'. {suggestion(name, MODELS)}")
    return recipe
