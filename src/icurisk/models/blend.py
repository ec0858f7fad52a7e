"""`Blend`: base learners stacked into one calibrated risk. With one learner, it only calibrates."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit
lazy from sklearn.base import clone
lazy from sklearn.utils.validation import has_fit_parameter

from icurisk.arrays import Floats, Ints
from icurisk.models.calibration import balanced_threshold, blend_weights, log_probabilities
from icurisk.models.usual_values import filled
from icurisk.parallel import cluster_map
from icurisk.stored import Stored, stored

INNER_FOLDS = 5

# So many out-of-fold deaths fix a calibration slope to within about 2 %: more folds would only
# cost time.
_ENOUGH_DEATHS = 2500
_ENOUGH_ROWS = 50_000

Learner = Any
"""A scikit-learn classifier or pipeline whose `decision_function` gives log odds of death."""


def kept_fold_count(died: Ints) -> int:
    """How many folds to fit and keep: fewer where their learners still have plenty of data."""
    plenty = min(len(died) / _ENOUGH_ROWS, np.bincount(died, minlength=2).min() / _ENOUGH_DEATHS)
    return next((n for n in range(2, INNER_FOLDS) if plenty * (n - 1) >= n), INNER_FOLDS)


@stored("blend")
class Blend:
    """Fits each base learner on all rows; and weights, calibration and threshold out of fold.

    With `calibrate` off, the one learner's own probabilities stand, as they should for a model
    fitted by maximum likelihood or a published equation; one that can learn soft labels is
    calibrated regardless. `keep_folds` keeps the learners of each fold, which give risks for
    training stays that their own outcomes had no part in. With neither, `single_fit` takes the
    threshold from the fitted risks, which for a plain regression saves five fits in six.
    """

    learners_: Stored[dict[str, Learner]]
    fold_learners_: Stored[list[dict[str, Learner]]]
    weights_: Stored[Floats]
    intercept_: Stored[float]
    beta_calibration_: Stored[tuple[Floats, float] | None]
    usual_: Stored[Floats | None] = None
    """For each column, what replaces a missing value, or NaN if nothing does."""

    def __init__(
        self,
        learners: Mapping[str, Learner],
        calibrate: bool = True,
        keep_folds: bool = False,
        single_fit: bool = False,
    ) -> None:
        self.learners = learners
        self.calibrate = calibrate
        self.keep_folds = keep_folds
        self.single_fit = single_fit

    def fit(
        self,
        values: Floats,
        died: Ints,
        folds: Ints,
        jobs: int | None = None,
        soft_labels: Floats | None = None,
        usual: Floats | None = None,
    ) -> Self:
        """`folds` gives each row's fold. Learners that can take `soft_labels` learn them."""
        # Imported here, since a model that is only applied may not need scikit-learn at all.

        self.usual_, values = usual, filled(values, usual)
        if self.single_fit and not (self.calibrate or self.keep_folds):
            return self._fit_once(values, died)
        count = int(folds.max()) + 1
        if not self.keep_folds:
            rarer = np.cumsum(np.minimum(np.bincount(folds, died), np.bincount(folds, 1 - died)))
            count = min(count, int(np.searchsorted(rarer, _ENOUGH_DEATHS)) + 1)
        soft = {n for n, one in self.learners.items() if has_fit_parameter(one, "soft_labels")}

        def fit_one(task: tuple[int, str]) -> tuple[Learner, Floats]:
            fold, name = task
            rows = slice(None) if fold < 0 else folds != fold
            extra = {}
            if name in soft and soft_labels is not None:
                extra["soft_labels"] = soft_labels[rows]
            learner = clone(self.learners[name]).fit(values[rows], died[rows], **extra)
            return learner, _logits([learner], values[folds == fold])[:, 0]

        # Fold -1 leaves no row out, and goes first because it takes longest.
        tasks = [(fold, name) for fold in range(-1, count) for name in self.learners]
        fitted = dict(zip(tasks, cluster_map(fit_one, tasks, jobs, "Training"), strict=True))
        self.learners_, *by_fold = (
            {name: fitted[fold, name][0] for name in self.learners} for fold in range(-1, count)
        )
        self.fold_learners_ = by_fold if self.keep_folds else []

        outcomes = np.concatenate([died[folds == fold] for fold in range(count)])
        logits = np.column_stack(
            [np.concatenate([fitted[f, name][1] for f in range(count)]) for name in self.learners]
        )
        self.weights_, self.intercept_ = (
            blend_weights(logits, outcomes) if self.calibrate or soft else (np.ones(1), 0.0)
        )
        self.beta_calibration_ = None
        # Soft labels stop short of 0 and 1, so Platt scaling would overstate both ends of the risk.
        if soft and soft_labels is not None:
            columns = log_probabilities(self._combined(logits))
            self.beta_calibration_ = blend_weights(columns, outcomes)
        self.threshold_ = balanced_threshold(expit(self._combined(logits)), outcomes)
        return self

    def _fit_once(self, values: Floats, died: Ints) -> Self:

        ((name, learner),) = self.learners.items()
        self.learners_, self.fold_learners_ = {name: clone(learner).fit(values, died)}, []
        self.weights_, self.intercept_, self.beta_calibration_ = np.ones(1), 0.0, None
        self.threshold_ = balanced_threshold(expit(self.logit(values)), died)
        return self

    def logit(self, values: Floats, fold: int | None = None) -> Floats:
        """Log odds of death; with `fold`, from the learners that never saw that fold."""
        learners = self.learners_ if fold is None else self.fold_learners_[fold]
        return self._combined(_logits(list(learners.values()), filled(values, self.usual_)))

    def _combined(self, logits: Floats) -> Floats:
        joined: Floats = (logits * self.weights_).sum(axis=1) + self.intercept_
        if self.beta_calibration_ is not None:
            weights, intercept = self.beta_calibration_
            joined = (log_probabilities(joined) * weights).sum(axis=1) + intercept
        return joined


def _logits(learners: Sequence[Learner], values: Floats) -> Floats:
    if len(values) == 0:
        return np.empty((0, len(learners)))
    return np.column_stack([learner.decision_function(values) for learner in learners])
