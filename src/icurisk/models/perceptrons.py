"""Papoila et al.'s perceptron, and the generalised additive neural network that they propose."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.utils import check_random_state

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.encoding import Encoder
from icurisk.models.binary import (
    BinaryClassifier,
    Columns,
    require_number,
    require_setting,
    require_whole,
)
from icurisk.models.gam.basis import Term, make_term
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

# Each loss, and the size of its gradient beside the log loss's: 2p(1 - p) at a usual risk.
_LOSSES = {"kl": (log_loss, 1.0), "mse": (squared_error, 0.3)}


@stored("additive_layers")
@dataclass(frozen=True)
class Additive:
    """A linear term for every input, plus `hidden` tanh units for each of the first `curved`."""

    curved: int
    hidden: int

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        """Bends spread over the standardised range, with no effect as yet."""
        shape = (self.hidden, self.curved)
        places = np.linspace(-2, 2, self.hidden + 2)[1:-1, None] + 0.1 * rng.normal(size=shape)
        # The trainer decays matrices alone, and the units' slopes and places should be spared.
        inner = [np.ones(places.size), places.ravel()]
        return [*inner, np.zeros(shape), np.zeros((1, inputs)), np.zeros(1)]

    def forward(self, xp: ModuleType, weights: Weights, values: Array, drop: Dropout) -> Array:
        slopes, places, heights, lines, bias = weights
        shape = (self.hidden, self.curved, 1)
        inputs = values.T
        units = xp.tanh(slopes.reshape(shape) * (inputs[: self.curved] - places.reshape(shape)))
        bends = heights.reshape(1, -1) @ units.reshape(heights.size, len(values))
        return (bends + lines @ inputs + bias).T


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
        from icurisk.models.network.trainer import train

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
class MLP(_Network):
    """A layer of `hidden` sigmoid units and a sigmoid output, by steepest descent with momentum.

    `loss` is "mse" (squared error) or "kl" (Kullback-Leibler distance), and each of the `steps`
    sees every row. `penalty` is the precision of a normal prior on the weights; 0 gives the
    paper's plain descent. Inputs pass through an `Encoder`, so NaN and categories are welcome.
    """

    def __init__(
        self,
        loss: str = "kl",
        hidden: int = 5,
        steps: int = 1000,
        learning_rate: float = 0.5,
        momentum: float = 0.9,
        penalty: float = 4.0,
        categorical: Columns = (),
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.loss = loss
        self.hidden = hidden
        self.steps = steps
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.penalty = penalty
        self.categorical = categorical
        self.random_state = random_state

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
class GANN(_Network):
    """Generalised additive neural network: the log odds are a sum of one small network a column.

    Each number has a straight line and `hidden` tanh units of its own. Adam minimises the log loss
    in `steps` batches of 256 rows. Weights decay at `penalty` divided by the number of deaths.
    """

    terms_: Stored[list[Term]]

    def __init__(
        self,
        hidden: int = 3,
        steps: int = 1000,
        learning_rate: float = 0.02,
        penalty: float = 250.0,
        categorical: Columns = (),
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hidden = hidden
        self.steps = steps
        self.learning_rate = learning_rate
        self.penalty = penalty
        self.categorical = categorical
        self.random_state = random_state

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
