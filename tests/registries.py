"""A small simulated table of stays, for tests of validation."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from reference.validation_r import sample
from scipy.special import logit

from icurisk.models.recipes import get_recipe
from icurisk.models.training import training_data
from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec

OPTIONS = {"outcome": "died", "predictors": "severity,noise,ward", "patient": "person"}


def registry(stays=900, seed=0, stays_a_patient=1.5):
    """`risk` is too high and too extreme; `old_risk` and `points` are one weaker score."""
    died, risks, other, _, patients = sample(stays, seed, stays_a_patient=stays_a_patient)
    rng = np.random.default_rng([seed, 1])
    patients = np.arange(stays) if patients is None else patients
    return pl.DataFrame(
        {
            "stay": [f"STAY{seed}x{index}" for index in range(stays)],
            "person": [f"PERSON{seed}x{patient}" for patient in patients],
            "died": died,
            "risk": risks,
            "old_risk": other,
            "points": (50 + 8 * logit(other)).round().clip(0),
            "severity": logit(risks),
            "noise": rng.normal(size=stays),
            "ward": rng.choice(["east", "west"], stays),
            "hospital": rng.choice(["A", "B", "C"], stays),
            "admitted": [date(2020, 1, 1) + timedelta(int(d)) for d in rng.integers(0, 900, stays)],
            "age": rng.integers(18, 95, stays),
            "sex": rng.choice(["female", "male"], stays),
        }
    )


def prepared(table, model="gam", **options):
    """The recipe, dataset and spec with which `train` would start."""
    recipe, spec = get_recipe(model), load_spec(**OPTIONS | options)
    return recipe, training_data(read_cohort(table, spec), recipe, spec), spec
