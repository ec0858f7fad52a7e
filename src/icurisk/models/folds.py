"""Stratified folds that keep all stays of a patient together."""

import numpy as np

from icurisk.arrays import Ints
from icurisk.errors import InputError

USUAL_ROWS = 3200
"""The learners' settings were chosen on this many rows, and are scaled from there."""


def fold_numbers(died: Ints, patients: Ints | None, folds: int, seed: int) -> Ints:
    """The fold of each stay. Without `patients`, every stay is a patient of its own.

    Patients are shuffled, ordered by outcome and number of stays, and assigned to folds in turn.
    (scikit-learn's StratifiedGroupKFold loops over patients in Python, and takes seconds.)
    """
    patient = np.unique(
        np.arange(len(died)) if patients is None else patients, return_inverse=True
    )[1]
    stays = np.bincount(patient)
    any_death = np.bincount(patient, weights=died) > 0
    deaths, survivors = int(any_death.sum()), int((~any_death).sum())
    if min(deaths, survivors) < folds:
        raise InputError(
            f"{folds} folds need at least {folds} patients who died and {folds} who survived; "
            f"there are {deaths:,} and {survivors:,}. Use more stays or fewer folds."
        )
    shuffled = np.random.default_rng(seed).permutation(len(stays))
    fold = np.empty(len(stays), dtype=np.int64)
    fold[np.lexsort((shuffled, stays, any_death))] = np.arange(len(stays)) % folds
    return fold[patient]
