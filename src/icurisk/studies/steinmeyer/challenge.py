"""Sections III and IV: the rankings and the best setting on the challenge's sets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from icurisk.errors import InputError
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.dataset import build_dataset
from icurisk.feature_sets.selection import FeatureSelector
from icurisk.feature_sets.steinmeyer.preparation import candidate_columns
from icurisk.sources.cohort import Cohort, join_cohorts
from icurisk.spec import Spec
from icurisk.studies.steinmeyer.chen_yang import MRMR_CUT, output_units
from icurisk.studies.steinmeyer.published import PUBLISHED
from icurisk.studies.steinmeyer.trials import Protocol, beyond_the_paper, ranking, sizes
from icurisk.validation.grid.experiment import scaled_fold
from icurisk.validation.splits import Split

_FEATURE_SET = "steinmeyer"


def on_challenge(sets: Mapping[str, Cohort], spec: Spec) -> dict[str, Any]:
    """Trains on set A, and on A and B where there are three sets, and tests on the last."""
    protocol = Protocol.of(_FEATURE_SET, spec)
    for letter, cohort in sets.items():
        if cohort.stays["died"].drop_nulls().n_unique() < 2:
            raise InputError(
                f"{cohort.name}: the study needs its deaths and survivors. "
                f"Put Outcomes-{letter}.txt beside it."
            )
    joined = join_cohorts(list(sets.values()))
    data = build_dataset(joined, FEATURE_SETS[_FEATURE_SET], spec).labelled()
    letters = np.repeat(list(sets), [cohort.stays.height for cohort in sets.values()])[data.rows]
    tested = list(sets)[-1]

    trained_on = {"a_to_c": ["a"]} | ({"a_and_b_to_c": ["a", "b"]} if len(sets) == 3 else {})
    test = np.flatnonzero(letters == tested)
    folds = {
        key: scaled_fold(data, Split(np.flatnonzero(np.isin(letters, used)), test), spec.seed)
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
    return {
        "database": "challenge",
        "flow": data.flow(),
        "test_set": tested,
        **protocol.described(_FEATURE_SET),
        "published": {"counts": PUBLISHED.counts, "lists": PUBLISHED.lists},
        "results": [
            {
                "case": f"{' + '.join(trained_on[key]).upper()} to {tested.upper()}",
                **sizes(fold),
                "metrics": protocol.scores(fold),
                "published": PUBLISHED.results[key],
            }
            for key, fold in folds.items()
        ],
        "rankings": rankings,
        "chen_and_yang": {
            "cut": MRMR_CUT,
            "units": output_units(protocol, from_a.of_columns(mrmr.selected_)),
            "published": PUBLISHED.results["chen_and_yang"],
        },
        **beyond_the_paper(protocol, from_a, data.without(letters != "a", "not in set A")),
    }
