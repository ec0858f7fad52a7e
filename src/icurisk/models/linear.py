"""`PenalisedLogistic`: ridge logistic regression for many correlated columns, with no tuning."""

from dataclasses import dataclass, field

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.base_learner import BaseLearner
from icurisk.models.binary import Columns, require_whole
from icurisk.models.logistic_fit import fit_ridge, total_variance
from icurisk.models.robust_scaling import WeightedScaling, blocks, sample_rows
from icurisk.stored import Stored, stored

_INTERACTION_WEIGHT = 1.4


@stored("ridge_logistic")
@dataclass(eq=False, repr=False)
class PenalisedLogistic(BaseLearner):
    """Adaptive ridge logistic regression, for many correlated columns. It needs no tuning.

    Columns are robustly scaled, and penalised least where a first fit finds most signal. Values
    may be missing. For odds ratios, use `GLM`.

    Parameters
    ----------
    components : int
        From 0 to 100. The products of so many leading principal components join the columns.
        They capture most of what a Gaussian kernel would, but the model keeps no training row.
    categorical : list of str or int
        Columns of numbers that are category codes, by name or position. A frame's text and
        categorical columns need no mention.
    emphasised : list of str or int
        A few columns, such as age, that count nine times among hundreds of correlated ones.

    Attributes
    ----------
    categories_ : dict
        The levels of a frame's text and categorical columns, by position, the most common first.

    Examples
    --------
    >>> import polars as pl
    >>> from icurisk import PenalisedLogistic
    >>> stays = pl.DataFrame({"age": [*range(20, 100)] * 5, "unit": ["medical", "surgical"] * 200})
    >>> died = [row % 7 < age // 20 for row, age in enumerate(stays["age"])]
    >>> model = PenalisedLogistic().fit(stays, died)
    >>> young, old = model.predict_proba(stays[[10, 70]])[:, 1].tolist()
    >>> young < old
    True
    """

    components: int = 0
    categorical: Stored[Columns] = ()
    emphasised: Stored[Columns] = ()

    scaling_: Stored[WeightedScaling] = field(init=False)
    intercept_: Stored[float] = field(init=False)
    slopes_: Stored[Floats] = field(init=False)
    directions_: Stored[Floats] = field(init=False)
    interactions_: Stored[Floats] = field(init=False)

    def _learn(self, values: Floats, target: Floats) -> None:
        require_whole("components", self.components, 0, 100)
        self.scaling_ = WeightedScaling.of(values, target)
        width = len(self.scaling_.centre)
        count = min(self.components, width, len(values))
        first, second = np.triu_indices(count)
        design = self.scaling_.matrix(values, spare_columns=len(first))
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
        projected = np.concatenate(
            [self.scaling_.transform(b) @ projection for b in blocks(values)]
        )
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
