"""`PenalisedLogistic`: ridge logistic regression for many correlated columns, with no tuning."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from icurisk.arrays import Floats
from icurisk.models.binary import require_whole
from icurisk.models.classifier import WideClassifier
from icurisk.models.robust_scores import RobustScores
from icurisk.stored import stored

PRIOR_VARIANCE = 1.0
"""Of the log odds between rows. A prior, unlike a tuned penalty, suits any number of rows."""

_RELEVANCE_POWER = 0.65
_INTERACTION_WEIGHT = 1.4
_SAMPLE_ROWS = 12_000
_BLOCK_ROWS = 256


@stored
class PenalisedLogistic(WideClassifier):
    """Logistic regression on `RobustScores`, penalised least where a first fit finds most signal.

    With `components`, the products of that many leading principal components join the columns.
    They capture what a Gaussian kernel would, but the model need keep no training row.
    """

    def __init__(
        self, components: int = 0, categorical: Sequence[int] = (), emphasised: Sequence[int] = ()
    ) -> None:
        self.components = components
        self.categorical = categorical
        self.emphasised = emphasised

    def _learn(self, values: Floats, target: Floats) -> None:
        require_whole("components", self.components, 0, 100)
        sample = np.random.default_rng(0).permutation(len(values))[:_SAMPLE_ROWS]
        self.scores_ = RobustScores.of(values[sample])
        scores = np.concatenate([self.scores_.transform(b) for b in _blocks(values[sample])])
        self.centre_ = scores.mean(axis=0)
        scores -= self.centre_
        self.relevance_ = _relevance(scores, target[sample])
        scores *= self.relevance_
        variance = _total_variance(scores)
        # Products of components are put on the scale of the columns that they come from.
        directions = _leading_directions(scores, self.components)
        self.directions_ = directions * (_INTERACTION_WEIGHT**2 / variance) ** 0.25
        del scores

        pairs = np.triu_indices(directions.shape[1])
        halved = np.where(pairs[0] == pairs[1], np.float32(0.5**0.5), 1)
        width = self.scores_.width
        design = np.empty((len(values), width + len(halved)), dtype=np.float32)
        for block, rows in zip(_blocks(values), _blocks(design), strict=True):
            rows[:, :width] = self._weighted(block)
            components = rows[:, :width] @ self.directions_
            rows[:, width:] = components[:, pairs[0]] * components[:, pairs[1]] * halved
        centre = design.mean(axis=0, dtype=np.float64).astype(np.float32)
        design -= centre
        intercept, slopes = _ridge(design, target, variance / PRIOR_VARIANCE)
        self.intercept_, self.slopes_ = float(intercept - centre @ slopes), slopes[:width]
        self.interactions_ = np.zeros((directions.shape[1],) * 2)
        self.interactions_[pairs] = slopes[width:] * halved

    def _logit(self, values: Floats) -> Floats:
        # Double precision keeps a row's result independent of its batch.
        projection = np.column_stack([self.slopes_, self.directions_])
        projected = np.concatenate([self._weighted(b) @ projection for b in _blocks(values)])
        components = projected[:, 1:]
        products = (components @ self.interactions_ * components).sum(axis=1)
        total: Floats = self.intercept_ + projected[:, 0] + products
        return total

    def _weighted(self, values: Floats) -> Floats:
        weighted: Floats = (self.scores_.transform(values) - self.centre_) * self.relevance_
        return weighted


def _blocks(values: Floats) -> Iterator[Floats]:
    """Views small enough to stay in the processor's cache."""
    return (values[start : start + _BLOCK_ROWS] for start in range(0, len(values), _BLOCK_ROWS))


def _total_variance(centred: Floats) -> float:
    return max(float(np.einsum("ij,ij->j", centred, centred).sum()) / len(centred), 1.0)


def _relevance(scores: Floats, target: Floats) -> Floats:
    """A scale for each column, from its ridge coefficient and its correlation with the target."""
    slopes = _ridge(scores, target, 0.7 * _total_variance(scores) / PRIOR_VARIANCE)[1]
    covariance = (target - target.mean()).astype(np.float32) @ scores
    signs = np.abs([slopes, covariance / (scores.std(axis=0) + 0.1)]) + 1e-12
    count = max(scores.shape[1], 1)
    scale = (signs * count / signs.sum(axis=1, keepdims=True)).sum(axis=0) ** _RELEVANCE_POWER
    relevance: Floats = (scale * count**0.5 / np.linalg.norm(scale)).astype(np.float32)
    return relevance


def _leading_directions(centred: Floats, count: int) -> Floats:
    if min(count, centred.shape[1]) == 0:
        return np.empty((centred.shape[1], 0), dtype=np.float32)
    from sklearn.utils.extmath import randomized_svd

    directions: Floats = randomized_svd(centred, count, n_iter=3, random_state=0)[2].T
    return directions


def _ridge(centred: Floats, target: Floats, penalty: float) -> tuple[float, Floats]:
    """The intercept and slopes. scikit-learn's solvers take no fractional target."""
    # The intercept is stretched to match the curvature of the slopes, which speeds the search.
    stretch = (1 + 8 * penalty / len(target)) ** 0.5

    def loss(weights: Floats) -> tuple[float, Floats]:
        slopes = weights[1:]
        odds = weights[0] * stretch + (centred @ slopes.astype(np.float32)).astype(np.float64)
        error = expit(odds) - target
        value = np.sum(np.logaddexp(0, odds) - target * odds) + penalty * (slopes @ slopes) / 2
        gradient = error.astype(np.float32) @ centred + penalty * slopes
        return float(value), np.append(error.sum() * stretch, gradient)

    start = np.append(logit(target.mean()) / stretch, np.zeros(centred.shape[1]))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 2e-6}).x
    return float(best[0] * stretch), best[1:]
