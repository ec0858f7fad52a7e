"""Networks that add a gated layer over the bedside columns to signed slopes for each harm."""

from dataclasses import dataclass, field
from types import ModuleType

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.models.folds import USUAL_ROWS
from icurisk.models.monotone.halves import ScaledHalves, halves
from icurisk.models.monotone.learners import MonotoneLearner
from icurisk.models.network.architecture import Array, Dropout, Weights, outputs_of
from icurisk.models.network.losses import log_loss
from icurisk.models.network.schedule import Schedule
from icurisk.stored import Stored, stored
lazy from icurisk.models.network.trainer import train

NETWORKS = 3

_UNITS = 48
# Both blocks of inputs are padded to a multiple of this, so that folds share their compiled code.
_WIDTH_STEP = 64


@dataclass(frozen=True)
class _SignedGated:
    """The inputs are `free` columns, then all columns, and last an offset of the log odds."""

    free: int

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        hidden = rng.standard_normal((self.free, _UNITS)) * 0.3 / inputs**0.5
        output = rng.standard_normal((_UNITS, 1)) * 0.5 / _UNITS**0.5
        slopes = np.zeros((inputs - self.free - 1, 1))
        return [hidden, np.zeros(_UNITS), output, np.zeros(1), slopes]

    def forward(self, xp: ModuleType, weights: Weights, values: Array, drop: Dropout) -> Array:
        hidden, biases, output, intercept, slopes = weights
        units = drop(values[:, : self.free], 0.5) @ hidden + biases
        gated = drop(units * (1 + xp.tanh(units[:, ::-1])), 0.3) @ output
        signed = drop(values[:, self.free : -1], 0.5) @ slopes
        return gated + signed + intercept + values[:, -1:]


@stored("signed_networks")
@dataclass(eq=False, repr=False)
class SignedNetworks(MonotoneLearner):
    """The mean logit of a few networks, trained under log loss with averaged weights."""

    columns_: Stored[Ints] = field(init=False)
    """Of the `halves`, for each input but the offset."""
    centre_: Stored[Floats] = field(init=False)
    scale_: Stored[Floats] = field(init=False)
    members_: Stored[list[list[Floats]]] = field(init=False)

    def _learn(self, scores: Floats, target: Floats, offset: Floats) -> None:
        scaled = ScaledHalves.of(self, scores, target, offset)
        free, every = _padded(scaled.interacting), _padded(np.arange(len(scaled.centre)))
        self.columns_ = np.append(free, every)
        self.centre_ = scaled.centre[self.columns_]
        scale = scaled.relevance / max(scaled.problem.design.std(), 1e-6)
        self.scale_ = scale[self.columns_] * (self.columns_ >= 0)
        inputs = self._inputs(scores, offset)
        # More rows allow more steps, with the same decay over all of them.
        longer = (len(scores) / USUAL_ROWS) ** 0.6
        schedule = Schedule(
            round(400 * longer), 128, learning_rate=3e-3, weight_decay=3 / longer, averaging=0.5
        )
        seeds = np.random.default_rng(self.random_state).spawn(max(int(NETWORKS * self.effort), 1))
        lowest = np.where(scaled.problem.rising[every], 0, -np.inf)[:, None]
        self.members_ = [
            train(_SignedGated(len(free)), log_loss, inputs, target, schedule, rng, lowest=lowest)
            for rng in seeds
        ]

    def _inputs(self, scores: Floats, offset: Floats) -> Floats:
        columns = (halves(scores).take(self.columns_, axis=1) - self.centre_) * self.scale_
        return np.column_stack([columns, (offset + self.intercept_).astype(np.float32)])

    def _logit(self, scores: Floats) -> Floats:
        inputs = self._inputs(scores, np.zeros(len(scores))).astype(np.float64)
        logits = [outputs_of(_SignedGated(len(one[0])), one, inputs) for one in self.members_]
        mean: Floats = np.hstack(logits).mean(axis=1)
        return mean


def _padded(columns: Ints) -> Ints:
    return np.pad(columns, (0, _WIDTH_STEP - len(columns) % _WIDTH_STEP), constant_values=-1)
