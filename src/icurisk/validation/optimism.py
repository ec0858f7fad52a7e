"""Harrell's bootstrap: the optimism of a model's apparent performance on its training stays."""

from typing import TypedDict

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.calibration import balanced_threshold
from icurisk.models.formula.reweighting import Reweighting
from icurisk.models.learners.base_learner import is_wide
from icurisk.models.recipes.recipe import Recipe
from icurisk.models.risk_model import RiskModel
from icurisk.parallel import cluster_map
from icurisk.spec import ValidationOptions
from icurisk.validation.performance import intervals, performance, statistics
from icurisk.validation.resampling import refitted_risks
from icurisk.validation.statistics.assessment import repeated_patients
from icurisk.validation.statistics.estimates import PARTS, Estimate, estimate
from icurisk.validation.statistics.metrics import Metric, Metrics

SAMPLES = 100


class Optimism(TypedDict):
    samples: int
    fixed_knots: bool
    """Whether the samples kept the knots and fill-in values of the whole data."""
    apparent: Metrics
    optimism: dict[Metric, float | None]
    corrected: Metrics
    cross_validated: Metrics


def check_bootstrap(recipe: Recipe, data: Dataset) -> None:
    columns = data.features.columns
    if not recipe.regression or is_wide(columns):
        raise UsageError(
            f"--split bootstrap understates the optimism of a model as flexible as {recipe.name} "
            f"on {len(columns):,} features. Use --split folds, or a regression on few features."
        )


def bootstrap_optimism(
    recipe: Recipe,
    data: Dataset,
    spec: ValidationOptions,
    model: RiskModel,
    cross_validated: Metrics,
) -> Optimism:
    """Refit on patients drawn with replacement, and score each fit there and on the original.

    A corrected interval is the apparent one, moved by the optimism.
    """
    died, patients = data.died, data.patients
    every = np.arange(len(died))
    reweighting = Reweighting.of(model.blend, data.features.values, died)

    def scores(rows: Ints, risks: Floats, threshold: float) -> Floats:
        found = intervals(statistics(died[rows], risks[rows], risks[rows] >= threshold), None)
        return np.array([metric["estimate"] for metric in found.values()], dtype=float)

    def sample_optimism(sample: int) -> Floats:
        count = patients.max() + 1
        drawn = np.random.default_rng([spec.seed, sample]).integers(count, size=count)
        counts = np.bincount(drawn, minlength=count)[patients]
        rows = np.repeat(every, counts)
        if reweighting and (risks := reweighting.risks(counts)) is not None:
            fit = risks, spec.threshold or balanced_threshold(risks[rows], died[rows])
        else:
            try:
                fit = refitted_risks(recipe, data, spec, rows, every)
            except InputError as error:
                raise InputError(f"A bootstrap sample cannot be fitted. {error}") from error
        return scores(rows, *fit) - scores(every, *fit)

    samples = spec.repeats or SAMPLES
    gaps = np.ma.masked_invalid(
        cluster_map(sample_optimism, range(samples), spec.jobs, "Bootstrapping")
    )
    risks = model.risk(data.features.values)
    apparent = performance(died, risks, repeated_patients(data), risks >= model.threshold)
    optimism = dict(zip(apparent, gaps.mean(axis=0).tolist(), strict=True))
    return {
        "samples": samples,
        "fixed_knots": reweighting is not None,
        "apparent": apparent,
        "optimism": optimism,
        "corrected": {name: _minus(apparent[name], optimism[name]) for name in apparent},
        "cross_validated": cross_validated,
    }


def _minus(metric: Estimate, amount: float | None) -> Estimate:
    parts = (metric[key] for key in PARTS)
    return estimate(*(None if part is None or amount is None else part - amount for part in parts))
