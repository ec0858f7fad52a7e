"""The paper's six approaches, each evaluated on the whole sample and on held-out folds."""

from dataclasses import replace
from typing import Literal, TypedDict

import numpy as np
import polars as pl
from scipy.special import expit

from icurisk.clinical.dictionary import load_data_file
from icurisk.errors import InputError, UsageError, listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.flow import Flow
from icurisk.feature_sets.scoring import Scored, score_cohort
from icurisk.models.recipes import get_recipe
from icurisk.models.recipes.recipe import Details, Recipe
from icurisk.models.training import fit_blend, settings_for
from icurisk.sources.cohort import Cohort
from icurisk.spec import ValidationOptions
from icurisk.validation.comparison import Pair, pairwise_differences, shared_stays
from icurisk.validation.resampling import held_out_together
from icurisk.validation.splits import Scheme
from icurisk.validation.statistics.assessment import Assessment, assess, repeated_patients
from icurisk.validation.statistics.estimates import Estimate
from icurisk.validation.statistics.ranking import Ranking
from icurisk.validation.subject import ModelSubject, model_subject

_SCORES = ("saps2", "saps2-custom")
# A score that lacks more items than this is not a fair comparison for a user's own predictors.
_MAX_MISSING_ITEMS = 3


Sample = Literal["whole_sample", "cross_validated"]


class PublishedApproach(TypedDict):
    label: str
    figure: int
    judged: Sample
    auroc: dict[str, float]
    calibration: str


class Published(TypedDict):
    stays: int
    mortality: float
    mean_age: float
    median_score: float
    approaches: dict[str, PublishedApproach]


class Approach(TypedDict):
    subject: ModelSubject
    whole_sample: Assessment
    cross_validated: Assessment


class ScoreSummary(TypedDict):
    median: float
    lacking: list[str]
    auroc: Estimate


class PapoilaResults(TypedDict):
    published: Published
    flow: Flow
    scheme: Scheme
    own_predictors: bool
    predictors: list[str]
    mean_age: float | None
    score: ScoreSummary | None
    not_run: dict[str, str]
    """The reason for each approach that could not run."""
    models: dict[str, Approach]
    differences: list[Pair]
    details: dict[str, Details]


def reproduce_papoila(cohort: Cohort, options: ValidationOptions) -> PapoilaResults:
    published = load_data_file("icurisk.studies.papoila", "published.toml", Published)
    if cohort.source.time_series and options.predictors:
        raise UsageError(f"{cohort.name} gives the SAPS II variables itself. Omit --predictors.")
    options = options.updated(
        set=None if options.predictors else "saps2", hours=None, split="folds"
    )
    cohort = _with_every_diagnosis(cohort)
    scored, not_run = _score(cohort, options)
    recipes = [_as_published(name) for name in published["approaches"] if name not in not_run]
    settings = [settings_for(recipe, options) for recipe in recipes]
    datasets, _ = shared_stays(recipes, cohort, options)
    data = datasets[-1]
    died, patients = data.died, repeated_patients(data)

    held = held_out_together(list(zip(recipes, datasets, strict=True)), options)
    models: dict[str, Approach] = {}
    details = {}
    for recipe, chosen, own, held_out in zip(recipes, settings, datasets, held, strict=True):
        blend = fit_blend(recipe, own, options)
        apparent = expit(blend.logit(own.features.values))
        details[recipe.name] = recipe.details_of(blend, own.features.columns)
        models[recipe.name] = {
            "subject": model_subject(recipe.described(chosen), own),
            "whole_sample": assess(died, apparent, patients, fitted=recipe.name != "saps2"),
            "cross_validated": assess(died, held_out.risks, patients),
        }

    risks = {recipe.name: each.risks for recipe, each in zip(recipes, held, strict=True)}
    remarks = dict.fromkeys(remark for each in datasets for remark in each.features.remarks)
    # Here the diagnoses of the current admission count too.
    applying = [remark.text for remark in remarks if remark.code != "earlier_diagnoses_only"]
    return {
        "published": published,
        "flow": data.flow() | {"remarks": applying},
        "scheme": held[0].plan.scheme,
        "own_predictors": bool(options.predictors),
        "predictors": [column.name for column in data.features.columns],
        "mean_age": data.stays.select(pl.mean("age")).item(),
        "score": _score_summary(scored, data) if scored else None,
        "not_run": not_run,
        "models": models,
        # The paper's claim is about the GAM, so it comes first in every pair that it is in.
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


def _score(cohort: Cohort, options: ValidationOptions) -> tuple[Scored | None, dict[str, str]]:
    """SAPS II if the data gives it, and why either of its two approaches cannot run."""
    hint = "Name a column that holds it with --score"
    if not cohort.source.time_series and not options.predictors:
        try:
            score_cohort("saps2", cohort, options.updated(score=None))
        except InputError as error:
            raise InputError(f"{error} For other variables, give --predictors.") from error
    try:
        scored = score_cohort("saps2", cohort, options)
    except InputError as error:
        if options.score or not options.predictors:
            raise
        return None, dict.fromkeys(_SCORES, f"SAPS II could not be computed. {error} {hint}.")
    if options.predictors and len(scored.partial) > _MAX_MISSING_ITEMS:
        lacking = f"The table lacks {listing(scored.partial)} of SAPS II's items. {hint}."
        return None, dict.fromkeys(_SCORES, lacking)
    if scored.no_risk:
        return scored, {"saps2": f"{scored.no_risk[0].upper()}{scored.no_risk[1:]}."}
    return scored, {}


def _score_summary(scored: Scored, data: Dataset) -> ScoreSummary:
    """A partial score gives no risk, but it still ranks the stays."""
    scores = scored.table["score"].cast(pl.Float64).to_numpy()[data.rows]
    return {
        "median": float(np.median(scores)),
        "lacking": list(scored.partial),
        "auroc": Ranking(data.died, scores).auroc().interval(repeated_patients(data)),
    }
