"""Boosted trees and a mixture of ridge regressions, both monotone by construction."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import logit

from icurisk.arrays import Floats
from icurisk.models.folds import USUAL_ROWS
from icurisk.models.learners.openmp import load_lightgbm
from icurisk.models.learners.trees import MAX_LEAVES, Forest
from icurisk.models.monotone.design import MonotoneDesign, Role
from icurisk.models.monotone.ridge import SignedRidge, soft_maximum
from icurisk.stored import Stored, stored

TREES = 800

# Past so many log odds of the fixed prior, each one adds this multiple of the usual odds.
_FLOOR_FROM, _FLOOR_SLOPE = 0.5, 4.5
_KNEE = 0.7
_CAUSES = 6
# Ridge penalties for each column: of the first fit, the shared slopes, and each cause's own.
_FIRST, _SHARED, _OWN = 0.6, 0.18, 0.5
_FEWEST_COLUMNS = 40


@dataclass(eq=False, repr=False)
class MonotoneLearner:
    """A subclass gives `_learn` and `_logit`, which see the `MonotoneDesign` of the `roles`."""

    roles: tuple[Role, ...] = ()
    effort: float = 1.0
    random_state: int = 0
    noise: float = 1.0
    """The variance of the labels around the truth, as a share of that of outcomes."""

    design_: Stored[MonotoneDesign] = field(init=False)
    intercept_: Stored[float] = field(init=False)
    """The log odds of the mean target."""

    def __sklearn_clone__(self) -> Self:
        """It is no scikit-learn estimator, so that predicting need not import that library."""
        return copy(self)

    def _learn(self, scores: Floats, target: Floats, offset: Floats) -> None:
        raise NotImplementedError

    def _logit(self, scores: Floats) -> Floats:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, soft_labels: Any = None) -> Self:
        values = _single(X)
        self.design_ = MonotoneDesign.of(values, self.roles)
        target = np.asarray(y if soft_labels is None else soft_labels, dtype=np.float64)
        self.intercept_ = float(logit(target.mean()))
        offset = self.design_.danger(values) + self.design_.prior(values)
        self._learn(self.design_.transform(values), target, offset)
        return self

    def decision_function(self, X: Any) -> Floats:
        values = _single(X)
        danger = self.design_.danger(values)
        odds = self._logit(self.design_.transform(values)) + danger + self.design_.prior(values)
        # A multiple of very low odds is still low, so a threat to life also sets a floor.
        floor = _FLOOR_SLOPE * np.maximum(danger - _FLOOR_FROM, 0)
        raised: Floats = odds + np.log1p(floor * np.exp(np.minimum(self.intercept_ - odds, 30)))
        return raised


def _single(values: Any) -> Floats:
    return np.asarray(np.clip(values, -1e30, 1e30), dtype=np.float32)


@stored("monotone_trees")
@dataclass(eq=False, repr=False)
class MonotoneTrees(MonotoneLearner):
    """Many small trees with random splits, under LightGBM's monotone constraints."""

    forest_: Stored[Forest] = field(init=False)

    def _learn(self, scores: Floats, target: Floats, offset: Floats) -> None:
        lightgbm = load_lightgbm()

        size, columns = len(scores) / USUAL_ROWS, scores.shape[1]
        trees = max(round(TREES * self.effort * min(1.25 * size, 1)), 20)
        settings = {
            "objective": "cross_entropy",
            "monotone_constraints": self.design_.rising.astype(int).tolist(),
            "monotone_constraints_method": "intermediate",
            "learning_rate": min((35 - 15 * self.noise) * min(size**0.55, size**0.3) / trees, 0.2),
            "num_leaves": int(np.clip(round(12 * size**0.4), 3, MAX_LEAVES)),
            "min_data_in_leaf": int(np.clip(15 * size**0.5, 3, 100)),
            "feature_fraction": min(1.1 / columns**0.5 + 2 / columns, 1),
            "extra_trees": True,
            "max_bin": 31,
            "seed": self.random_state,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "verbosity": -1,
        }
        rows = lightgbm.Dataset(scores, target, init_score=offset + self.intercept_)
        booster = lightgbm.train(settings, rows, trees, keep_training_booster=True)
        self.forest_ = Forest.from_lightgbm(booster.model_to_string())

    def _logit(self, scores: Floats) -> Floats:
        return self.intercept_ + self.forest_.total(scores)


@stored("competing_causes")
@dataclass(eq=False, repr=False)
class CompetingCauses(MonotoneLearner):
    """The soft maximum of several ridge logistic regressions, whose slopes keep their signs.

    A patient dies of the worst problem, so a second one adds less than it would alone. A sum
    cannot say that, but a maximum can, and it still rises with each of its terms. Below an `effort`
    of 1/3 there is one regression.
    """

    slopes_: Stored[Floats] = field(init=False)
    """Columns by members by causes."""
    intercepts_: Stored[Floats] = field(init=False)

    def _learn(self, scores: Floats, target: Floats, offset: Floats) -> None:
        design, rising = _with_knees(scores), np.tile(self.design_.rising, 2)
        centre = design.mean(axis=0)
        design -= centre
        unit = max(design.shape[1], _FEWEST_COLUMNS)
        problem = SignedRidge(design, target.astype(np.float32), offset.astype(np.float32), rising)
        fit = problem.solved(
            np.zeros((design.shape[1], 1)), np.array(self.intercept_), _FIRST * unit
        )
        relevance = problem.relevance(fit[0][:, 0])
        design *= relevance
        fits = [
            problem.solved(fit[0] / np.maximum(relevance, 0.1)[:, None], fit[1], _SHARED * unit)
        ]
        if members := round(2 * self.effort * min(4 * len(design) / USUAL_ROWS, 1) - 0.17):
            (slopes, intercept), rng = fits[0], np.random.default_rng(self.random_state)
            starts = slopes * rng.exponential(size=(members, len(slopes), _CAUSES))
            fits = [problem.solved(one, intercept, _SHARED * unit, _OWN * unit) for one in starts]
        scaled = np.stack([slopes for slopes, _ in fits], axis=1) * relevance[:, None, None]
        self.slopes_ = scaled.astype(np.float32)
        self.intercepts_ = np.stack([b for _, b in fits]) - np.tensordot(centre, scaled, 1)

    def _logit(self, scores: Floats) -> Floats:
        # Double precision keeps a row's result independent of its batch.
        causes = np.tensordot(_with_knees(scores).astype(np.float64), self.slopes_, 1)
        mean: Floats = soft_maximum(causes + self.intercepts_)[0].mean(axis=1)
        return mean


def monotone_learners(roles: tuple[Role, ...], effort: float, seed: int) -> dict[str, Any]:
    return {
        "trees": MonotoneTrees(roles, effort, seed),
        "causes": CompetingCauses(roles, effort, seed),
    }


def _with_knees(scores: Floats) -> Floats:
    """Each score, and its part above a knee, so that an effect can steepen."""
    return np.hstack([scores, np.maximum(scores, _KNEE)])
