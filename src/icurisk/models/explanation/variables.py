"""A model as a function of clinical variables, each of which may fill many feature columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.derived import POOLED_PRESSURES
from icurisk.feature_sets.hourly.signals import signal as hourly_signal
from icurisk.feature_sets.hourly.summaries import TRENDS
from icurisk.feature_sets.rich.signals import DERIVED, ORGANS, VENTILATED_RATE, Signal, signal
from icurisk.models.risk_model import RiskModel
from icurisk.scores.points_table import points_table

_LABELS = {
    "ICUType": "Type of ICU",
    "AdmissionType": "Type of admission",
    "ChronicDisease": "Chronic disease",
    "Saturation": "Oxygen saturation",
    "InvasivePressure": "Arterial line",
    "RespiratorySupport": "Ventilation or CPAP",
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
    merged: dict[str, str]
    """The series that count as part of another variable."""

    @classmethod
    def of(cls, model: RiskModel) -> Variables:
        names = [column.variable for column in model.columns]
        merged = {}
        if model.feature_set != "table" and not model.any_hour:
            merged = {VENTILATED_RATE: "RespRate"}
            merged |= dict.fromkeys(_WITH_MEAN_PRESSURE, "MeanBP") if "MeanBP" in names else {}
        seen: dict[str, int] = {}
        positions = [seen.setdefault(merged.get(name, name), len(seen)) for name in names]
        return cls(model, tuple(seen), np.array(positions), merged)

    def described(self, position: int) -> Signal:
        """Its label, unit and normal range. A table's column has only the user's name for it."""
        name = self.names[position]
        if self.model.feature_set == "table":
            return Signal(name, "lab", name)
        if self.model.score:
            label = _LABELS.get(name, name[0].upper() + name[1:].replace("_", " "))
            return Signal(name, "lab", label, "score points" * (name != "Other terms"))
        known = signal(name)
        if name == "Saturation":
            known = replace(signal("SaO2"), name=name)
        if name in self.merged.values() and name == "MeanBP":
            return replace(known, label="Blood pressure", unit=f"{known.unit}, mean")
        return replace(known, label=_LABELS.get(name, known.label))

    def columns(self, position: int) -> Ints:
        return np.flatnonzero(self.of_column == position)

    def sources(self, position: int) -> tuple[str, ...]:
        """The event variables that hold its readings."""
        name = self.names[position]
        pools = self.model.any_hour or name in POOLED_PRESSURES.values()
        return hourly_signal(name).sources if pools else (name,)

    def position_of(self, event_variable: str) -> int | None:
        """In a model of a fixed window."""
        name = POOLED_PRESSURES.get(event_variable, event_variable)
        name = self.merged.get(name, name)
        return self.names.index(name) if name in self.names else None

    @cached_property
    def derived(self) -> Bools:
        """The columns of organ scores and ratios, which are made from several variables."""
        made = {s.name for s in (*ORGANS, *DERIVED) if s.kind == "organ" or s.needs}
        is_made = np.isin(self.names, list(made))[self.of_column]
        return is_made & (self.model.feature_set == "rich")

    @cached_property
    def hidden(self) -> Bools:
        """The variables that nobody measured: derived series, a total score, and the hour."""
        hidden = self.derived | (self._is_helper & self.model.any_hour)
        hidden[0] |= bool(self.model.score and self._is_helper.any())
        return np.bincount(self.of_column, hidden) > 0

    @cached_property
    def _is_helper(self) -> Bools:
        """In a score's model, these columns hold its items."""
        return np.array([column.helper for column in self.model.columns])

    @cached_property
    def is_category(self) -> Bools:
        return np.array([column.levels is not None for column in self.model.columns])

    def logit(self, rows: Floats) -> Floats:
        """The model's log odds. A score is summed again, so that its items contribute."""
        if self.model.score and self._is_helper.any():
            table = points_table(self.model.score)
            unknown = [table.if_missing.get(column.variable, 0) for column in self.model.columns]
            items = np.where(np.isnan(rows), unknown, rows)[:, self._is_helper].sum(axis=1)
            rows = np.column_stack([table.base_points + items, rows[:, 1:]])
        return self.model.logit(rows)

    def typical_stay(self) -> Floats:
        """Each column's training median or most common level; missing where most stays lack it."""
        return np.where(self.model.profile.missing > 0.5, np.nan, self._typical)

    def reference_for(self, row: Floats) -> Floats:
        """The typical stay with which to compare this one.

        A model for any hour allows for gaps, so there it is at the same hour, with the same gaps.
        It has recovered from nothing: most training stays have by their last hour, and a value that
        was never abnormal would be blamed for the lack of that good sign.
        """
        typical = self.typical_stay()
        if self.model.any_hour:
            typical = np.where(np.isnan(row), np.nan, self._typical * ~self._is_trend)
        return np.where(self.hidden[self.of_column], row, typical)

    @cached_property
    def _is_trend(self) -> Bools:
        return np.array([column.name.rpartition(".")[2] in TRENDS for column in self.model.columns])

    @cached_property
    def _typical(self) -> Floats:
        return self.model.profile.typical(self.model.columns)
