"""Several models on the same stays and the same splits, and the differences between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.catalogue import choose_set
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.flow import Flow
from icurisk.models.checks.profile import Summary, case_mix
from icurisk.models.recipes.recipe import Recipe
from icurisk.models.training import labelled_data, settings_for
from icurisk.sources.cohort import Cohort
from icurisk.spec import ModelOptions, ValidationOptions
from icurisk.validation.description.table_one import TableOne, table_one_of
from icurisk.validation.development import internal_study
from icurisk.validation.incumbent import find_incumbent
from icurisk.validation.performance import comparison_statistics, differences
from icurisk.validation.resampling import held_out_table, held_out_together
from icurisk.validation.results import ModelResults, StudyResults, model_results
from icurisk.validation.statistics.assessment import outcomes_of
from icurisk.validation.statistics.estimates import Difference, point
from icurisk.validation.subgroups import groupings
from icurisk.validation.subject import model_subject


class ComparedModel(ModelResults):
    stays_suited: int
    """The stays that were eligible for this model alone."""


class Pair(TypedDict):
    """`model` minus `other`."""

    model: str
    other: str
    auroc: Difference
    auprc: Difference
    brier: Difference
    log_loss: Difference


class ComparisonResults(StudyResults):
    models: dict[str, ComparedModel]
    """In the order given."""
    best: str
    """The model with the highest AUROC."""
    case_mix: dict[str, Summary]
    table_one: TableOne
    differences: list[Pair]


def compare_recipes(
    recipes: Sequence[Recipe], cohort: Cohort, spec: ValidationOptions
) -> tuple[ComparisonResults, pl.DataFrame]:
    """The results, and the held-out risks behind them."""
    settings = [settings_for(recipe, spec) for recipe in recipes]
    datasets, suited = shared_stays(recipes, cohort, spec)
    data = datasets[0]
    by = groupings(data, spec)
    incumbent = find_incumbent(max(datasets, key=lambda each: each.hours), spec)
    held = held_out_together(list(zip(recipes, datasets, strict=True)), spec)
    models: dict[str, ComparedModel] = {}
    for recipe, chosen, own, count, out in zip(
        recipes, settings, datasets, suited, held, strict=True
    ):
        subject = model_subject(recipe.described(chosen, own.feature_set.name), own)
        found = model_results(subject, data, by, out.rows, out.risks, out.predicted)
        models[recipe.name] = {**found, "stays_suited": count}
    names, metrics = list(models), [model["metrics"] for model in models.values()]
    ranked = sorted(range(len(names)), key=lambda index: -point(metrics[index]["auroc"]))
    best, risks = ranked[0], {names[index]: held[index].risks for index in ranked}
    study = internal_study(
        recipes[best], datasets[best], spec, held[best], metrics[best], incumbent
    )
    results: ComparisonResults = {
        **study,
        "table_one": table_one_of(*datasets),
        "flow": shared_flow(datasets),
        "models": models,
        "best": names[best],
        "case_mix": case_mix(datasets[best]),
        "differences": pairwise_differences(risks, *outcomes_of(data, held[0].rows)),
    }
    return results, held_out_table(data, dict(zip(names, held, strict=True)))


def shared_flow(datasets: Sequence[Dataset]) -> Flow:
    """The flow of datasets that hold the same stays, with the remarks of them all."""
    flows = [data.flow() for data in datasets]
    remarks = dict.fromkeys(remark for flow in flows for remark in flow["remarks"])
    return {**flows[0], "remarks": list(remarks)}


def shared_stays(
    recipes: Sequence[Recipe], cohort: Cohort, spec: ModelOptions
) -> tuple[list[Dataset], list[int]]:
    """Each recipe's dataset, cut to the stays eligible for all; and how many each had before."""
    sets = [choose_set(cohort, spec.set, recipe.feature_set) for recipe in recipes]
    whole = {each: labelled_data(cohort, each, spec) for each in dict.fromkeys(sets)}
    own = [recipe.narrowed(whole[each]) for recipe, each in zip(recipes, sets, strict=True)]
    built = {id(data): data for data in own}
    reasons = reduce(pl.Series.fill_null, (data.reasons for data in own))
    kept = reasons.is_null().to_numpy()
    cut = {
        each: replace(
            data,
            reasons=reasons,
            features=replace(data.features, values=data.features.values[kept[data.rows]]),
        ).labelled()
        for each, data in built.items()
    }
    return [cut[id(data)] for data in own], [len(data.rows) for data in own]


def pairwise_differences(
    risks: Mapping[str, Floats], died: Ints, patients: Ints | None
) -> list[Pair]:
    """Every pair, with p-values adjusted for multiple comparisons by Holm's method."""
    found = {name: comparison_statistics(died, each) for name, each in risks.items()}
    pairs = {(a, b): differences(found[a], found[b], patients) for a, b in combinations(found, 2)}
    for metric in next(iter(found.values())):
        tests = [pair[metric] for pair in pairs.values()]
        p = np.array([1.0 if test["p"] is None else test["p"] for test in tests])
        for test, adjusted in zip(tests, holm(p).tolist(), strict=True):
            test["p_adjusted"] = adjusted
    return [
        Pair(
            model=model,
            other=other,
            auroc=pair["auroc"],
            auprc=pair["auprc"],
            brier=pair["brier"],
            log_loss=pair["log_loss"],
        )
        for (model, other), pair in pairs.items()
    ]


def holm(p: Floats) -> Floats:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
