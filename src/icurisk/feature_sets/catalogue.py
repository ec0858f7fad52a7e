"""The named feature sets, and the stays and window that each is meant for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import polars as pl

from icurisk.errors import UsageError, suggestion
from icurisk.feature_sets import hourly, rich, saps2, score_total, table
from icurisk.feature_sets.columns import Features, Request
from icurisk.feature_sets.steinmeyer import challenge, mimic
from icurisk.scores.catalogue import score_names
from icurisk.scores.points_table import points_table
from icurisk.sources.cohort import Cohort
from icurisk.spec import OPTIONS


@dataclass(frozen=True)
class FeatureSet:
    name: str
    build: Callable[[Cohort, Request], Features]
    choose_inputs: Callable[[pl.DataFrame], tuple[str, ...]] | None = None
    """Picks the event variables from their counts in training. Such a set is built in batches."""
    day_one: bool = False
    """Admission data and the worst values of the first day; short stays and early deaths kept."""
    current_diagnoses: bool = False
    score: str | None = None
    """The severity score whose total it gives."""

    @property
    def default_hours(self) -> float:
        if self.score is not None:
            return float(points_table(self.score).window[1])
        return 24.0 if self.day_one else 48.0


def _score_set(name: str, build: Callable[[Cohort, Request], Features], score: str) -> FeatureSet:
    return FeatureSet(name, build, day_one=True, current_diagnoses=True, score=score)


FEATURE_SETS = {
    entry.name: entry
    for entry in (
        FeatureSet("hourly", hourly.build, hourly.choose_inputs),
        FeatureSet("rich", rich.build, rich.choose_inputs),
        FeatureSet("steinmeyer", challenge.build, lambda _usage: challenge.INPUTS),
        FeatureSet("steinmeyer-mimic", mimic.build, mimic.choose_inputs),
        FeatureSet("saps2", saps2.build, day_one=True),
        *(_score_set(f"{n}-score", partial(score_total.build, n), n) for n in score_names()),
        _score_set("saps2-score-as-charted", score_total.build_as_charted, "saps2"),
        FeatureSet("table", table.build),
    )
}
_SELECTABLE = OPTIONS["set"].choices


def choose_set(cohort: Cohort, asked: str | None, default: str) -> FeatureSet:
    """The set that `--set`, or else a model's default, means on this kind of data."""
    if asked is not None and asked not in _SELECTABLE:
        raise UsageError(f"There is no feature set '{asked}'. {suggestion(asked, _SELECTABLE)}")
    if default in FEATURE_SETS and FEATURE_SETS[default].score is not None:
        return FEATURE_SETS[default]
    if not cohort.source.time_series:
        if asked is not None and not FEATURE_SETS[asked].day_one:
            raise UsageError(
                f"{cohort.name} has one row a stay, and --set {asked} needs time series. "
                "Name its columns with --predictors."
            )
        return FEATURE_SETS[asked or "table"]
    name = asked or default
    if name == "steinmeyer" and cohort.source.hospital_record:
        return FEATURE_SETS["steinmeyer-mimic"]
    return FEATURE_SETS[name]
