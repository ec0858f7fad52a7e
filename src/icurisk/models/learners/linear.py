"""`PenalisedLogistic`: ridge logistic regression for many correlated columns, with no tuning."""

from dataclasses import dataclass, field

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.learners.base_learner import BaseLearner
from icurisk.models.learners.binary import Columns, require_whole
from icurisk.models.learners.logistic_fit import fit_long_ridge, fit_ridge, total_variance
from icurisk.models.learners.products import WithProducts, leading_directions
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
        self.directions_ = leading_directions(columns[rows], count)
        self.directions_ *= (_INTERACTION_WEIGHT**2 / penalty) ** 0.25
        design = WithProducts(columns, columns @ self.directions_)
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
