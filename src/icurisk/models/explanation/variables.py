"""Feature columns grouped by the clinical variable that they describe."""

from dataclasses import dataclass

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.rich.signals import Signal, signal
from icurisk.models.profile import QUANTILES
from icurisk.models.risk_model import RiskModel

_LABELS = {"ICUType": "Type of ICU", "AdmissionType": "Type of admission"}


@dataclass(frozen=True)
class Variables:
    names: tuple[str, ...]
    of_column: Ints
    """Each feature column's position in `names`."""
    from_table: bool

    @classmethod
    def of(cls, model: RiskModel) -> "Variables":
        seen: dict[str, int] = {}
        positions = [seen.setdefault(column.variable, len(seen)) for column in model.columns]
        return cls(tuple(seen), np.array(positions), model.feature_set == "table")

    def described(self, position: int) -> Signal:
        """Its label, unit and normal range. A table's column has only the user's name for it."""
        name = self.names[position]
        if self.from_table:
            return Signal(name, "lab", name)
        return Signal(name, "lab", _LABELS[name]) if name in _LABELS else signal(name)

    def columns(self, position: int) -> Ints:
        return np.flatnonzero(self.of_column == position)


def typical_stay(model: RiskModel) -> Floats:
    """Each column's training median or commonest level; missing where most stays lack it."""
    profile = model.profile
    row = profile.quantiles[QUANTILES.index(0.5)].copy()
    for index, column in enumerate(model.columns):
        if column.levels is not None:
            shares = profile.case_mix.get(column.name, {}).get("levels", {})
            of_level = [shares.get(level, 0) for level in column.levels]
            row[index] = np.argmax(of_level) if any(of_level) else np.round(row[index])
    return np.where(profile.missing > 0.5, np.nan, row)
