"""What training minimises over a batch. Column 0 of `targets` is 1 for a death."""

from collections.abc import Callable
from types import ModuleType

from icurisk.models.network.architecture import ACTIVATIONS, Array

Loss = Callable[[ModuleType, Array, Array], Array]

_sigmoid = ACTIVATIONS["sigmoid"]


def log_loss(xp: ModuleType, outputs: Array, targets: Array) -> Array:
    """Cross-entropy, which for outcomes of 0 and 1 is the Kullback-Leibler divergence."""
    return xp.mean(xp.logaddexp(0, outputs[:, 0]) - targets[:, 0] * outputs[:, 0])


def squared_error(xp: ModuleType, outputs: Array, targets: Array) -> Array:
    return xp.mean((_sigmoid(xp, outputs[:, 0]) - targets[:, 0]) ** 2)


def soft_f1(xp: ModuleType, outputs: Array, targets: Array) -> Array:
    """One minus the mean F1 of deaths and of survivors, with probabilities in place of counts.

    With the F1 of deaths alone, a network on balanced data calls far too many deaths.
    """
    risk, died, rows = _sigmoid(xp, outputs[:, 0]), targets[:, 0], len(targets)
    hits = xp.sum(risk * died)
    either = xp.sum(risk + died)
    of_deaths = 2 * hits / (either + 1e-7)
    of_survivors = 2 * (rows - either + hits) / xp.maximum(2 * rows - either, 1e-7)
    return 1 - (of_deaths + of_survivors) / 2
