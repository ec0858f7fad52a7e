"""The named feature sets, and the stays and window that each is meant for."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from icurisk.errors import UsageError, suggestion
from icurisk.sources.cohort import Cohort


@dataclass(frozen=True)
class FeatureSet:
    name: str
    module: str
    """Holds `build(cohort, request) -> Features`, and is imported on use.

    A module that also holds `choose_inputs(usage)` is built in batches: see `building.py`.
    """
    day_one: bool = False
    """Admission data and the worst values of the first day; short stays and early deaths kept."""
    current_diagnoses: bool = False

    @property
    def default_hours(self) -> float:
        return 24.0 if self.day_one else 48.0

    @property
    def code(self) -> ModuleType:
        return import_module(f"{__package__}.{self.module}")


FEATURE_SETS = {
    entry.name: entry
    for entry in (
        FeatureSet("rich", "rich"),
        FeatureSet("steinmeyer", "steinmeyer.challenge"),
        FeatureSet("steinmeyer-mimic", "steinmeyer.mimic"),
        FeatureSet("saps2", "saps2", day_one=True),
        FeatureSet("saps2-score", "saps2_score", day_one=True, current_diagnoses=True),
        FeatureSet("table", "table"),
    )
}
_SELECTABLE = ("rich", "steinmeyer", "saps2")


def choose_set(cohort: Cohort, asked: str | None, default: str) -> FeatureSet:
    """The set that `--set`, or else a model's default, means on this kind of data."""
    if asked is not None and asked not in _SELECTABLE:
        raise UsageError(f"There is no feature set '{asked}'. {suggestion(asked, _SELECTABLE)}")
    if default == "saps2-score":
        return FEATURE_SETS[default]
    if cohort.layout == "table":
        if asked in ("rich", "steinmeyer"):
            raise UsageError(
                f"{cohort.name} has one row a stay, and --set {asked} needs time series. "
                "Name its columns with --predictors."
            )
        return FEATURE_SETS[asked or "table"]
    name = asked or default
    if name == "steinmeyer" and cohort.layout in ("mimic-iii", "mimic-iv"):
        return FEATURE_SETS["steinmeyer-mimic"]
    return FEATURE_SETS[name]
