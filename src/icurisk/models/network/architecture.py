"""What a network computes, written once for NumPy (predicting) and JAX (training)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from icurisk.arrays import Floats
from icurisk.stored import stored

Array = Any
"""An array of either library."""
Weights = list[Array]

ACTIVATIONS: dict[str, Callable[[ModuleType, Array], Array]] = {
    # The derivative of `where` is one comparison; that of `maximum` also splits ties.
    "relu": lambda xp, z: xp.where(z > 0, z, 0),
    "sigmoid": lambda xp, z: 0.5 + 0.5 * xp.tanh(0.5 * z),
}

_ROWS_AT_ONCE = 2048


class Dropout(Protocol):
    def __call__(self, units: Array, rate: float | None = None) -> Array:
        """Silence units at random in training, at the schedule's rate unless given another."""


class Architecture(Protocol):
    """A frozen dataclass, so that equal ones share their compiled code."""

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights: ...

    def forward(self, xp: ModuleType, weights: Weights, values: Array, drop: Dropout) -> Array:
        """Rows by outputs, before any sigmoid. `xp` is `numpy` or `jax.numpy`."""


@stored("dense_layers")
@dataclass(frozen=True)
class Perceptron:
    """Fully connected layers, with dropout before each hidden one."""

    hidden: tuple[int, ...]
    activation: str = "relu"
    outputs: int = 1

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        """Normal weights, scaled as by He for ReLU units and as by LeCun for others."""
        gain = 2 if self.activation == "relu" else 1
        weights = []
        for fan_in, fan_out in pairwise((inputs, *self.hidden, self.outputs)):
            matrix = rng.standard_normal((fan_out, fan_in), dtype=np.float32)
            weights += [matrix * (gain / fan_in) ** 0.5, np.zeros(fan_out, np.float32)]
        return weights

    def forward(self, xp: ModuleType, weights: Weights, values: Array, drop: Dropout) -> Array:
        # With the batch as the last axis, even a narrow layer fills the vector registers.
        units = values.T
        for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            units = ACTIVATIONS[self.activation](xp, matrix @ drop(units) + bias[:, None])
        return (weights[-2] @ units + weights[-1][:, None]).T


@stored("softmax_layers")
@dataclass(frozen=True)
class SoftmaxPerceptron:
    """ReLU layers under a softmax of two units, whose difference is the log odds of death."""

    hidden: tuple[int, ...]
    deviation: float | None = None
    """One standard deviation for all initial weights, in place of He's for each layer."""

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        weights = Perceptron(self.hidden, outputs=2).initial(rng, inputs)
        if self.deviation is not None:
            for matrix in weights[::2]:
                matrix[:] *= self.deviation / (2 / matrix.shape[1]) ** 0.5
        return weights

    def forward(self, xp: ModuleType, weights: Weights, values: Array, drop: Dropout) -> Array:
        difference = [array[1:] - array[:1] for array in weights[-2:]]
        return Perceptron(self.hidden).forward(xp, weights[:-2] + difference, values, drop)


def outputs_of(architecture: Architecture, weights: Sequence[Array], values: Floats) -> Floats:
    """A trained network's outputs. Double precision keeps a row's independent of its batch."""
    exact = [np.asarray(array, dtype=np.float64) for array in weights]
    blocks = np.array_split(np.asarray(values, np.float64), len(values) // _ROWS_AT_ONCE + 1)
    return np.concatenate([architecture.forward(np, exact, b, _keep) for b in blocks])


def _keep(units: Array, rate: float | None = None) -> Array:
    return units
