"""Every recipe, by name. Importing this also registers the stored parts of their learners."""

from icurisk.models.formula import estimator  # noqa: F401
from icurisk.models.recipes import additive, ensemble, logistic, network, perceptrons, score

RECIPES = {
    recipe.name: recipe
    for recipe in (
        *ensemble.RECIPES,
        *logistic.RECIPES,
        *network.RECIPES,
        *additive.RECIPES,
        *perceptrons.RECIPES,
        *score.RECIPES,
    )
}
