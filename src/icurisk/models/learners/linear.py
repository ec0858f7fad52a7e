"""`PenalisedLogistic`: ridge logistic regression for many correlated columns, with no tuning."""

from dataclasses import dataclass, field

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator
lazy from sklearn.utils.extmath import randomized_svd

from icurisk.arrays import Floats, Ints
from icurisk.models.learners.base_learner import BaseLearner
from icurisk.models.learners.binary import Columns, require_whole
from icurisk.models.learners.logistic_fit import Design, fit_long_ridge, fit_ridge, total_variance
from icurisk.models.learners.robust_scaling import WeightedScaling, blocks, sample_rows
from icurisk.stored import Stored, stored

_INTERACTION_WEIGHT = 1.4
# Within these limits, the curvature of a sample costs less than the passes that it saves.
_MANY_ROWS, _FEW_SLOPES = 20_000, 2500
# So many rows fix the slopes closely. A sample of larger data bounds the memory.
_MOST_ROWS = 2_000_000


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
        if len(values) > _MOST_ROWS:
            kept = np.random.default_rng(0).permutation(len(values)) < _MOST_ROWS
            values, target = values[kept], target[kept]
        self.scaling_ = WeightedScaling.of(values, target)
        columns, rows = self.scaling_.matrix(values), sample_rows(len(values))
        width, penalty = columns.shape[1], total_variance(columns)
        count = min(self.components, width, len(values))

        # Products of components are put on the scale of the columns that they come from.
        self.directions_ = _leading_directions(columns[rows], count)
        self.directions_ *= (_INTERACTION_WEIGHT**2 / penalty) ** 0.25
        design = _WithProducts(columns, columns @ self.directions_)
        if len(values) >= _MANY_ROWS and len(design.centre) <= _FEW_SLOPES:
            intercept, slopes = fit_long_ridge(design.centred(), target, penalty, design.rows(rows))
        else:
            intercept, slopes = fit_ridge(design.centred(), target, penalty)
        self.intercept_, self.slopes_ = float(intercept - design.centre @ slopes), slopes[:width]
        self.interactions_ = design.interactions(slopes)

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


class _WithProducts:
    """Columns, then the products of each pair of components, which are never written out."""

    def __init__(self, columns: Floats, components: Floats) -> None:
        self.columns, self.components = columns, components
        self.first, self.second = np.triu_indices(components.shape[1])
        self.halved = np.where(self.first == self.second, np.float32(0.5**0.5), 1)
        self.centre = self._sums(np.ones(len(columns), np.float32)) / len(columns)

    def interactions(self, slopes: Floats) -> Floats:
        """The products' slopes, as a triangle of components by components."""
        triangle = np.zeros((self.components.shape[1],) * 2, slopes.dtype)
        triangle[self.first, self.second] = slopes[self.columns.shape[1] :] * self.halved
        return triangle

    def rows(self, rows: Ints) -> Floats:
        """These rows of the centred matrix."""
        chosen = np.ascontiguousarray(self.components[rows].T)
        products = chosen[self.first] * chosen[self.second] * self.halved[:, None]
        return (np.vstack([self.columns[rows].T, products]) - np.float32(self.centre[:, None])).T

    def centred(self) -> Design:

        return LinearOperator(
            (len(self.columns), len(self.centre)),
            matvec=lambda slopes: self._totals(slopes) - np.float32(self.centre @ slopes),
            rmatvec=lambda weights: self._sums(weights) - self.centre * weights.sum(),
            dtype=np.float32,
        )

    def _totals(self, slopes: Floats) -> Floats:
        triangle = self.interactions(slopes)
        products = [np.einsum("ij,ij->i", b @ triangle, b) for b in blocks(self.components)]
        totals: Floats = self.columns @ slopes[: self.columns.shape[1]] + np.concatenate(products)
        return totals

    def _sums(self, weights: Floats) -> Floats:
        moments, start = np.zeros((self.components.shape[1],) * 2), 0
        for block in blocks(self.components):
            moments += (block * weights[start : start + len(block), None]).T @ block
            start += len(block)
        return np.append(weights @ self.columns, moments[self.first, self.second] * self.halved)


def _leading_directions(centred: Floats, count: int) -> Floats:
    if count == 0:
        return np.empty((centred.shape[1], 0), dtype=np.float32)

    directions: Floats = randomized_svd(centred, count, n_iter=3, random_state=0)[2].T
    return directions
