"""Ways to give a network as many deaths as survivors."""

from typing import Literal

import numpy as np
lazy from imblearn.over_sampling import SMOTE, RandomOverSampler
lazy from imblearn.under_sampling import RandomUnderSampler

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError

Sampling = Literal["under", "over", "smote", "none"]

SMOTE_NEIGHBOURS = 5


def check_enough(died: Ints, sampling: str) -> None:
    deaths = int(died.sum())
    if sampling == "smote" and min(deaths, len(died) - deaths) <= SMOTE_NEIGHBOURS:
        raise InputError(
            f"SMOTE needs at least {SMOTE_NEIGHBOURS + 1} deaths and as many survivors; these "
            f"training rows have {deaths:,} and {len(died) - deaths:,}. Use more stays, or "
            "over-sampling."
        )


def resampled(
    values: Floats, died: Ints, sampling: Sampling, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    if sampling == "none":
        return values, died

    seed = int(rng.integers(2**31))
    sampler = {
        "under": RandomUnderSampler(random_state=seed),
        "over": RandomOverSampler(random_state=seed),
        "smote": SMOTE(random_state=seed, k_neighbors=SMOTE_NEIGHBOURS),
    }[sampling]
    balanced: tuple[Floats, Ints] = sampler.fit_resample(values, died)
    return balanced
