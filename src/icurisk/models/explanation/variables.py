"""A model as a function of clinical variables, each of which may fill many feature columns."""

from dataclasses import dataclass, replace

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.rich.signals import Signal, signal
from icurisk.models.profile import QUANTILES
from icurisk.models.risk_model import RiskModel

_LABELS = {
    "ICUType": "Type of ICU",
    "AdmissionType": "Type of admission",
    "ChronicDisease": "Chronic disease",
    "gcs": "Glasgow Coma Scale",
}
# These are collinear with the mean pressure, so their separate contributions would mislead.
_WITH_MEAN_PRESSURE = ("SysBP", "DiasBP", "PulsePressure")


@dataclass(frozen=True)
class Variables:
    model: RiskModel
    names: tuple[str, ...]
    of_column: Ints
    """Each feature column's position in `names`."""

    @classmethod
    def of(cls, model: RiskModel) -> "Variables":
        names = [column.variable for column in model.columns]
        if model.feature_set != "table" and "MeanBP" in names:
            names = ["MeanBP" if name in _WITH_MEAN_PRESSURE else name for name in names]
        seen: dict[str, int] = {}
        positions = [seen.setdefault(name, len(seen)) for name in names]
        return cls(model, tuple(seen), np.array(positions))

    def described(self, position: int) -> Signal:
        """Its label, unit and normal range. A table's column has only the user's name for it."""
        name = self.names[position]
        if self.model.feature_set == "table":
            return Signal(name, "lab", name)
        if self.model.feature_set == "saps2-score":
            label = _LABELS.get(name, name[0].upper() + name[1:].replace("_", " "))
            return Signal(name, "lab", label, "points")
        known = signal(name)
        if name == "MeanBP":
            return replace(known, label="Blood pressure", unit=f"{known.unit}, mean")
        return replace(known, label=_LABELS.get(name, known.label))

    def columns(self, position: int) -> Ints:
        return np.flatnonzero(self.of_column == position)

    def logit(self, rows: Floats) -> Floats:
        """The model's log odds. A score is summed again, so that its items contribute."""
        if self.model.feature_set == "saps2-score" and rows.shape[1] > 1:
            rows = np.column_stack([np.nansum(rows[:, 1:], axis=1), rows[:, 1:]])
        return self.model.logit(rows)

    def typical_stay(self) -> Floats:
        """Each column's training median or most common level; missing where most stays lack it."""
        profile = self.model.profile
        row = profile.quantiles[QUANTILES.index(0.5)].copy()
        for index, column in enumerate(self.model.columns):
            if column.levels is not None:
                shares = profile.case_mix.get(column.name, {"measured": 0}).get("levels", {})
                of_level = [shares.get(level, 0) for level in column.levels]
                row[index] = np.argmax(of_level) if any(of_level) else np.round(row[index])
        return np.where(profile.missing > 0.5, np.nan, row)
