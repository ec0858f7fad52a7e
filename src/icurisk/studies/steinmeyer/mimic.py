"""Sections V and VI: the published rows and the rankings on MIMIC."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NotRequired, TypedDict

import numpy as np

from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.dataset import build_dataset
from icurisk.feature_sets.selection import FeatureRanking, FeatureSelector
from icurisk.feature_sets.steinmeyer import challenge
from icurisk.feature_sets.steinmeyer.engineered import ENGINEERED_VARIABLES
from icurisk.feature_sets.steinmeyer.preparation import candidate_columns
from icurisk.models.folds import fold_numbers
from icurisk.sources.cohort import Cohort
from icurisk.spec import ValidationOptions
from icurisk.studies.steinmeyer.published import PUBLISHED
from icurisk.studies.steinmeyer.trials import Case, Protocol, SharedResults, ranking, shared_results
from icurisk.validation.grid.experiment import scaled_fold
from icurisk.validation.splits import Split

TOP = 100

_FEATURE_SET = "steinmeyer-mimic"
_CHALLENGE_VARIABLES = {
    *(*challenge.LOW, *challenge.MED, *challenge.HIGH),
    *("Age", "Gender", "ICUType", "Height", "MechVent"),
}


class Rank(TypedDict):
    name: str
    rank: int | None
    selected: bool
    published_order: NotRequired[int | None]


class TopVariables(TypedDict):
    of_the_challenge: list[str]
    others: list[str]


class TopFeatures(TypedDict):
    challenge_top: list[Rank]
    extra_labs: list[Rank]
    top_variables: TopVariables
    statistics: dict[str, int]
    """How many of the top features each summary statistic gives."""


class MimicResults(SharedResults, TopFeatures):
    database: Literal["mimic"]
    rankings: dict[str, FeatureRanking]
    engineered: list[Rank]


def on_mimic(cohort: Cohort, options: ValidationOptions) -> MimicResults:
    """Trains on two thirds of the patients, and tests on the rest."""
    protocol = Protocol.of(_FEATURE_SET, options)
    leak_free_set = FEATURE_SETS[_FEATURE_SET]
    data = build_dataset(cohort, leak_free_set, options).labelled()
    tested = fold_numbers(data.died, data.patients, 3, options.seed) == 0
    split = Split(np.flatnonzero(~tested), np.flatnonzero(tested))
    earlier = scaled_fold(data, split, options.seed)
    paper_set = replace(leak_free_set, current_diagnoses=True)
    current = scaled_fold(build_dataset(cohort, paper_set, options).labelled(), split, options.seed)

    columns = candidate_columns(data.features.columns)
    measured = np.flatnonzero([column.variable not in ENGINEERED_VARIABLES for column in columns])
    plain, plain_columns = earlier.of_columns(measured), [columns[index] for index in measured]
    variants = (
        ("", plain, "mimic_{}"),
        (", engineered", current, "mimic_{}_engineered"),
        (", engineered, earlier diagnoses only", earlier, ""),
    )
    top = protocol.setting.features
    without = ranking(FeatureSelector("chi2", TOP), plain, [c.name for c in plain_columns])
    with_engineered = ranking(FeatureSelector("chi2", TOP), current, [c.name for c in columns])
    cases: list[Case] = [
        protocol.case(label + suffix, fold, key.format(size), features=count)
        | {"candidates": fold.train.shape[1], "current_diagnoses": fold is current}
        for suffix, fold, key in variants
        for size, label, count in (("top", f"Top {top}", top), ("all", "All", "all"))
    ]
    training = data.without(tested, "held out for testing")
    return {
        "database": "mimic",
        **shared_results(protocol, data, cases, plain, training),
        "rankings": {"chi2": without},
        **_top_features(without["features"], plain_columns),
        "engineered": _engineered(with_engineered["features"], columns),
    }


def _top_features(names: Sequence[str], columns: Sequence[Column]) -> TopFeatures:
    variable_of = {column.name: column.variable for column in columns}
    # A variable has the rank of its best feature.
    rank_of: dict[str, int] = {}
    for rank, name in enumerate(names, start=1):
        rank_of[name] = rank
        rank_of.setdefault(variable_of[name], rank)

    def ranks(wanted: Sequence[str]) -> list[Rank]:
        found = [(name, rank_of.get(name)) for name in wanted]
        return [{"name": n, "rank": r, "selected": r is not None and r <= TOP} for n, r in found]

    variables = list(dict.fromkeys(variable_of[name] for name in names[:TOP]))
    statistic_of = {
        name: name.removeprefix(f"{variable}_")
        for name, variable in variable_of.items()
        if name.startswith(f"{variable}_")
    }
    selected = Counter(statistic_of.get(name) for name in names[:TOP])
    return {
        "challenge_top": ranks(PUBLISHED.lists["own_challenge_top"]),
        "extra_labs": ranks(PUBLISHED.lists["extra_labs"]),
        "top_variables": {
            "of_the_challenge": [name for name in variables if name in _CHALLENGE_VARIABLES],
            "others": [name for name in variables if name not in _CHALLENGE_VARIABLES],
        },
        "statistics": {name: selected[name] for name in dict.fromkeys(statistic_of.values())},
    }


def _engineered(names: Sequence[str], columns: Sequence[Column]) -> list[Rank]:
    engineered = {column.name for column in columns if column.variable in ENGINEERED_VARIABLES}
    published = PUBLISHED.lists["engineered"]
    return [
        {
            "name": name,
            "rank": rank,
            "selected": rank <= TOP,
            "published_order": published.index(name) + 1 if name in published else None,
        }
        for rank, name in enumerate(names, start=1)
        if name in engineered
    ]
