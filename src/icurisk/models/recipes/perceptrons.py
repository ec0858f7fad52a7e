"""Papoila et al.'s two perceptrons, and the additive network."""

from functools import partial

import numpy as np

from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.encoding import category_positions
from icurisk.models.blend import Blend, Learner
from icurisk.models.gam.details import Interval, named_function, plotted_values
from icurisk.models.learners.perceptrons import GANN, MLP
from icurisk.models.recipes.recipe import Design, Details, Recipe


def _learners(kind: type, design: Design, **fixed: str) -> dict[str, Learner]:
    categorical = category_positions(design.columns)
    network = kind(**fixed, **design.settings, categorical=categorical, random_state=design.seed)
    return {"network": network}


def _defaults(network: Learner) -> dict[str, object]:
    fixed = ("loss", "categorical", "random_state")
    return {name: value for name, value in network.get_params().items() if name not in fixed}


def _perceptron(loss: str, criterion: str) -> Recipe:
    return Recipe(
        f"mlp-{loss}",
        "a perceptron with {hidden} sigmoid hidden units, trained on the "
        f"{criterion} by steepest descent with momentum",
        "saps2",
        partial(_learners, MLP, loss=loss),
        defaults=_defaults(MLP()),
    )


def _gann_details(blend: Blend, columns: tuple[Column, ...]) -> Details:
    model: GANN = blend.learners_["network"]
    terms = []
    for index, (column, term) in enumerate(zip(columns, model.terms_, strict=True)):
        at = plotted_values(term)
        *function, if_missing = model.partial_function(index, [*at, np.nan]).tolist()
        missing = Interval(estimate=if_missing) if term.has_missing_effect else None
        terms.append(named_function(column, term, {"estimate": function}, missing))
    slope = float(blend.weights_[0])
    return {
        "partial_functions": {
            "edf": None,
            "separated": [],
            "terms": terms,
            "calibration_slope": slope,
        }
    }


RECIPES: tuple[Recipe, ...] = (
    _perceptron("mse", "mean squared error"),
    _perceptron("kl", "Kullback-Leibler distance"),
    Recipe(
        "gann",
        "a generalised additive neural network, with a straight line and {hidden} hidden units "
        "for each continuous predictor",
        "saps2",
        partial(_learners, GANN),
        defaults=_defaults(GANN()),
        details=_gann_details,
    ),
)
