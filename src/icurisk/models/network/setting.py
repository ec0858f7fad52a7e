"""`Setting`: one point of the paper's search, from feature selection to the networks."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.encoding import Encoder, category_positions
from icurisk.feature_sets.scaling import MinMaxScaling
from icurisk.feature_sets.selection import FeatureSelector
from icurisk.feature_sets.steinmeyer.preparation import paper_steps
from icurisk.models.learners.binary import require_setting
from icurisk.models.network.ensemble import NetworkEnsemble

AS_PUBLISHED = "paper"
"""Stands for a value of the paper's best setting, which differs between its two databases."""

_BEST_ON_MIMIC: dict[str, Any] = {
    "depth": 1,
    "width": 200,
    "drop_rate": 0.0,
    "sampling": "under",
    "features": 100,
}


@dataclass(frozen=True)
class Setting:
    """The defaults are the paper's best on the challenge data."""

    depth: int = 5
    width: int = 20
    drop_rate: float = 0.001
    sampling: str = "over"
    loss: str = "f1"
    selector: str = "chi2"
    features: int | str = 20
    """How many to keep: a number, "elbow" or "all"."""
    members: int = 7
    epochs: int | None = None
    batch_size: int = 256
    learning_rate: float = 0.001
    initialisation: str = "normal"

    def __post_init__(self) -> None:
        self.ensemble(seed=0).check_settings()
        named = self.selector in ("chi2", "mrmr")
        require_setting(named, "selector", self.selector, "'chi2' or 'mrmr'")
        count = self.features
        counted = count in ("elbow", "all") or (type(count) is int and count >= 1)
        require_setting(counted, "features", count, "1 or more, 'elbow' or 'all'")

    def selection(self) -> FeatureSelector:
        return FeatureSelector(self.selector, None if self.features == "all" else self.features)

    def ensemble(self, seed: int, **others: Any) -> NetworkEnsemble:
        own = {k: v for k, v in asdict(self).items() if k not in ("selector", "features")}
        return NetworkEnsemble(**own, random_state=seed, **others)


def best_published(feature_set: str, changes: Mapping[str, Any]) -> Setting:
    """The paper's best setting for this kind of data, with the user's changes."""
    best = _BEST_ON_MIMIC if feature_set == "steinmeyer-mimic" else {}
    return Setting(**best | {k: v for k, v in changes.items() if v != AS_PUBLISHED})


def steps_before_selection(
    columns: tuple[Column, ...], feature_set: str, seed: int
) -> list[tuple[str, Any]]:
    """The learnt steps that leave every feature present and between 0 and 1."""
    if feature_set in ("steinmeyer", "steinmeyer-mimic"):
        return paper_steps(columns, seed=seed)[:-1]
    return [("encode", Encoder(category_positions(columns))), ("scale", MinMaxScaling())]
