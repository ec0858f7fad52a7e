"""From a recipe and a dataset to a fitted blend, and on to a whole model."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from icurisk.arrays import Ints
from icurisk.errors import UsageError, suggestion
from icurisk.feature_sets.catalogue import FeatureSet, choose_set
from icurisk.feature_sets.dataset import Dataset, build_dataset
from icurisk.feature_sets.leaks import refuse_leaks
from icurisk.findings import Finding
from icurisk.models.blend import INNER_FOLDS, Blend, kept_fold_count
from icurisk.models.checks.profile import profile_of
from icurisk.models.folds import fold_numbers
from icurisk.models.history import TableOptions
from icurisk.models.hourly_blend import HourlyBlend
from icurisk.models.landmarks import fit_landmarks
from icurisk.models.recipes import FORMULA, MODELS
from icurisk.models.recipes.recipe import Design, Recipe
from icurisk.models.risk_model import RiskModel
from icurisk.models.seen import SeenRows
from icurisk.models.soft_labels import soft_labels_of
from icurisk.models.usual_values import usual_values
from icurisk.sources.cohort import Cohort
from icurisk.spec import ModelOptions
from icurisk.version import __version__


def training_data(cohort: Cohort, recipe: Recipe, options: ModelOptions) -> Dataset:
    """The stays and features on which this recipe learns."""
    feature_set = choose_set(cohort, options.set, recipe.feature_set)
    return recipe.narrowed(labelled_data(cohort, feature_set, options))


def labelled_data(cohort: Cohort, feature_set: FeatureSet, options: ModelOptions) -> Dataset:
    """The stays with an outcome, and all of a set's features, which have passed the leak guard."""
    data = build_dataset(cohort, feature_set, options).labelled()
    refuse_leaks(data, options)
    copies = data.stays["patient_id"].n_unique() - int(data.patients.max()) - 1
    # Related predictors match by chance a little more often than `joined_with_copies` expects.
    if copies > 0.05 * len(data.patients):
        remark = Finding(
            "copied_rows",
            f"Rows that equal another patient's in every predictor: {copies:,}. They may be "
            "copies, so equal rows stay on one side of every split.",
        )
        remarks = (*data.features.remarks, remark)
        data = replace(data, features=replace(data.features, remarks=remarks))
    return data


def settings_for(recipe: Recipe, options: ModelOptions) -> dict[str, Any]:
    """The recipe's defaults, overridden by `[settings]` and then by `[settings.NAME]`."""
    models = (*MODELS, FORMULA)
    given = {name: value for name, value in options.settings.items() if name not in models}
    own = options.settings.get(FORMULA if recipe.formula else recipe.name, {})
    if not isinstance(own, dict):
        raise UsageError(f"The settings of {recipe.name} must be a table of names and values.")
    given |= own
    for name in given:
        if name not in recipe.defaults:
            hint = suggestion(name, recipe.defaults) if recipe.defaults else "It has none."
            raise UsageError(f"The model {recipe.name} has no setting '{name}'. {hint}")
    return {**recipe.defaults, **given}


def fit_blend(
    recipe: Recipe,
    data: Dataset,
    options: ModelOptions,
    rows: Ints | None = None,
    every_hour: bool = False,
) -> Blend | HourlyBlend:
    """Every learnt step, from `rows` of the data alone (default: all). Rows may repeat.

    A model that is fitted by hour serves the data's own hour alone, unless `every_hour` is set.
    """
    if recipe.is_by_hour(data.feature_set.name):
        effort = settings_for(recipe, options)["effort"]
        by_hour = fit_landmarks(data, options, effort, rows, every_hour)
        return by_hour.with_threshold(options.threshold) if options.threshold else by_hour
    chosen = np.arange(len(data.died)) if rows is None else rows
    died = data.died[chosen]
    design = Design(
        columns=data.features.columns,
        feature_set=data.feature_set.name,
        stays=len(died),
        deaths=int(died.sum()),
        seed=options.seed,
        settings=settings_for(recipe, options),
    )
    may_audit = data.feature_set.day_one or data.feature_set.name == "table"
    keep_folds, single_fit = may_audit and rows is None, recipe.formula is not None
    blend = Blend(recipe.learners(design), recipe.calibrate, keep_folds, single_fit)
    count = kept_fold_count(died) if keep_folds else INNER_FOLDS
    folds = fold_numbers(died, data.patients[chosen], count, options.seed)
    days = (data.stays[name].to_numpy()[chosen] for name in ("hospital_days", "survival_days"))
    values = data.features.values if rows is None else data.features.values[rows]
    usual = None
    # A score has its own rule for a missing item.
    if not recipe.own_missing and not data.feature_set.name.endswith("-score"):
        usual = usual_values(values, design.columns, data.patients[chosen])
    blend.fit(values, died, folds, options.jobs, soft_labels_of(died, *days), usual)
    blend.threshold_ = options.threshold or blend.threshold_
    return blend


def train_model(recipe: Recipe, data: Dataset, options: ModelOptions) -> RiskModel:
    blend = fit_blend(recipe, data, options, every_hour=True)
    kept = len(blend.fold_learners_) if isinstance(blend, Blend) else 0
    folds = fold_numbers(data.died, data.patients, kept or INNER_FOLDS, options.seed)
    return RiskModel(
        method=recipe.described(settings_for(recipe, options), data.feature_set.name),
        feature_set=data.feature_set.name,
        hours=data.hours,
        columns=data.features.columns,
        inputs=data.features.inputs,
        reading=_table_options(data, options),
        blend=blend,
        threshold=blend.threshold_,
        training={**data.flow(), "seed": options.seed, "icurisk": __version__},
        profile=profile_of(data),
        seen=SeenRows.of(data.features.values, folds, typed=not data.cohort.source.time_series),
    )


def _table_options(data: Dataset, options: ModelOptions) -> TableOptions:
    """What a model must remember in order to read a new table as it read its training table.

    Other sources describe themselves, and one hospital's mapping must never override another's.
    """
    if data.cohort.source.time_series:
        return {"outcome_name": options.outcome_name} if options.outcome_name else {}
    given = options.given()
    reading = cast(TableOptions, {n: given[n] for n in TableOptions.__annotations__ if n in given})
    if data.feature_set.name == "table":
        # A category stays one, even in a table where all its levels look like numbers.
        reading["categorical"] = [c.name for c in data.features.columns if c.levels is not None]
    return reading
