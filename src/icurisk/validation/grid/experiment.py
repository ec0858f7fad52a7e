"""One experiment: an ensemble trained on one prepared fold, and its scores on the held-out rows."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit
from sklearn.pipeline import Pipeline

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.network.setting import Setting, steps_before_selection
from icurisk.validation.splits import Split
from icurisk.validation.statistics.metrics import Metric, auroc, brier, decision_metrics

ScoreName = Metric | Literal["mean_output", "death_rate", "cpu_seconds"]
Scores = dict[ScoreName, float | None]

METRICS: tuple[ScoreName, ...] = (
    *("minimum_score", "accuracy", "sensitivity", "specificity", "precision"),
    *("balanced_accuracy", "auroc", "brier", "mean_output", "death_rate"),
)
RECORDED: tuple[ScoreName, ...] = (*METRICS, "cpu_seconds")


@dataclass(frozen=True)
class Fold:
    """Rows after all preprocessing. This is all the data that a worker receives."""

    train: Floats
    train_died: Ints
    test: Floats
    test_died: Ints

    def of_columns(self, columns: Ints) -> Fold:
        train, test = (
            np.ascontiguousarray(self.train[:, columns], np.float32),
            self.test[:, columns],
        )
        return Fold(train, self.train_died, test, self.test_died)


def scaled_fold(data: Dataset, split: Split, seed: int) -> Fold:
    """Every feature, imputed and scaled with parameters from the training rows."""
    values, died = data.features.values, data.died
    steps = Pipeline(steps_before_selection(data.features.columns, data.feature_set.name, seed))
    train = steps.fit_transform(values[split.train], died[split.train])
    test = values[split.test]
    for _, step in steps.steps:
        test = step.transform(test)
    return Fold(train, died[split.train], test, died[split.test])


def selected_folds(fold: Fold, settings: Iterable[Setting]) -> dict[tuple[str, int | str], Fold]:
    """The fold under each of the settings' selections, which is made only once."""
    selections = {selection_key(setting): setting for setting in settings}
    return {
        key: fold.of_columns(setting.selection().fit(fold.train, fold.train_died).selected_)
        for key, setting in selections.items()
    }


def selection_key(setting: Setting) -> tuple[str, int | str]:
    return setting.selector, setting.features


def run_experiment(fold: Fold, setting: Setting, seed: int) -> Scores:
    import icurisk.models.network.trainer  # noqa: F401  (loading JAX must not count as training time)

    started = time.process_time()
    ensemble = setting.ensemble(seed, n_jobs=1).fit(fold.train, fold.train_died)
    scores = vote_scores(fold.test_died, ensemble.decision_function(fold.test))
    return {name: scores[name] for name in METRICS} | {"cpu_seconds": time.process_time() - started}


def vote_scores(died: Ints, logits: Floats) -> Scores:
    """The paper's metrics of the raw vote at 0.5, and those of the raw output behind it."""
    outputs = expit(logits)
    raw: Scores = {
        "auroc": auroc(died, logits),
        "brier": brier(died, outputs),
        "mean_output": float(outputs.mean()),
        "death_rate": float(died.mean()),
    }
    return decision_metrics(died, logits > 0) | raw
