"""`GatedNetworks`: the ensemble's networks, for hundreds of columns and a few thousand rows."""

from dataclasses import dataclass, field
from types import ModuleType

import numpy as np

from icurisk.arrays import Floats
from icurisk.models.folds import USUAL_ROWS
from icurisk.models.learners.base_learner import BaseLearner
from icurisk.models.learners.binary import Columns
from icurisk.models.learners.robust_scaling import WeightedScaling, blocks
from icurisk.models.network.architecture import Array, Dropout, Weights, outputs_of
from icurisk.models.network.losses import log_loss
from icurisk.models.network.schedule import Schedule
from icurisk.stored import Stored, stored
lazy from icurisk.models.network.trainer import train

_UNITS = 64
# Each network draws its own rows from larger data, which bounds its memory.
_MAX_ROWS = 2**15
# Inputs are padded to a multiple of this, so that folds share their compiled code.
_WIDTH_STEP = 128


@dataclass(frozen=True)
class _Gated:
    """One hidden layer in which each unit gates another, so that products come easily."""

    def initial(self, rng: np.random.Generator, inputs: int) -> Weights:
        hidden = rng.standard_normal((inputs, _UNITS)) * 0.3 / inputs**0.5
        output = rng.standard_normal((_UNITS, 1)) * 0.5 / _UNITS**0.5
        return [hidden, np.zeros(_UNITS), output, np.array([-1.8])]

    def forward(self, xp: ModuleType, weights: Weights, values: Array, drop: Dropout) -> Array:
        units = drop(values, 0.5) @ weights[0] + weights[1]
        return drop(units * (1 + xp.tanh(units[:, ::-1])), 0.3) @ weights[2] + weights[3]


@stored("gated_networks")
@dataclass(eq=False, repr=False)
class GatedNetworks(BaseLearner):
    """The mean logit of `members` networks, trained under log loss with averaged weights."""

    members: int = 3
    categorical: Stored[Columns] = ()
    emphasised: Stored[Columns] = ()
    random_state: int = 0

    scaling_: Stored[WeightedScaling] = field(init=False)
    members_: Stored[list[list[Floats]]] = field(init=False)

    def _learn(self, values: Floats, target: Floats) -> None:

        self.scaling_ = WeightedScaling.of(values, target)
        width = len(self.scaling_.centre)
        # More rows allow more steps, with the same decay over all of them.
        longer = (min(len(values), _MAX_ROWS) / USUAL_ROWS) ** 0.6
        schedule = Schedule(
            round(400 * longer), 128, learning_rate=3e-3, weight_decay=3 / longer, averaging=0.5
        )
        self.members_ = []
        for rng in np.random.default_rng(self.random_state).spawn(self.members):
            rows = rng.permutation(len(values))[:_MAX_ROWS]
            inputs = self.scaling_.matrix(values[rows], _WIDTH_STEP - width % _WIDTH_STEP)
            hidden, *others = train(_Gated(), log_loss, inputs, target[rows], schedule, rng)
            self.members_.append([hidden[:width], *others])

    def _logit(self, values: Floats) -> Floats:
        logits = []
        for block in blocks(values):
            inputs = self.scaling_.transform(block).astype(np.float64)
            logits.append(np.hstack([outputs_of(_Gated(), one, inputs) for one in self.members_]))
        mean: Floats = np.concatenate(logits).mean(axis=1)
        return mean
