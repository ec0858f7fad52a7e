"""`PenalisedLogistic`: ridge logistic regression for many correlated columns, with no tuning."""

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.binary import Columns, require_whole
from icurisk.models.classifier import BaseLearner
from icurisk.models.logistic_fit import fit_ridge, total_variance
from icurisk.models.robust_scores import WeightedScores, blocks, sample_rows
from icurisk.stored import Stored, stored

_INTERACTION_WEIGHT = 1.4


@stored("ridge_logistic")
class PenalisedLogistic(BaseLearner):
    """Logistic regression on robust scores, penalised least where a first fit finds most signal.

    With `components`, the products of that many leading principal components join the columns.
    They capture most of what a Gaussian kernel would, but the model need keep no training row.
    """

    scores_: Stored[WeightedScores]
    intercept_: Stored[float]
    slopes_: Stored[Floats]
    directions_: Stored[Floats]
    interactions_: Stored[Floats]

    def __init__(
        self, components: int = 0, categorical: Columns = (), emphasised: Columns = ()
    ) -> None:
        self.components = components
        self.categorical = categorical
        self.emphasised = emphasised

    def _learn(self, values: Floats, target: Floats) -> None:
        require_whole("components", self.components, 0, 100)
        self.scores_ = WeightedScores.of(values, target)
        width = len(self.scores_.centre)
        count = min(self.components, width, len(values))
        first, second = np.triu_indices(count)
        design = self.scores_.matrix(values, spare_columns=len(first))
        penalty = total_variance(design)

        # Products of components are put on the scale of the columns that they come from.
        self.directions_ = _leading_directions(design[sample_rows(len(design)), :width], count)
        self.directions_ *= (_INTERACTION_WEIGHT**2 / penalty) ** 0.25
        halved = np.where(first == second, np.float32(0.5**0.5), 1)
        for rows in blocks(design):
            components = rows[:, :width] @ self.directions_
            rows[:, width:] = components[:, first] * components[:, second] * halved

        centre = design.mean(axis=0, dtype=np.float64).astype(np.float32)
        design -= centre
        intercept, slopes = fit_ridge(design, target, penalty)
        self.intercept_, self.slopes_ = float(intercept - centre @ slopes), slopes[:width]
        self.interactions_ = np.zeros((count, count))
        self.interactions_[first, second] = slopes[width:] * halved

    def _logit(self, values: Floats) -> Floats:
        # Double precision keeps a row's result independent of its batch.
        projection = np.column_stack([self.slopes_, self.directions_])
        projected = np.concatenate([self.scores_.transform(b) @ projection for b in blocks(values)])
        components = projected[:, 1:]
        products = (components @ self.interactions_ * components).sum(axis=1)
        total: Floats = self.intercept_ + projected[:, 0] + products
        return total


def _leading_directions(centred: Floats, count: int) -> Floats:
    if count == 0:
        return np.empty((centred.shape[1], 0), dtype=np.float32)
    from sklearn.utils.extmath import randomized_svd

    directions: Floats = randomized_svd(centred, count, n_iter=3, random_state=0)[2].T
    return directions
