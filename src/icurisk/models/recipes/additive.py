"""The additive model, and the logistic model on the cut-offs that it suggests."""

from icurisk.feature_sets.columns import Column
from icurisk.models.blend import Blend, Learner
from icurisk.models.gam import GAM
from icurisk.models.gam.details import described, partial_functions
from icurisk.models.learners.cutoffs import CutoffModel, points_table
from icurisk.models.recipes.recipe import Design, Details, Recipe


def _gam(design: Design) -> dict[str, Learner]:
    return {"gam": GAM(**design.settings, **described(design.columns))}


def _gam_details(blend: Blend, columns: tuple[Column, ...]) -> Details:
    functions = partial_functions(blend.learners_["gam"], columns)
    return {"partial_functions": {**functions, "calibration_slope": float(blend.weights_[0])}}


def _cutoffs(design: Design) -> dict[str, Learner]:
    return {"cutoffs": CutoffModel(**design.settings, **described(design.columns))}


def _cutoff_details(blend: Blend, columns: tuple[Column, ...]) -> Details:
    model = blend.learners_["cutoffs"]
    functions = partial_functions(model.gam_, columns)
    for term, bands in zip(functions["terms"], model.bands_, strict=True):
        term["cutoffs"] = [] if bands.categorical else bands.edges.tolist()
    table = points_table(model, columns, blend.intercept_, float(blend.weights_[0]))
    return {"points_table": table, "partial_functions": functions}


RECIPES: tuple[Recipe, ...] = (
    Recipe(
        "gam",
        "a binomial generalised additive model, with a penalised cubic regression spline of up to "
        "{basis_size} knots for each continuous predictor and smoothness chosen by REML "
        "(shrinking of whole terms: {shrink})",
        "saps2",
        _gam,
        regression=True,
        defaults={"basis_size": 10, "linear": (), "shrink": True},
        details=_gam_details,
    ),
    Recipe(
        "gam-cutoffs",
        "a logistic regression on up to {max_bands} bands of each continuous predictor, with "
        "cut-offs taken from the partial functions of a generalised additive model "
        "(shrinking of whole terms: {shrink})",
        "saps2",
        _cutoffs,
        regression=True,
        defaults={"max_bands": 5, "basis_size": 10, "shrink": True},
        details=_cutoff_details,
    ),
)
