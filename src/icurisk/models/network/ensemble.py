"""`NetworkEnsemble`: Steinmeyer and Wiese's voting networks, as a scikit-learn classifier."""

from dataclasses import dataclass, field
from math import ceil
from typing import Any, Self, get_args

import numpy as np
from sklearn.utils import assert_all_finite, check_random_state

from icurisk.arrays import Floats
from icurisk.feature_sets.columns import one_hot
from icurisk.models.learners.binary import (
    BinaryClassifier,
    require_number,
    require_setting,
    require_whole,
)
from icurisk.models.network.architecture import SoftmaxPerceptron, Weights, outputs_of
from icurisk.models.network.losses import log_loss, soft_f1
from icurisk.models.network.sampling import Sampling, check_enough, resampled
from icurisk.models.network.schedule import Schedule
from icurisk.parallel import parallel_map
from icurisk.stored import Stored, stored
lazy from icurisk.models.network.trainer import train

LOSSES = {"f1": soft_f1, "log": log_loss}
# The paper says only "a normal distribution"; 0.05 is the deviation of Keras's.
_INITIAL_DEVIATIONS = {"normal": 0.05, "he": None}
_VOTING: dict[str, Any] = {"hard": np.median, "soft": np.mean}

_USUAL_EPOCHS = 20
_MIN_STEPS = 480
# With few hidden units, held-out scores still rise up to twice those steps. With many, they
# stop rising after a quarter of them, and over-sampled networks overfit in the second half.
_FEW_UNITS, _MANY_UNITS = 40, 400
_COUNT_LIMITS = {"depth": 64, "width": 4096, "members": 1000, "batch_size": 65536, "epochs": 10**5}


@stored("network_ensemble")
@dataclass(eq=False, repr=False)
class NetworkEnsemble(BinaryClassifier):
    """Steinmeyer and Wiese's ensemble of ReLU networks, each trained by Adam on a balanced sample.

    Numbers should lie in about 0 to 1, and none may be missing. A frame's text and categorical
    columns are one-hot encoded. Balanced samples and F1 loss make the probabilities too high: for
    calibrated risks, use `train(model="network")`.

    Parameters
    ----------
    depth, width : int
        Each network's hidden layers, and the units in a layer.
    members : int
        The number of networks.
    epochs : int, optional
        Passes over the sample. The default is about 20: more for a small network, fewer for a
        large one.
    batch_size : int
        Rows in each step.
    sampling : {"over", "under", "smote", None}
        How each member balances deaths and survivors.
    drop_rate : float
        The dropout before each hidden layer.
    loss : {"f1", "log"}
        Soft F1 loss, or log loss.
    learning_rate : float
        The size of a step.
    initialisation : {"normal", "he"}
        The first weights: normal with a standard deviation of 0.05, or scaled as by He et al.
    voting : {"hard", "soft"}
        The members' median log odds, whose sign is their majority vote, or their mean.
    n_jobs : int, optional
        How many members to train at once. The default is one for each core.
    random_state : int, RandomState or None
        The seed.

    Attributes
    ----------
    categories_ : dict
        The levels of a frame's text and categorical columns, by position, the most common first.

    Examples
    --------
    >>> import polars as pl
    >>> from icurisk import NetworkEnsemble
    >>> stays = pl.DataFrame({"age": [*range(20, 100)] * 5, "unit": ["medical", "surgical"] * 200})
    >>> died = [row % 7 < age // 20 for row, age in enumerate(stays["age"])]
    >>> scaled = stays.with_columns(pl.col("age") / 100)
    >>> model = NetworkEnsemble(depth=1, members=3).fit(scaled, died)
    >>> model.predict(scaled[[0, 78]]).tolist()
    [False, True]
    """

    depth: Stored[int] = 5
    width: Stored[int] = 20
    members: Stored[int] = 7
    epochs: int | None = None
    batch_size: int = 256
    sampling: Stored[Sampling | None] = "over"
    drop_rate: Stored[float] = 0.001
    loss: Stored[str] = "f1"
    learning_rate: float = 0.001
    initialisation: str = "normal"
    voting: Stored[str] = "hard"
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    architecture_: Stored[SoftmaxPerceptron] = field(init=False)
    weights_: Stored[list[list[Floats]]] = field(init=False)
    _allow_nan = False

    def fit(self, X: Any, y: Any) -> Self:

        self.check_settings()
        exact, died = self._training_data(X, y)
        values = np.ascontiguousarray(self._encoded(exact), np.float32)
        sampling = self.sampling or "none"
        check_enough(died, sampling)
        self.architecture_ = SoftmaxPerceptron(
            (self.width,) * self.depth, _INITIAL_DEVIATIONS[self.initialisation]
        )

        def fit_member(rng: np.random.Generator) -> Weights:
            sample, outcomes = resampled(values, died, sampling, rng)
            schedule = self.schedule(len(outcomes))
            return train(self.architecture_, LOSSES[self.loss], sample, outcomes, schedule, rng)

        seed = check_random_state(self.random_state).randint(2**31 - 1)
        streams = np.random.default_rng(seed).spawn(self.members)
        self.weights_ = parallel_map(fit_member, streams, self.n_jobs, "Training networks")
        return self

    def _encoded(self, values: Floats) -> Floats:
        numbers = np.delete(values, list(self.categories_), axis=1)
        assert_all_finite(numbers, input_name="X", estimator_name="NetworkEnsemble")
        flags = [
            one_hot(values[:, index], np.arange(len(levels), dtype=float), np.float32(0))
            for index, levels in self.categories_.items()
        ]
        return np.hstack([numbers, *flags])

    def schedule(self, rows: int) -> Schedule:
        """A member's schedule on a sample of this many rows."""
        steps = ceil((self.epochs or _USUAL_EPOCHS) * rows / self.batch_size)
        if self.epochs is None:
            units = self.depth * self.width
            steps = max(steps, _MIN_STEPS * (2 if units <= _FEW_UNITS else 1))
            steps //= 2 if units >= _MANY_UNITS else 1
        return Schedule(
            steps, self.batch_size, learning_rate=self.learning_rate, drop_rate=self.drop_rate
        )

    def check_settings(self) -> None:
        """Raise a UsageError for the first setting that cannot be used."""
        for name, most in _COUNT_LIMITS.items():
            if name != "epochs" or self.epochs is not None:
                require_whole(name, getattr(self, name), 1, most)
        require_number("learning_rate", self.learning_rate, 1e-8, 1)
        require_number("drop_rate", self.drop_rate, 0, 0.99)
        for name, value, choices in (
            ("sampling", self.sampling or "none", get_args(Sampling)),
            ("loss", self.loss, tuple(LOSSES)),
            ("initialisation", self.initialisation, tuple(_INITIAL_DEVIATIONS)),
            ("voting", self.voting, tuple(_VOTING)),
        ):
            require_setting(value in choices, name, value, " or ".join(map(repr, choices)))

    def decision_function(self, X: Any) -> Floats:
        """The members' median or mean log odds of the second class."""
        values = self._encoded(self._new_data(X))
        logits = [outputs_of(self.architecture_, member, values)[:, 0] for member in self.weights_]
        return np.asarray(_VOTING[self.voting](logits, axis=0))
