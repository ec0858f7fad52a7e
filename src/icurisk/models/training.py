"""From a recipe and a dataset to a fitted blend, and on to a whole model."""

from typing import Any

import numpy as np

from icurisk import __version__
from icurisk.arrays import Ints
from icurisk.errors import UsageError, suggestion
from icurisk.feature_sets.catalogue import choose_set
from icurisk.feature_sets.dataset import Dataset, build_dataset
from icurisk.feature_sets.leaks import refuse_leaks
from icurisk.models.blend import INNER_FOLDS, Blend
from icurisk.models.folds import fold_numbers
from icurisk.models.profile import profile_of
from icurisk.models.recipes import MODELS
from icurisk.models.recipes.recipe import Design, Recipe
from icurisk.models.risk_model import RiskModel
from icurisk.models.seen import SeenRows
from icurisk.models.soft_labels import soft_labels_of
from icurisk.sources.cohort import Cohort
from icurisk.spec import Spec

_READING_OPTIONS = ("outcome", "died", "predictors", "categorical", "confirm", "score", "variables")


def training_data(cohort: Cohort, recipe: Recipe, spec: Spec) -> Dataset:
    """The stays and features on which this recipe learns."""
    data = build_dataset(cohort, choose_set(cohort, spec.set, recipe.feature_set), spec).labelled()
    refuse_leaks(data, spec)
    return data


def settings_for(recipe: Recipe, spec: Spec) -> dict[str, Any]:
    """The recipe's defaults, overridden by `[settings]` and then by `[settings.NAME]`."""
    given = {name: value for name, value in spec.settings.items() if name not in MODELS}
    given |= spec.settings.get(recipe.name, {})
    for name in given:
        if name not in recipe.defaults:
            hint = suggestion(name, recipe.defaults) if recipe.defaults else "It has none."
            raise UsageError(f"The model {recipe.name} has no setting '{name}'. {hint}")
    return {**recipe.defaults, **given}


def fit_blend(recipe: Recipe, data: Dataset, spec: Spec, rows: Ints | None = None) -> Blend:
    """Every learnt step, from `rows` of the data alone (default: all). Rows may repeat."""
    chosen = np.arange(len(data.died)) if rows is None else rows
    died = data.died[chosen]
    design = Design(
        columns=data.features.columns,
        feature_set=data.feature_set.name,
        stays=len(died),
        deaths=int(died.sum()),
        seed=spec.seed,
        settings=settings_for(recipe, spec),
    )
    may_audit = data.feature_set.day_one or data.feature_set.name == "table"
    blend = Blend(recipe.learners(design), recipe.calibrate, keep_folds=may_audit and rows is None)
    folds = fold_numbers(died, data.patients[chosen], INNER_FOLDS, spec.seed)
    days = (data.stays[name].to_numpy()[chosen] for name in ("hospital_days", "survival_days"))
    values = data.features.values if rows is None else data.features.values[rows]
    blend.fit(values, died, folds, spec.jobs, soft_labels_of(died, *days))
    blend.threshold_ = spec.threshold or blend.threshold_
    return blend


def train_model(recipe: Recipe, data: Dataset, spec: Spec) -> RiskModel:
    blend = fit_blend(recipe, data, spec)
    folds = fold_numbers(data.died, data.patients, INNER_FOLDS, spec.seed)
    return RiskModel(
        method=recipe.described(settings_for(recipe, spec)),
        feature_set=data.feature_set.name,
        hours=data.hours,
        columns=data.features.columns,
        inputs=data.features.inputs,
        reading=_reading(data, spec),
        blend=blend,
        threshold=blend.threshold_,
        training={**data.flow(), "seed": spec.seed, "icurisk": __version__},
        profile=profile_of(data),
        seen=SeenRows.of(data.features.values, folds),
    )


def _reading(data: Dataset, spec: Spec) -> dict[str, Any]:
    """What a model must remember in order to read a new table as it read its training table.

    Other sources describe themselves, and one hospital's mapping must never override another's.
    """
    if data.cohort.source.time_series:
        return {}
    reading = {name: value for name, value in spec.given().items() if name in _READING_OPTIONS}
    if data.feature_set.name == "table":
        # A category stays one, even in a table where all its levels look like numbers.
        reading["categorical"] = [c.name for c in data.features.columns if c.levels is not None]
    return reading
