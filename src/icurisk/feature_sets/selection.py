"""Feature selection by chi-square or by minimum redundancy, maximum relevance (mRMR)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self, TypedDict

import numpy as np
from scipy.special import entr
from sklearn.base import BaseEstimator, TransformerMixin
lazy from sklearn.feature_selection import chi2

from icurisk.arrays import Floats, Ints
from icurisk.errors import UsageError
from icurisk.stored import Stored, stored


class FeatureRanking(TypedDict):
    """`features` and their `scores` run from best to worst."""

    method: str
    features: list[str]
    scores: list[float]
    kept: int
    elbow: int


@stored("feature_selector")
@dataclass(eq=False, repr=False)
class FeatureSelector(TransformerMixin, BaseEstimator):
    """Ranks features that lie between 0 and 1, and keeps the best.

    `method` is "chi2" or "mrmr". `count` is a number, "elbow", or None for all; `min_score` also
    stops at the first feature that scores less. After `fit`, `scores_` holds each column's score,
    `ranking_` the columns from best to worst, and `selected_` those kept, best first.
    """

    method: Stored[str] = "chi2"
    count: int | str | None = 20
    min_score: float | None = None

    scores_: Stored[Floats] = field(init=False)
    ranking_: Stored[Ints] = field(init=False)
    selected_: Stored[Ints] = field(init=False)

    def fit(self, values: Floats, died: Ints) -> Self:
        rankers = {"chi2": rank_by_chi_square, "mrmr": rank_by_mrmr}
        if self.method not in rankers:
            raise UsageError(f"The selector must be 'chi2' or 'mrmr', not {self.method!r}.")
        self.scores_, self.ranking_ = rankers[self.method](values, np.asarray(died))
        self.selected_ = self.ranking_[: self._kept(self.scores_[self.ranking_])]
        return self

    def transform(self, values: Floats) -> Floats:
        return values[:, self.selected_]

    def named_ranking(self, names: Sequence[str]) -> FeatureRanking:
        scores = self.scores_[self.ranking_]
        return {
            "method": self.method,
            "features": [names[index] for index in self.ranking_],
            "scores": scores.tolist(),
            "kept": len(self.selected_),
            "elbow": elbow(scores),
        }

    def _kept(self, ranked_scores: Floats) -> int:
        count = elbow(ranked_scores) if self.count == "elbow" else self.count
        if count is None:
            count = len(ranked_scores)
        if not isinstance(count, int) or count < 1:
            raise UsageError(
                f"The number of features must be 1 or more, or 'elbow', not {count!r}."
            )
        if self.min_score is not None:
            count = min(count, max(1, int(np.cumprod(ranked_scores >= self.min_score).sum())))
        return count


def rank_by_chi_square(values: Floats, died: Ints) -> tuple[Floats, Ints]:

    # A column of zeros has no expected count, and no information.
    scores = np.zeros(values.shape[1])
    used = values.any(axis=0)
    scores[used] = chi2(values[:, used], died)[0]
    return scores, np.argsort(-scores, kind="stable")


def elbow(ranked_scores: Floats) -> int:
    """How many features reach the point of the curve that lies furthest below its chord."""
    chord = np.linspace(ranked_scores[0], ranked_scores[-1], len(ranked_scores))
    return int(np.argmax(chord - ranked_scores)) + 1


def rank_by_mrmr(values: Floats, died: Ints) -> tuple[Floats, Ints]:
    """Peng, Long and Ding's difference criterion, in bits, on three states split at mean ± SD.

    Each step takes the feature whose information about death, less its mean information about
    the features already taken, is greatest. That difference is its score.
    """
    states = _three_states(values)
    outcome = np.stack([died == 0, died == 1]).astype(np.float32)[:, :, None]
    relevance = _mutual_information(states, outcome)[:, 0]
    shared = _mutual_information(states, states)
    # A constant is redundant with nothing, and would otherwise outrank useful features.
    constant = np.ptp(values, axis=0) == 0
    scores = np.full(len(relevance), -1.0)
    redundancy = np.zeros(len(relevance))
    open_columns = ~constant
    ranking: list[int] = []
    while open_columns.any():
        gain = np.where(open_columns, relevance - redundancy / max(len(ranking), 1), -np.inf)
        best = int(gain.argmax())
        scores[best], open_columns[best] = gain[best], False
        redundancy += shared[best]
        ranking.append(best)
    return scores, np.array([*ranking, *np.flatnonzero(constant)])


def _three_states(values: Floats) -> Floats:
    """Indicators, as states by stays by features. Values of 0, 0.5 and 1 keep their own levels."""
    mean, deviation = values.mean(axis=0), values.std(axis=0)
    ordinal = np.isin(values, (0, 0.5, 1)).all(axis=0)
    low = values < np.where(ordinal, 0.25, mean - deviation)
    high = values > np.where(ordinal, 0.75, mean + deviation)
    return np.stack([low, ~low & ~high, high]).astype(np.float32)


def _mutual_information(left: Floats, right: Floats) -> Floats:
    """Between each left and each right feature, from their state indicators."""
    stays = left.shape[1]
    joint = sum(entr((a.T @ b).astype(float) / stays) for a in left for b in right)
    own = [entr(side.sum(axis=1, dtype=float) / stays).sum(axis=0) for side in (left, right)]
    bits: Floats = (own[0][:, None] + own[1][None, :] - joint) / np.log(2)
    return bits
