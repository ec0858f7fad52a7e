"""Sections III and IV: the rankings and the best setting on the challenge's sets."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from icurisk.errors import InputError
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.dataset import build_dataset
from icurisk.feature_sets.selection import FeatureRanking, FeatureSelector
from icurisk.feature_sets.steinmeyer.preparation import candidate_columns
from icurisk.sources.cohort import Cohort, join_cohorts
from icurisk.spec import ValidationOptions
from icurisk.studies.steinmeyer.chen_yang import MRMR_CUT, ChenAndYang, chen_and_yang
from icurisk.studies.steinmeyer.published import PUBLISHED
from icurisk.studies.steinmeyer.trials import Protocol, SharedResults, ranking, shared_results
from icurisk.validation.grid.experiment import scaled_fold
from icurisk.validation.splits import Split

_FEATURE_SET = "steinmeyer"


class ChallengeResults(SharedResults):
    database: Literal["challenge"]
    test_set: str
    rankings: dict[str, FeatureRanking]
    chen_and_yang: ChenAndYang


def on_challenge(sets: Mapping[str, Cohort], options: ValidationOptions) -> ChallengeResults:
    """Trains on set A, and on A and B where there are three sets, and tests on the last."""
    protocol = Protocol.of(_FEATURE_SET, options)
    for letter, cohort in sets.items():
        if cohort.stays["died"].drop_nulls().n_unique() < 2:
            raise InputError(
                f"{cohort.name}: the study needs outcomes, with deaths and survivors. "
                f"Put Outcomes-{letter}.txt beside it."
            )
    joined = join_cohorts(list(sets.values()))
    data = build_dataset(joined, FEATURE_SETS[_FEATURE_SET], options).labelled()
    letters = np.repeat(list(sets), [cohort.stays.height for cohort in sets.values()])[data.rows]
    tested = list(sets)[-1]

    trained_on = {"a_to_c": ["a"]} | ({"a_and_b_to_c": ["a", "b"]} if len(sets) == 3 else {})
    test = np.flatnonzero(letters == tested)
    folds = {
        key: scaled_fold(data, Split(np.flatnonzero(np.isin(letters, used)), test), options.seed)
        for key, used in trained_on.items()
    }
    from_a = folds["a_to_c"]
    names = [column.name for column in candidate_columns(data.features.columns)]
    mrmr = FeatureSelector("mrmr", None, MRMR_CUT)
    rankings = {
        "chi2": ranking(
            FeatureSelector("chi2", PUBLISHED.counts["challenge_elbow"]), from_a, names
        ),
        "mrmr": ranking(mrmr, from_a, names),
    }
    cases = [
        protocol.case(f"{' + '.join(trained_on[key]).upper()} to {tested.upper()}", fold, key)
        for key, fold in folds.items()
    ]
    training = data.without(letters != "a", "not in set A")
    return {
        "database": "challenge",
        "test_set": tested,
        **shared_results(protocol, data, cases, from_a, training),
        "rankings": rankings,
        "chen_and_yang": chen_and_yang(protocol, from_a.of_columns(mrmr.selected_)),
    }
