"""The paper's six approaches, each judged on the whole sample and on held-out folds."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy.special import expit

from icurisk.clinical.dictionary import load_data_file
from icurisk.errors import InputError, UsageError, listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.scoring import Scored, score_cohort
from icurisk.models.recipes import get_recipe
from icurisk.models.recipes.recipe import Recipe
from icurisk.models.training import fit_blend, settings_for
from icurisk.sources.cohort import Cohort
from icurisk.spec import Spec
from icurisk.validation.assessment import assess, repeated_patients
from icurisk.validation.comparison import pairwise_differences, shared_stays
from icurisk.validation.ranking import Ranking
from icurisk.validation.resampling import held_out_together
from icurisk.validation.subject import describe_model

_SCORES = ("saps2", "saps2-custom")
# Beside a user's own predictors, a score that lacks more items than this is no fair rival.
_MOST_LACKING = 3


@dataclass(frozen=True)
class _Approach:
    label: str
    figure: int
    judged: Literal["whole_sample", "cross_validated"]
    auroc: dict[str, float]
    calibration: str


@dataclass(frozen=True)
class _Published:
    stays: int
    mortality: float
    mean_age: float
    median_score: float
    approaches: dict[str, _Approach]


def reproduce_papoila(cohort: Cohort, spec: Spec) -> dict[str, Any]:
    """`models` holds each approach that could run, and `not_run` the reason for each other."""
    published = load_data_file("icurisk.studies.papoila", "published.toml", _Published)
    if cohort.layout != "table" and spec.predictors:
        raise UsageError(f"{cohort.name} gives the SAPS II variables itself. Omit --predictors.")
    spec = spec.updated(set=None if spec.predictors else "saps2", hours=None, split="folds")
    cohort = _with_every_diagnosis(cohort)
    scored, not_run = _score(cohort, spec)
    recipes = [_as_published(name) for name in published.approaches if name not in not_run]
    settings = [settings_for(recipe, spec) for recipe in recipes]
    datasets, _ = shared_stays(recipes, cohort, spec)
    data = datasets[-1]
    died, patients = data.died, repeated_patients(data)

    held = held_out_together(list(zip(recipes, datasets, strict=True)), spec)
    models, details = {}, {}
    for recipe, chosen, own, held_out in zip(recipes, settings, datasets, held, strict=True):
        blend = fit_blend(recipe, own, spec)
        apparent = expit(blend.logit(own.features.values))
        details[recipe.name] = recipe.details(blend, own.features.columns)
        models[recipe.name] = {
            "subject": describe_model(recipe, chosen, own),
            "whole_sample": assess(died, apparent, patients, fitted=recipe.name != "saps2"),
            "cross_validated": assess(died, held_out.risks, patients),
        }

    risks = {recipe.name: each.risks for recipe, each in zip(recipes, held, strict=True)}
    remarks = dict.fromkeys(remark for each in datasets for remark in each.features.remarks)
    return {
        "published": asdict(published),
        "flow": data.flow() | {"remarks": [r for r in remarks if "earlier admissions" not in r]},
        "scheme": held[0].plan.scheme | {"seed": spec.seed},
        "own_predictors": bool(spec.predictors),
        "predictors": [column.name for column in data.features.columns],
        "mean_age": data.stays["age"].mean(),
        "score": scored and _score_summary(scored, data),
        "not_run": not_run,
        "models": models,
        # The paper's claim is about the GAM, so it stands first in every pair that it is in.
        "differences": pairwise_differences(dict(reversed(risks.items())), died, patients),
        "details": details,
    }


def _as_published(name: str) -> Recipe:
    """The paper neither recalibrates its models nor shrinks whole terms."""
    recipe = get_recipe(name)
    plain = {"shrink": False} if "shrink" in recipe.defaults else {}
    return replace(recipe, calibrate=False, defaults={**recipe.defaults, **plain})


def _with_every_diagnosis(cohort: Cohort) -> Cohort:
    """Every approach sees the chronic diseases that the score sees, as in the paper."""
    if cohort.diagnoses is None:
        return cohort
    return replace(cohort, diagnoses=cohort.diagnoses.with_columns(current=False))


def _score(cohort: Cohort, spec: Spec) -> tuple[Scored | None, dict[str, str]]:
    """SAPS II if the data gives it, and why either of its two approaches cannot run."""
    hint = "Name a column that holds it with --score"
    if cohort.layout == "table" and not spec.predictors:
        try:
            score_cohort("saps2", cohort, spec.updated(score=None))
        except InputError as error:
            raise InputError(f"{error} For other variables, give --predictors.") from error
    try:
        scored = score_cohort("saps2", cohort, spec)
    except InputError as error:
        if spec.score or not spec.predictors:
            raise
        return None, dict.fromkeys(_SCORES, f"SAPS II could not be worked out. {error} {hint}.")
    if spec.predictors and len(scored.partial) > _MOST_LACKING:
        lacking = f"The table lacks {listing(scored.partial)} of SAPS II's items. {hint}."
        return None, dict.fromkeys(_SCORES, lacking)
    if scored.no_risk:
        return scored, {"saps2": f"{scored.no_risk[0].upper()}{scored.no_risk[1:]}."}
    return scored, {}


def _score_summary(scored: Scored, data: Dataset) -> dict[str, Any]:
    """A partial score gives no risk, but it still ranks the stays."""
    scores = scored.table["score"].cast(pl.Float64).to_numpy()[data.rows]
    return {
        "median": float(np.median(scores)),
        "lacking": list(scored.partial),
        "auroc": Ranking(data.died, scores).auroc().interval(repeated_patients(data)),
    }
