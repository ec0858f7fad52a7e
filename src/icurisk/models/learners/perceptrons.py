"""Papoila et al.'s perceptron, and the generalised additive neural network that they propose."""

from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.utils import check_random_state

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.encoding import Encoder
from icurisk.models.gam.basis import Term, make_term
from icurisk.models.learners.binary import (
    BinaryClassifier,
    Columns,
    require_number,
    require_setting,
    require_whole,
)
from icurisk.models.network.architecture import (
    Array,
    Dropout,
    Perceptron,
    Weights,
    outputs_of,
)
from icurisk.models.network.losses import Loss, log_loss, squared_error
from icurisk.models.network.schedule import Schedule
from icurisk.stored import Stored, stored
lazy from icurisk.models.network.trainer import train

# Each loss, and the size of its gradient beside the log loss's: 2p(1 - p) at a usual risk.
_LOSSES = {"kl": (log_loss, 1.0), "mse": (squared_error, 0.3)}


@stored("additive_layers")
@dataclass(frozen=True)
class Additive:
    """A linear term for every input, plus `hidden` tanh units for each of the first `curved`."""

    curved: int
    hidden: int

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        """Units spread over the standardised range, with no effect at first."""
        shape = (self.hidden, self.curved)
        centres = np.linspace(-2, 2, self.hidden + 2)[1:-1, None] + 0.1 * rng.normal(size=shape)
        # The trainer decays matrices alone, so the units' slopes and centres are vectors.
        inner = [np.ones(centres.size), centres.ravel()]
        return [*inner, np.zeros(shape), np.zeros((1, inputs)), np.zeros(1)]

    def forward(self, xp: ModuleType, weights: Weights, values: Array, drop: Dropout) -> Array:
        slopes, centres, heights, lines, bias = weights
        shape = (self.hidden, self.curved, 1)
        inputs = values.T
        units = xp.tanh(slopes.reshape(shape) * (inputs[: self.curved] - centres.reshape(shape)))
        curves = heights.reshape(1, -1) @ units.reshape(heights.size, len(values))
        return (curves + lines @ inputs + bias).T


class _Network(BinaryClassifier):
    hidden: int
    steps: int
    learning_rate: float
    penalty: float
    random_state: int | np.random.RandomState | None
    encoder_: Stored[Encoder]
    architecture_: Stored[Perceptron | Additive]
    weights_: Stored[list[Floats]]

    def _prepare(self, X: Any, y: Any) -> tuple[Floats, Ints]:
        require_whole("hidden", self.hidden, 1, 1000)
        require_whole("steps", self.steps, 1, 10**6)
        require_number("learning_rate", self.learning_rate, 1e-6, 10)
        require_number("penalty", self.penalty, 0, 10**6)
        values, died = self._training_data(X, y)
        self.encoder_ = Encoder(self._category_positions()).fit(values)
        return values, died

    def _train(
        self,
        architecture: Perceptron | Additive,
        loss: Loss,
        schedule: Schedule,
        values: Floats,
        died: Ints,
    ) -> None:

        inputs = self.encoder_.transform(values)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        start = architecture.initial(rng, inputs.shape[1])
        start[-1] += logit(died.mean())
        self.architecture_ = architecture
        self.weights_ = train(architecture, loss, inputs, died, schedule, rng, start)
        finite = all(np.isfinite(array).all() for array in self.weights_)
        require_setting(finite, "learning_rate", self.learning_rate, "lower: training diverged")

    def decision_function(self, X: Any) -> Floats:
        """Log odds of the second class."""
        values = self._new_data(X)
        return outputs_of(self.architecture_, self.weights_, self.encoder_.transform(values))[:, 0]


@stored("mlp")
@dataclass(eq=False, repr=False)
class MLP(_Network):
    """Papoila et al.'s multilayer perceptron: one layer of sigmoid units, by gradient descent.

    Numbers are standardised, and categories one-hot encoded. Values may be missing.

    Parameters
    ----------
    loss : {"kl", "mse"}
        Kullback-Leibler distance (log loss), or mean squared error.
    hidden : int
        The number of hidden units.
    steps : int
        Steps of gradient descent, each on all rows.
    learning_rate : float
        The size of a step.
    momentum : float
        From 0 to 0.999.
    penalty : float
        The precision of a normal prior on the weights. With 0, training is as in the paper.
    categorical : list of str or int
        Columns of numbers that are category codes, by name or position. A frame's text and
        categorical columns need no mention.
    random_state : int, RandomState or None
        The seed.

    Attributes
    ----------
    categories_ : dict
        The levels of a frame's text and categorical columns, by position, the most common first.

    Examples
    --------
    >>> import polars as pl
    >>> from icurisk import MLP
    >>> stays = pl.DataFrame({"age": [*range(20, 100)] * 5, "unit": ["medical", "surgical"] * 200})
    >>> died = [row % 7 < age // 20 for row, age in enumerate(stays["age"])]
    >>> model = MLP().fit(stays, died)
    >>> young, old = model.predict_proba(stays[[10, 70]])[:, 1].tolist()
    >>> young < old
    True
    """

    loss: str = "kl"
    hidden: int = 5
    steps: int = 1000
    learning_rate: float = 0.5
    momentum: float = 0.9
    penalty: float = 4.0
    categorical: Columns = ()
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: Any, y: Any) -> Self:
        require_setting(self.loss in tuple(_LOSSES), "loss", self.loss, "'mse' or 'kl'")
        require_number("momentum", self.momentum, 0, 0.999)
        values, died = self._prepare(X, y)
        loss, size = _LOSSES[self.loss]
        rate = self.learning_rate / size
        # Momentum multiplies the gradient's pull, but not the decay's.
        decay = self.penalty * size / len(died) / (1 - self.momentum)
        schedule = Schedule(
            self.steps,
            optimiser="momentum",
            learning_rate=rate,
            momentum=self.momentum,
            weight_decay=min(decay, 0.5 / rate),
        )
        self._train(Perceptron((self.hidden,), "sigmoid"), loss, schedule, values, died)
        return self


@stored("gann")
@dataclass(eq=False, repr=False)
class GANN(_Network):
    """Generalised additive neural network: the log odds are a sum of one small network per column.

    Numbers are standardised, and categories one-hot encoded. Values may be missing.

    Parameters
    ----------
    hidden : int
        The tanh units that each number has beside its straight line.
    steps : int
        Steps of Adam on the log loss, each on 256 rows.
    learning_rate : float
        The size of the first step. It falls to 0.
    penalty : float
        The weight decay is this divided by the number of deaths.
    categorical : list of str or int
        Columns of numbers that are category codes, by name or position. A frame's text and
        categorical columns need no mention.
    random_state : int, RandomState or None
        The seed.

    Attributes
    ----------
    categories_ : dict
        The levels of a frame's text and categorical columns, by position, the most common first.

    Examples
    --------
    >>> import polars as pl
    >>> from icurisk import GANN
    >>> stays = pl.DataFrame({"age": [*range(20, 100)] * 5, "unit": ["medical", "surgical"] * 200})
    >>> died = [row % 7 < age // 20 for row, age in enumerate(stays["age"])]
    >>> young, old = GANN().fit(stays, died).partial_function("age", [30, 90]).tolist()
    >>> young < 0 < old
    True
    """

    hidden: int = 3
    steps: int = 1000
    learning_rate: float = 0.02
    penalty: float = 250.0
    categorical: Columns = ()
    random_state: int | np.random.RandomState | None = 0

    terms_: Stored[list[Term]] = field(init=False)

    def fit(self, X: Any, y: Any) -> Self:
        values, died = self._prepare(X, y)
        decay = min(self.penalty / np.bincount(died).min(), 0.5 / self.learning_rate)
        schedule = Schedule(
            self.steps, 256, learning_rate=self.learning_rate, weight_decay=decay, anneal=True
        )
        architecture = Additive(len(self.encoder_.numeric_), self.hidden)
        self._train(architecture, log_loss, schedule, values, died)
        self.terms_ = [
            make_term(column, "category" if index in self.encoder_.categorical else "linear", 0)
            for index, column in enumerate(values.T)
        ]
        return self

    def partial_function(self, column: int | str, values: Any) -> Floats:
        """One column's contribution to the log odds, centred on its binned training values."""
        column, values = self._column_values(column, values)
        term = self.terms_[column]
        edges = term.rug_edges
        usual = (edges[:-1] + edges[1:]) / 2 if len(edges) else term.nodes
        rows = np.full((len(usual) + np.size(values), self.n_features_in_), np.nan)
        rows[:, column] = np.append(usual, values)
        logits = outputs_of(self.architecture_, self.weights_, self.encoder_.transform(rows))[:, 0]
        centre = np.average(logits[: len(usual)], weights=term.rug) if len(usual) else logits[0]
        function: Floats = logits[len(usual) :] - centre
        return function
