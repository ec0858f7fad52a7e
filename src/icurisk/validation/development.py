"""Internal validation: how good a model trained this way is on stays that it has not seen."""

from dataclasses import replace

import polars as pl

from icurisk.feature_sets.dataset import Dataset
from icurisk.models.blend import Blend
from icurisk.models.checks.profile import Summary
from icurisk.models.equation.publication import FullModel, full_model
from icurisk.models.explanation.importance import VariableEffects, variable_effects
from icurisk.models.hourly_blend import HourlyBlend
from icurisk.models.landmarks import stays_of
from icurisk.models.recipes.formula import parameter_count
from icurisk.models.recipes.recipe import Details, Recipe
from icurisk.models.risk_model import RiskModel
from icurisk.scores.catalogue import CUSTOM
from icurisk.spec import ValidationOptions
from icurisk.validation.by_hour import WholeStays, checked_course, whole_stay_results
from icurisk.validation.description.table_one import table_one_of
from icurisk.validation.incumbent import Incumbent, against_incumbent, find_incumbent
from icurisk.validation.optimism import Optimism, bootstrap_optimism, check_bootstrap
from icurisk.validation.resampling import HeldOut, held_out_risks, held_out_table
from icurisk.validation.results import StudyResults, ValidationResults, model_results
from icurisk.validation.splits import Split, plan_splits
from icurisk.validation.statistics.estimates import point
from icurisk.validation.statistics.metrics import Metrics
from icurisk.validation.statistics.sample_size import SampleSize, development_size, validation_size
from icurisk.validation.subgroups import groupings
from icurisk.validation.subject import model_subject


class TrainingResults(ValidationResults):
    optimism: Optimism | None
    by_hour: WholeStays | None
    case_mix: dict[str, Summary]
    variables: VariableEffects
    details: Details
    full_model: FullModel | None


def check_validation(recipe: Recipe, data: Dataset, spec: ValidationOptions) -> None:
    """Raise now, before any training, what `validate_training` would raise about the options."""
    if spec.split == "bootstrap":
        check_bootstrap(recipe, data)
    plan_splits(data, _holding_out(spec))
    groupings(data, spec)
    find_incumbent(data, spec)


def validate_training(
    recipe: Recipe, data: Dataset, spec: ValidationOptions, model: RiskModel
) -> tuple[TrainingResults, pl.DataFrame]:
    """Validate the procedure that made `model` from `data`, and describe the model itself.

    Also gives the held-out risks.
    """
    courses: list[pl.DataFrame] = []

    def follow(split: Split, blend: Blend | HourlyBlend) -> None:
        refitted = replace(model, blend=blend, threshold=blend.threshold_)
        tested = stays_of(data, split.test)
        courses.append(checked_course(refitted, data.cohort, tested, spec.threshold, 1))

    held = held_out_risks(recipe, data, _holding_out(spec), follow if model.any_hour else None)
    subject, by = model_subject(model.method, data), groupings(data, spec)
    found = model_results(subject, data, by, held.rows, held.risks, held.predicted, model.threshold)
    study = internal_study(recipe, data, spec, held, found["metrics"], find_incumbent(data, spec))
    optimism = None
    if spec.split == "bootstrap":
        check_bootstrap(recipe, data)
        optimism = bootstrap_optimism(recipe, data, spec, model, found["metrics"])
        found["metrics"] = optimism["corrected"]
        study["scheme"] |= {
            "split": "bootstrap",
            "samples": optimism["samples"],
            "fixed_knots": optimism["fixed_knots"],
        }
    results: TrainingResults = {
        **study,
        "table_one": table_one_of(data),
        **found,
        "threshold": model.threshold,
        "optimism": optimism,
        "by_hour": whole_stay_results(data.cohort, pl.concat(courses)) if courses else None,
        "case_mix": model.profile.case_mix,
        "variables": variable_effects(model, data, spec.seed),
        "details": recipe.details_of(model.blend, model.columns),
        "full_model": full_model(model, data),
    }
    return results, held_out_table(data, {recipe.name: held})


def internal_study(
    recipe: Recipe,
    data: Dataset,
    spec: ValidationOptions,
    held: HeldOut,
    metrics: Metrics,
    incumbent: Incumbent | None,
) -> StudyResults:
    return {
        "flow": data.flow(),
        "scheme": held.plan.scheme,
        "threshold_given": spec.threshold is not None,
        "incumbent": against_incumbent(incumbent, data, held.plan.splits, held.rows, held.risks)
        if incumbent
        else None,
        "sample_size": _sample_size(recipe, data, held, metrics),
    }


def _sample_size(recipe: Recipe, data: Dataset, held: HeldOut, metrics: Metrics) -> SampleSize:
    """Riley's criteria for developing this model, or for validating a published equation."""
    rate = float(data.died[held.rows].mean())
    if not recipe.learnt:
        return validation_size(held.risks[0], rate, point(metrics["auroc"]))
    log_loss, terms = point(metrics["log_loss"]), 2 if recipe.name.endswith(CUSTOM) else 1
    count = parameter_count(recipe.formula, data) if recipe.formula else None
    return development_size(data.features.columns, len(data.rows), rate, log_loss, terms, count)


def _holding_out(spec: ValidationOptions) -> ValidationOptions:
    """The bootstrap corrects metrics alone, so curves and subgroups then come from folds."""
    return spec.updated(split="folds", repeats=None) if spec.split == "bootstrap" else spec
