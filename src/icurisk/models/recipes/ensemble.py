"""The default model, and its boosted trees alone."""

from collections.abc import Sequence
from dataclasses import replace

from icurisk.errors import UsageError
from icurisk.models.blend import Learner
from icurisk.models.ensemble import base_learners
from icurisk.models.learners.base_learner import MOST_NARROW_COLUMNS, column_roles, is_wide
from icurisk.models.learners.boosting import BoostedTrees, require_effort
from icurisk.models.monotone.learners import monotone_learners
from icurisk.models.monotone.stated import stated_roles
from icurisk.models.recipes.recipe import Design, Recipe
from icurisk.models.soft_labels import SOFT_LABELS


def _ensemble(design: Design) -> dict[str, Learner]:
    roles = column_roles(design.columns)
    return base_learners(design.settings["effort"], is_wide(design.columns), design.seed, **roles)


def _boosting(design: Design) -> dict[str, Learner]:
    roles = column_roles(design.columns)
    return {"trees": BoostedTrees(**design.settings, **roles, random_state=design.seed)}


def with_directions(recipe: Recipe, harmful: Sequence[str], feature_set: str) -> Recipe:
    """The recipe with monotone learners, for a table whose user has stated harmful directions."""
    if feature_set != "table" or recipe.name not in ("ensemble", "boosting"):
        raise UsageError(
            "--harmful applies to the models ensemble and boosting, on a table's predictors. On "
            "time series, the default model knows the directions itself. Leave it out."
        )
    blended = recipe.name == "ensemble"

    def learners(design: Design) -> dict[str, Learner]:
        effort = design.settings["effort"]
        require_effort(effort)
        both = monotone_learners(stated_roles(design.columns, harmful), effort, design.seed)
        return both if blended else {"trees": both["trees"]}

    stated = ", ".join(harmful).replace("{", "{{").replace("}", "}}")
    method = (
        f"gradient-boosted trees{' blended with ridge logistic regressions' * blended}, "
        f"constrained so that the risk cannot fall in these directions: {stated}"
    )
    return replace(recipe, learners=learners, method=method)


RECIPES: tuple[Recipe, ...] = (
    Recipe(
        "ensemble",
        "a blend of gradient-boosted trees, a ridge logistic regression with interactions between "
        f"principal components and (on over {MOST_NARROW_COLUMNS} features, from an effort of 1/3) "
        f"small neural networks, which learn {SOFT_LABELS}",
        "hourly",
        _ensemble,
        defaults={"effort": 1.0},
        by_hour="a blend of gradient-boosted trees, ridge logistic regressions and small neural "
        "networks, whose main effects are constrained to rise with the harm of each reading, "
        "fitted at several landmark hours for "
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
