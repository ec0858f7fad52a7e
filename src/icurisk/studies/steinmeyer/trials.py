"""What the study does on either database: settings trained over several seeds, and scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NotRequired, TypedDict

import numpy as np
from scipy.special import logit

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.flow import Flow
from icurisk.feature_sets.selection import FeatureRanking, FeatureSelector
from icurisk.models.network.setting import Setting, best_published
from icurisk.models.recipes import get_recipe
from icurisk.models.training import settings_for
from icurisk.parallel import parallel_map
from icurisk.spec import ValidationOptions
from icurisk.studies.steinmeyer.published import PUBLISHED
from icurisk.studies.steinmeyer.sets import WINDOW_HOURS
from icurisk.validation.grid.conclusions import Conclusion, only_survivors
from icurisk.validation.grid.definition import Grid, Value, given_values, paper_grid
from icurisk.validation.grid.experiment import Fold, ScoreName, vote_scores
from icurisk.validation.grid.search import search
from icurisk.validation.grid.summary import SearchSummary, summarise
from icurisk.validation.statistics.calibration import calibration_line
from icurisk.validation.statistics.estimates import Estimate, estimate
from icurisk.validation.statistics.metrics import Metric, decision_metrics

_DEFAULT_SEEDS = 5
THRESHOLD_METRICS: tuple[Metric, ...] = ("sensitivity", "specificity", "precision", "minimum_score")

_THRESHOLDS = np.arange(1, 100) / 100
# The corners of the paper's grid that can be run in about a minute. `grid` runs all of it.
_CORNERS = {"depth": (1, 7), "width": (20, 100), "drop_rate": (0.0, 0.1)}


SeedMeans = dict[ScoreName, Estimate]


class Case(TypedDict):
    """One row of the paper's results, and ours. The last two keys are for MIMIC."""

    case: str
    training_stays: int
    test_stays: int
    test_deaths: int
    metrics: SeedMeans
    published: dict[ScoreName, float] | None
    candidates: NotRequired[int]
    current_diagnoses: NotRequired[bool]


class Sampler(TypedDict):
    loss: str
    sampling: str
    metrics: SeedMeans


class PublishedFeatures(TypedDict):
    counts: dict[str, int]
    lists: dict[str, list[str]]


class SharedResults(TypedDict):
    flow: Flow
    setting: dict[str, Value]
    as_published: bool
    seeds: int
    published: PublishedFeatures
    results: list[Case]
    samplers: list[Sampler]
    thresholds: dict[str, dict[str, list[float | None]]]
    """For each loss, the `threshold` values and each of `THRESHOLD_METRICS` at them."""
    grid: SearchSummary
    conclusions: list[Conclusion]


@dataclass(frozen=True)
class Protocol:
    setting: Setting
    seeds: range
    options: ValidationOptions

    @classmethod
    def of(cls, feature_set: str, options: ValidationOptions) -> Protocol:
        setting = best_published(feature_set, settings_for(get_recipe("network"), options))
        return cls(
            setting,
            range(options.seed, options.seed + (options.repeats or _DEFAULT_SEEDS)),
            options,
        )

    def logits(self, fold: Fold, **changes: Any) -> list[Floats]:
        """The raw output on the test rows under each seed, after selecting from the features."""
        setting = replace(self.setting, **changes)
        chosen = fold.of_columns(setting.selection().fit(fold.train, fold.train_died).selected_)

        def run(seed: int) -> Floats:
            ensemble = setting.ensemble(seed).fit(chosen.train, chosen.train_died)
            return ensemble.decision_function(chosen.test)

        return parallel_map(run, self.seeds, self.options.jobs, "Training networks")

    def scores(self, fold: Fold, **changes: Any) -> SeedMeans:
        return _scored(fold.test_died, self.logits(fold, **changes))

    def case(self, name: str, fold: Fold, published_key: str, **changes: Any) -> Case:
        return {
            "case": name,
            "training_stays": len(fold.train_died),
            "test_stays": len(fold.test_died),
            "test_deaths": int(fold.test_died.sum()),
            "metrics": self.scores(fold, **changes),
            "published": PUBLISHED.results.get(published_key),
        }


def over_seeds[Name: str](runs: Sequence[Mapping[Name, float | None]]) -> dict[Name, Estimate]:
    """Each metric's mean, with its minimum and maximum as `low` and `high`."""
    found = {name: [v for run in runs if (v := run[name]) is not None] for name in runs[0]}
    return {
        name: estimate(float(np.mean(values)), min(values), max(values))
        if values
        else estimate(None)
        for name, values in found.items()
    }


def _scored(died: Ints, logits: Sequence[Floats]) -> SeedMeans:
    lines = (calibration_line(died, run) for run in logits)
    return over_seeds(
        [
            vote_scores(died, run) | {"calibration_slope": None if line is None else line[1]}
            for run, line in zip(logits, lines, strict=True)
        ]
    )


def ranking(selector: FeatureSelector, fold: Fold, names: Sequence[str]) -> FeatureRanking:
    return selector.fit(fold.train, fold.train_died).named_ranking(names)


def shared_results(
    protocol: Protocol, data: Dataset, cases: list[Case], fold: Fold, training: Dataset
) -> SharedResults:
    """The `cases`, and what we add to the paper: samplers, thresholds and a small grid."""
    pairs = product(("f1", "log"), ("under", "over", "smote", "none"))
    outputs = {pair: protocol.logits(fold, loss=pair[0], sampling=pair[1]) for pair in pairs}
    died, sampling = fold.test_died, protocol.setting.sampling or "none"
    corners = summarise(search(training, _corner_grid(protocol, training), protocol.options))
    unsampled = [float((run[died == 1] > 0).mean()) for run in outputs["f1", "none"]]
    return {
        "flow": data.flow(),
        "setting": given_values(protocol.setting),
        "as_published": protocol.setting == best_published(data.feature_set.name, {})
        and protocol.options.hours in (None, WINDOW_HOURS),
        "seeds": len(protocol.seeds),
        "published": {"counts": PUBLISHED.counts, "lists": PUBLISHED.lists},
        "results": cases,
        "samplers": [
            {"loss": loss, "sampling": sampler, "metrics": _scored(died, logits)}
            for (loss, sampler), logits in outputs.items()
        ],
        "thresholds": {
            loss: _threshold_curve(died, outputs[loss, sampling]) for loss in ("f1", "log")
        },
        "grid": corners,
        "conclusions": [*corners["conclusions"], only_survivors(unsampled)],
    }


def _corner_grid(protocol: Protocol, training: Dataset) -> Grid:
    whole = paper_grid(training.feature_set.name, protocol.setting)
    axes = {name: _CORNERS.get(name, values) for name, values in whole.axes.items()}
    return replace(whole, axes=axes, folds=protocol.options.folds)


def _threshold_curve(died: Ints, logits: Sequence[Floats]) -> dict[str, list[float | None]]:
    points = [
        over_seeds([decision_metrics(died, run > cut) for run in logits])
        for cut in logit(_THRESHOLDS)
    ]
    curves = {name: [point[name]["estimate"] for point in points] for name in THRESHOLD_METRICS}
    return {"threshold": _THRESHOLDS.tolist()} | curves
