"""Several models on the same stays and the same splits, and the differences between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.catalogue import choose_set
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.profile import case_mix
from icurisk.models.recipes.recipe import Recipe
from icurisk.models.training import settings_for, training_data
from icurisk.sources.cohort import Cohort
from icurisk.spec import Spec
from icurisk.validation.assessment import assess, patients_among, repeated_patients
from icurisk.validation.development import needed_size
from icurisk.validation.incumbent import against_incumbent, find_incumbent
from icurisk.validation.performance import comparable, differences
from icurisk.validation.resampling import held_out_together
from icurisk.validation.subgroups import groupings, subgroup_results
from icurisk.validation.subject import describe_model


def compare_recipes(recipes: Sequence[Recipe], cohort: Cohort, spec: Spec) -> dict[str, Any]:
    """`models` holds each one's assessment, in the order given; `best` has the highest AUROC."""
    settings = [settings_for(recipe, spec) for recipe in recipes]
    datasets, suited = shared_stays(recipes, cohort, spec)
    data = datasets[0]
    by = groupings(data, spec)
    incumbent = find_incumbent(max(datasets, key=lambda each: each.hours), spec)
    held = held_out_together(list(zip(recipes, datasets, strict=True)), spec)
    plan = held[0].plan
    died, patients = data.died[plan.rows], patients_among(repeated_patients(data), plan.rows)
    models = {
        recipe.name: {
            "subject": describe_model(recipe, settings[index], datasets[index]),
            "stays_suited": suited[index],
            **assess(died, held[index].risks, patients, held[index].predicted),
            "subgroups": subgroup_results(by, plan.rows, died, held[index].risks, patients),
        }
        for index, recipe in enumerate(recipes)
    }
    risks = {recipe.name: each.risks for recipe, each in zip(recipes, held, strict=True)}
    ranked = sorted(models, key=lambda name: -models[name]["metrics"]["auroc"]["estimate"])
    best = list(models).index(ranked[0])
    size = needed_size(recipes[best], datasets[best], held[best], models[ranked[0]]["metrics"])
    remarks = dict.fromkeys(remark for each in datasets for remark in each.features.remarks)
    return {
        "flow": data.flow() | {"remarks": list(remarks)},
        "scheme": plan.scheme | {"seed": spec.seed},
        "threshold_given": spec.threshold is not None,
        "models": models,
        "best": ranked[0],
        "sample_size": size,
        "case_mix": case_mix(datasets[best]),
        "differences": pairwise_differences({name: risks[name] for name in ranked}, died, patients),
        "incumbent": incumbent
        and against_incumbent(incumbent, data, plan.splits, plan.rows, risks[ranked[0]]),
    }


def shared_stays(
    recipes: Sequence[Recipe], cohort: Cohort, spec: Spec
) -> tuple[list[Dataset], list[int]]:
    """Each recipe's dataset, cut to the stays that suit them all; and how many suited each."""
    sets = [choose_set(cohort, spec.set, recipe.feature_set) for recipe in recipes]
    one_each = dict(zip(sets, recipes, strict=True))
    built = {each: training_data(cohort, recipe, spec) for each, recipe in one_each.items()}
    reasons = reduce(pl.Series.fill_null, (data.reasons for data in built.values()))
    kept = reasons.is_null().to_numpy()
    cut = {
        each: replace(
            data,
            reasons=reasons,
            features=replace(data.features, values=data.features.values[kept[data.rows]]),
        ).labelled()
        for each, data in built.items()
    }
    return [cut[each] for each in sets], [len(built[each].rows) for each in sets]


def pairwise_differences(
    risks: Mapping[str, Floats], died: Ints, patients: Ints | None
) -> list[dict[str, Any]]:
    """`model` minus `other` for every pair. `p_adjusted` allows for there being many (Holm)."""
    found = {name: comparable(died, each) for name, each in risks.items()}
    pairs: list[dict[str, Any]] = [
        {"model": name, "other": other, **differences(found[name], found[other], patients)}
        for name, other in combinations(found, 2)
    ]
    for metric in next(iter(found.values())):
        tests = [pair[metric] for pair in pairs]
        p = np.array([1.0 if test["p"] is None else test["p"] for test in tests])
        for test, adjusted in zip(tests, holm(p).tolist(), strict=True):
            test["p_adjusted"] = adjusted
    return pairs


def holm(p: Floats) -> Floats:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
