"""What the study does on either database: settings trained over several seeds, and scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from scipy.special import logit

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.selection import FeatureSelector, elbow
from icurisk.models.network.setting import Setting, best_published
from icurisk.models.recipes import get_recipe
from icurisk.models.training import settings_for
from icurisk.parallel import parallel_map
from icurisk.spec import Spec
from icurisk.studies.steinmeyer.sets import WINDOW_HOURS
from icurisk.validation.calibration import calibration_line
from icurisk.validation.estimates import Estimate, estimate
from icurisk.validation.grid.conclusions import only_survivors
from icurisk.validation.grid.definition import Grid, given_values, paper_grid
from icurisk.validation.grid.experiment import Fold, Scores, vote_scores
from icurisk.validation.grid.search import search
from icurisk.validation.grid.summary import summarise
from icurisk.validation.metrics import decision_metrics

_USUAL_SEEDS = 5
_THRESHOLDS = np.arange(1, 100) / 100
# The corners of the paper's grid that a minute can afford. `grid` runs all of it.
_CORNERS = {"depth": (1, 7), "width": (20, 100), "drop_rate": (0.0, 0.1)}


@dataclass(frozen=True)
class Protocol:
    setting: Setting
    seeds: range
    spec: Spec

    @classmethod
    def of(cls, feature_set: str, spec: Spec) -> "Protocol":
        setting = best_published(feature_set, settings_for(get_recipe("network"), spec))
        return cls(setting, range(spec.seed, spec.seed + (spec.repeats or _USUAL_SEEDS)), spec)

    def described(self, feature_set: str) -> dict[str, Any]:
        return {
            "setting": given_values(self.setting),
            "as_published": self.setting == best_published(feature_set, {})
            and self.spec.hours in (None, WINDOW_HOURS),
            "seeds": len(self.seeds),
        }

    def logits(self, fold: Fold, **changes: Any) -> list[Floats]:
        """The raw output on the test rows under each seed, after selecting from the features."""
        setting = replace(self.setting, **changes)
        chosen = fold.of_columns(setting.selection().fit(fold.train, fold.train_died).selected_)

        def run(seed: int) -> Floats:
            ensemble = setting.ensemble(seed).fit(chosen.train, chosen.train_died)
            return ensemble.decision_function(chosen.test)

        return parallel_map(run, self.seeds, self.spec.jobs, "Training networks")

    def scores(self, fold: Fold, **changes: Any) -> dict[str, Estimate]:
        return _scored(fold.test_died, self.logits(fold, **changes))


def over_seeds(runs: Sequence[Scores]) -> dict[str, Estimate]:
    """Each metric's mean, with its least and greatest value as `low` and `high`."""
    found = {name: [v for run in runs if (v := run[name]) is not None] for name in runs[0]}
    return {
        name: estimate(float(np.mean(values)), min(values), max(values))
        if values
        else estimate(None)
        for name, values in found.items()
    }


def _scored(died: Ints, logits: Sequence[Floats]) -> dict[str, Estimate]:
    lines = (calibration_line(died, run) for run in logits)
    return over_seeds(
        [
            vote_scores(died, run) | {"calibration_slope": None if line is None else line[1]}
            for run, line in zip(logits, lines, strict=True)
        ]
    )


def ranking(selector: FeatureSelector, fold: Fold, names: Sequence[str]) -> dict[str, Any]:
    selector.fit(fold.train, fold.train_died)
    scores = selector.scores_[selector.ranking_]
    return {
        "method": selector.method,
        "features": [names[index] for index in selector.ranking_],
        "scores": scores.tolist(),
        "kept": len(selector.selected_),
        "elbow": elbow(scores),
    }


def sizes(fold: Fold) -> dict[str, int]:
    return {
        "training_stays": len(fold.train_died),
        "test_stays": len(fold.test_died),
        "test_deaths": int(fold.test_died.sum()),
    }


def beyond_the_paper(protocol: Protocol, fold: Fold, training: Dataset) -> dict[str, Any]:
    """Samplers against losses, the threshold curves, and the paper's conclusions."""
    pairs = product(("f1", "log"), ("under", "over", "smote", "none"))
    outputs = {pair: protocol.logits(fold, loss=pair[0], sampling=pair[1]) for pair in pairs}
    died, sampling = fold.test_died, protocol.setting.sampling or "none"
    corners = summarise(search(training, _corner_grid(protocol, training), protocol.spec))
    unsampled = [float((run[died == 1] > 0).mean()) for run in outputs["f1", "none"]]
    return {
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
    return replace(whole, axes=axes, folds=protocol.spec.folds)


def _threshold_curve(died: Ints, logits: Sequence[Floats]) -> dict[str, list[float | None]]:
    points = [
        over_seeds([decision_metrics(died, run > cut) for run in logits])
        for cut in logit(_THRESHOLDS)
    ]
    shown = ("sensitivity", "specificity", "precision", "minimum_score")
    curves = {name: [point[name]["estimate"] for point in points] for name in shown}
    return {"threshold": _THRESHOLDS.tolist(), **curves}
