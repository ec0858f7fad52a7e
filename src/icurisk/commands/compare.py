"""`icurisk compare`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any
lazy from collections.abc import Mapping

lazy import polars as pl

from icurisk.commands.declaration import (
    DATA,
    FITTING,
    READING,
    REPORT_OUT,
    VALIDATION,
    Argument,
    command,
)
from icurisk.commands.held_out import HELD_OUT, check_held_out, with_held_out
from icurisk.errors import UsageError
from icurisk.models.recipes import FORMULA, MODELS, SCORE_MODELS
lazy from icurisk.commands.call import Call, Data, PathLike, Result
lazy from icurisk.feature_sets.catalogue import choose_set
lazy from icurisk.files import together
lazy from icurisk.models.recipes.classifier import classifier_recipes
lazy from icurisk.models.recipes.formula import choose_recipes, for_reading, on_own_predictors
lazy from icurisk.report.comparison import comparison_page
lazy from icurisk.validation.comparison import compare_recipes

MODELS_FOR_TABLES = ("logistic", "gam", "gam-cutoffs", "boosting")
MODELS_FOR_EVENTS = ("saps2-custom", "gam", "logistic", "boosting")


@command(
    DATA,
    REPORT_OUT,
    HELD_OUT,
    Argument("classifiers", None, "Your own scikit-learn classifiers, by name.", parsed_as=None),
    options=("models", "formula", "incomplete", *FITTING, *VALIDATION, "journal", *READING),
    more_help=f"Models (a formula may stand for a name): {', '.join(MODELS)}. {SCORE_MODELS}",
)
def compare(
    call: Call,
    data: Data,
    *,
    out: PathLike | None = None,
    held_out: PathLike | None = None,
    classifiers: Mapping[str, Any] | None = None,
) -> Result:
    """Cross-validate several models on the same folds.

    The result's table has a row for each model, with each metric and its 95% interval.
    `result["differences"]` holds the paired differences.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> result = icurisk.compare(data, models=["logistic", "gam"], folds=2, repeats=1, **columns)
    >>> result.table.select("model", "auroc", "auroc_low", "auroc_high").shape
    (2, 4)
    """

    call.refuse_unused_folds()
    check_held_out(held_out, out)
    named = list(dict.fromkeys(call.spec.models))
    # A spec file's formula joins the usual models, but not those that the call names.
    if "models" in call.given and "formula" not in call.given and FORMULA not in named:
        call = replace(call, spec=call.spec.updated(formula=None))
    if call.spec.formula is not None:
        named = list(dict.fromkeys([FORMULA, *named]))
    if call.spec.models and len(named) == 1 and not classifiers:
        raise UsageError(
            "compare needs two or more --models. To validate one, use train with --report DIR."
        )
    known_so_far = choose_recipes(named, call.spec.updated(incomplete="indicator"))
    spec = for_reading(known_so_far, call.spec, beside_others=True)
    cohort = call.read(data, spec)
    usual = MODELS_FOR_EVENTS if cohort.source.time_series else MODELS_FOR_TABLES
    named = named if call.spec.models else [*named, *usual]
    ours = choose_recipes(named, spec)
    if len(ours) == 1:  # Beside a classifier, one formula is not the only model.
        ours = [replace(ours[0], name=named[0])]
    theirs = classifier_recipes(classifiers or {}, named)
    recipes = on_own_predictors([*ours, *theirs], call.spec)
    sets = (choose_set(cohort, call.spec.set, recipe.feature_set) for recipe in recipes)
    call.refuse_unused_columns(*(feature_set.name for feature_set in sets))
    results, risks = compare_recipes(recipes, cohort, spec)
    rows = [
        {"model": name}
        | {
            f"{metric}_{part}".removesuffix("_estimate"): value
            for metric, estimate in assessment["metrics"].items()
            for part, value in estimate.items()
        }
        for name, assessment in results["models"].items()
    ]
    with together():
        result = with_held_out(call.report(comparison_page(results), results, out), risks, held_out)
    return replace(result, table=pl.DataFrame(rows))
