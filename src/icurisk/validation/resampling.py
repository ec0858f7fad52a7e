"""Out-of-sample risks: each from a model that was fitted without the stay's patient."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.blend import Blend
from icurisk.models.hourly_blend import HourlyBlend
from icurisk.models.recipes.recipe import Recipe
from icurisk.models.training import fit_blend
from icurisk.parallel import cluster_map
from icurisk.spec import ModelOptions, ValidationOptions
from icurisk.validation.splits import Plan, Split, plan_splits


@dataclass(frozen=True)
class HeldOut:
    plan: Plan
    risks: Floats
    """Repeats by the stays of `rows`."""
    predicted: Bools
    """Whether each risk reached the threshold that its own training rows gave."""

    @property
    def rows(self) -> Ints:
        return self.plan.rows


Watcher = Callable[[Split, Blend | HourlyBlend], None]


def held_out_risks(
    recipe: Recipe, data: Dataset, spec: ValidationOptions, watch: Watcher | None = None
) -> HeldOut:
    """Refit the whole pipeline on each of the splits that the spec asks for.

    `watch` is given each split of the first repeat, with its fit for every hour.
    """
    return held_out_together([(recipe, data)], spec, watch)[0]


def held_out_together(
    models: Sequence[tuple[Recipe, Dataset]], spec: ValidationOptions, watch: Watcher | None = None
) -> list[HeldOut]:
    """The same for several recipes, whose datasets hold the same stays, on the same splits."""
    plan = plan_splits(models[0][1], spec)

    def fit_one(task: tuple[int, Split]) -> tuple[Floats, float]:
        index, split = task
        watcher = partial(watch, split) if watch and split.repeat == 0 else None
        return refitted_risks(*models[index], spec, split.train, split.test, watcher)

    tasks = [(index, split) for index in range(len(models)) for split in plan.splits]
    risks = np.empty((len(models), plan.repeats, len(plan.rows)))
    predicted = np.empty(risks.shape, dtype=bool)
    fits = cluster_map(fit_one, tasks, spec.jobs, "Validating")
    for (index, split), (risk, threshold) in zip(tasks, fits, strict=True):
        place = index, split.repeat, np.searchsorted(plan.rows, split.test)
        risks[place], predicted[place] = risk, risk >= threshold
    return [HeldOut(plan, *pair) for pair in zip(risks, predicted, strict=True)]


def held_out_table(data: Dataset, held: Mapping[str, HeldOut]) -> pl.DataFrame:
    """A row for each model, repeat and tested stay. It holds ids, so no report may contain it."""
    stays = data.stays.select("stay_id", pl.col("died").cast(pl.Int8))
    parts = [
        stays[split.test].select(
            "stay_id",
            model=pl.lit(name),
            repeat=split.repeat + 1,
            fold=pl.lit(split.fold),
            died="died",
            risk=pl.Series(out.risks[split.repeat, np.searchsorted(out.rows, split.test)]),
        )
        for name, out in held.items()
        for split in out.plan.splits
    ]
    return data.cohort.headed(pl.concat(parts))


def refitted_risks(
    recipe: Recipe,
    data: Dataset,
    spec: ModelOptions,
    train: Ints,
    test: Ints,
    watch: Callable[[Blend | HourlyBlend], None] | None = None,
) -> tuple[Floats, float]:
    """The risks of `test` rows under a model of the `train` rows, and that model's threshold."""
    blend = fit_blend(recipe, data, spec, train, every_hour=watch is not None)
    if watch:
        watch(blend)
    return expit(blend.logit(data.features.values[test])), blend.threshold_
