"""`Blend`: learners joined into one calibrated risk. A blend of one learner is its calibration."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, clone

from icurisk.arrays import Floats, Ints
from icurisk.models.calibration import balanced_threshold, blend_weights
from icurisk.parallel import parallel_map
from icurisk.stored import stored

Learner = Any
"""A scikit-learn classifier or pipeline whose `decision_function` gives log odds of death."""


@stored
class Blend(BaseEstimator):
    """Fits each learner on all rows, and all that joins them on out-of-fold predictions.

    With `calibrate` off, the one learner's own probabilities stand, as they should for a model
    fitted by maximum likelihood or a published equation. `keep_folds` keeps the learners of each
    fold, which give risks for training stays that their own outcomes had no part in.
    """

    def __init__(
        self,
        learners: Mapping[str, Learner],
        calibrate: bool = True,
        keep_folds: bool = False,
    ) -> None:
        self.learners = learners
        self.calibrate = calibrate
        self.keep_folds = keep_folds

    def fit(
        self,
        values: Floats,
        died: Ints,
        folds: Ints,
        jobs: int | None = None,
        targets: Mapping[str, Floats] | None = None,
    ) -> Self:
        """`folds` gives each row's fold; `targets`, other things known only after discharge."""
        count = int(folds.max()) + 1

        def fit_one(task: tuple[int, str]) -> Learner:
            fold, name = task
            rows = folds != fold
            return clone(self.learners[name]).fit(values[rows], died[rows])

        # Fold -1 leaves no row out, and goes first because it takes longest.
        tasks = [(fold, name) for fold in range(-1, count) for name in self.learners]
        fitted = dict(zip(tasks, parallel_map(fit_one, tasks, jobs, "Training"), strict=True))
        self.learners_, *by_fold = (
            {name: fitted[fold, name] for name in self.learners} for fold in range(-1, count)
        )
        self.fold_learners_ = by_fold if self.keep_folds else []

        logits = np.empty((len(died), len(self.learners)))
        for fold, learners in enumerate(by_fold):
            logits[folds == fold] = _logits(list(learners.values()), values[folds == fold])
        self.weights_, self.intercept_ = (
            blend_weights(logits, died) if self.calibrate else (np.ones(1), 0.0)
        )
        self.threshold_ = balanced_threshold(expit(self._joined(logits)), died)
        return self

    def logit(self, values: Floats, fold: int | None = None) -> Floats:
        """Log odds of death; with `fold`, from the learners that never saw that fold."""
        learners = self.learners_ if fold is None else self.fold_learners_[fold]
        return self._joined(_logits(list(learners.values()), values))

    def _joined(self, logits: Floats) -> Floats:
        joined: Floats = (logits * self.weights_).sum(axis=1) + self.intercept_
        return joined


def _logits(learners: Sequence[Learner], values: Floats) -> Floats:
    if len(values) == 0:
        return np.empty((0, len(learners)))
    return np.column_stack([learner.decision_function(values) for learner in learners])
