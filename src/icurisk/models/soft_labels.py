"""Soft labels. They are known only after discharge, so they are targets and never inputs."""

import numpy as np

from icurisk.arrays import Floats, Ints

SOFT_LABELS = "soft labels (the outcome, adjusted by length of stay and later survival if known)"

_USUAL_DAYS = 10.0


def soft_labels_of(died: Ints, hospital_days: Floats, survival_days: Floats) -> Floats | None:
    """From 0 for a survivor who soon went home to 1 for an early death; None without the times.

    A survivor who spent a month in hospital, or died soon after leaving it, was nearly a death.
    Saying so tells a learner more about each stay than 0 or 1 does. Every death still ranks above
    every survivor.
    """
    if np.isnan(hospital_days).all():
        return None
    days = np.nan_to_num(hospital_days, nan=_USUAL_DAYS).clip(0, 365)
    died_later = np.nan_to_num(180 / (180 + survival_days.clip(min=0)))
    of_survivor = 0.4 * died_later + 0.27 * days**2 / (days**2 + 20**2)
    of_death = 1 - 0.45 * days / (days + 15)
    labels: Floats = np.where(died == 1, of_death, np.minimum(of_survivor, 0.55))
    return labels
