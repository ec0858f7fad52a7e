"""Internal validation: how good a model trained this way is on stays that it has not seen."""

from collections.abc import Mapping
from typing import Any

from icurisk.feature_sets.dataset import Dataset
from icurisk.models.recipes import PUBLISHED_MODEL
from icurisk.models.recipes.recipe import Recipe
from icurisk.models.risk_model import RiskModel
from icurisk.spec import Spec
from icurisk.validation.assessment import assess, patients_among, repeated_patients
from icurisk.validation.incumbent import against_incumbent, find_incumbent
from icurisk.validation.optimism import bootstrap_optimism, check_bootstrap
from icurisk.validation.resampling import HeldOut, held_out_risks
from icurisk.validation.sample_size import development_size, validation_size
from icurisk.validation.splits import plan_splits
from icurisk.validation.subgroups import groupings, subgroup_results
from icurisk.validation.subject import describe_model

_TERMS_A_NUMBER = {"saps2-custom": 2}


def check_validation(recipe: Recipe, data: Dataset, spec: Spec) -> None:
    """Raise now, before any training, what `validate_training` would raise about the options."""
    if spec.split == "bootstrap":
        check_bootstrap(recipe, data)
    plan_splits(data, _holding_out(spec))
    groupings(data, spec)
    find_incumbent(data, spec)


def validate_training(
    recipe: Recipe, data: Dataset, spec: Spec, model: RiskModel
) -> dict[str, Any]:
    """Validate the procedure that made `model` from `data`, and describe the model itself."""
    from icurisk.models.explanation.importance import variable_effects

    optimism = bootstrap_optimism(recipe, data, spec, model) if spec.split == "bootstrap" else None
    held = held_out_risks(recipe, data, _holding_out(spec))
    died, patients = data.died[held.rows], patients_among(repeated_patients(data), held.rows)
    found = assess(died, held.risks, patients, held.predicted, threshold=model.threshold)
    size = needed_size(recipe, data, held, found["metrics"])
    scheme = held.plan.scheme | {"seed": spec.seed}
    if optimism is not None:
        optimism["cross_validated"], found["metrics"] = found["metrics"], optimism["corrected"]
        scheme |= {"split": "bootstrap", "samples": optimism["samples"]}
    incumbent = find_incumbent(data, spec)
    return {
        "subject": describe_model(recipe, model.settings, data),
        "flow": data.flow(),
        "scheme": scheme,
        "threshold": model.threshold,
        "threshold_given": spec.threshold is not None,
        **found,
        "optimism": optimism,
        "subgroups": subgroup_results(groupings(data, spec), held.rows, died, held.risks, patients),
        "incumbent": incumbent
        and against_incumbent(incumbent, data, held.plan.splits, held.rows, held.risks),
        "sample_size": size,
        "case_mix": model.profile.case_mix,
        "variables": variable_effects(model, data, spec.seed),
        "details": recipe.details(model.blend, model.columns),
    }


def needed_size(
    recipe: Recipe, data: Dataset, held: HeldOut, metrics: Mapping[str, Any]
) -> dict[str, Any]:
    """Riley's check for developing this model, or for validating one that learns nothing."""
    rate = float(data.died[held.rows].mean())
    if recipe.name == PUBLISHED_MODEL:
        return validation_size(held.risks[0], rate, metrics["auroc"]["estimate"])
    log_loss, terms = metrics["log_loss"]["estimate"], _TERMS_A_NUMBER.get(recipe.name, 1)
    return development_size(data.features.columns, len(data.rows), rate, log_loss, terms)


def _holding_out(spec: Spec) -> Spec:
    """The bootstrap corrects metrics alone, so curves and subgroups then come from folds."""
    return spec.updated(split="folds", repeats=None) if spec.split == "bootstrap" else spec
