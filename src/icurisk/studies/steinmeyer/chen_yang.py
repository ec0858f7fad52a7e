"""The paper's starting point: Chen and Yang's features, with each possible output unit."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import TypedDict

import numpy as np

from icurisk.models.network.architecture import ACTIVATIONS, Array, Perceptron, outputs_of
from icurisk.models.network.sampling import resampled
from icurisk.parallel import parallel_map
from icurisk.studies.steinmeyer.published import PUBLISHED
from icurisk.studies.steinmeyer.trials import Protocol, SeedMeans, over_seeds
from icurisk.validation.grid.experiment import Fold, ScoreName, Scores
from icurisk.validation.statistics.metrics import auroc, decision_metrics
lazy from icurisk.models.network.trainer import train

MRMR_CUT = -0.005

_OUTPUT_UNITS: dict[str, Callable[[ModuleType, Array], Array]] = {
    "log-sigmoid": lambda xp, z: -xp.logaddexp(0, -z),
    "sigmoid": ACTIVATIONS["sigmoid"],
}


@dataclass(frozen=True)
class _SquaredErrorOf:
    """F1 and log loss need a probability, which the logarithm of a sigmoid is not."""

    unit: str

    def __call__(self, xp: ModuleType, outputs: Array, targets: Array) -> Array:
        return xp.mean((_OUTPUT_UNITS[self.unit](xp, outputs) - targets) ** 2)


class OutputUnit(TypedDict):
    unit: str
    metrics: SeedMeans


class ChenAndYang(TypedDict):
    cut: float
    units: list[OutputUnit]
    published: dict[ScoreName, float]


def chen_and_yang(protocol: Protocol, fold: Fold) -> ChenAndYang:
    """`fold` holds the features above the mRMR cut."""
    units = [OutputUnit(unit=u, metrics=_with_unit(protocol, fold, u)) for u in _OUTPUT_UNITS]
    units.append({"unit": "softmax", "metrics": protocol.scores(fold, features="all")})
    return {"cut": MRMR_CUT, "units": units, "published": PUBLISHED.results["chen_and_yang"]}


def _with_unit(protocol: Protocol, fold: Fold, unit: str) -> SeedMeans:

    setting = protocol.setting
    network = Perceptron((setting.width,) * setting.depth)

    def run(seed: int) -> Scores:
        ensemble, outputs = setting.ensemble(seed), []
        for rng in np.random.default_rng(seed).spawn(setting.members):
            values, died = resampled(fold.train, fold.train_died, ensemble.sampling or "none", rng)
            schedule = ensemble.schedule(len(died))
            weights = train(network, _SquaredErrorOf(unit), values, died, schedule, rng)
            outputs.append(_OUTPUT_UNITS[unit](np, outputs_of(network, weights, fold.test)[:, 0]))
        voted = np.median(outputs, axis=0)
        ranked: Scores = {"auroc": auroc(fold.test_died, voted)}
        return decision_metrics(fold.test_died, voted > 0.5) | ranked

    return over_seeds(parallel_map(run, protocol.seeds, protocol.options.jobs, f"Trying {unit}"))
