"""Small cohorts written out by hand."""

import numpy as np
import polars as pl

from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.dataset import build_dataset
from icurisk.sources.cohort import DIAGNOSES, EVENTS, Cohort, conform, make_stays
from icurisk.sources.source import SOURCES
from icurisk.spec import Spec

ADULT = {"age": 60.0, "sex": "male", "icu_type": "medical", "hours_observed": 100.0, "died": False}


def cohort_of(events=(), stays=({},), diagnoses=None, layout="export"):
    """`events` are (stay, hours, variable, value); `stays` override an adult who stays long."""
    rows = [{"stay_id": f"s{index}", **ADULT, **stay} for index, stay in enumerate(stays)]
    schema = {name: EVENTS[name] for name in ("stay", "hours", "variable", "value")}
    return Cohort(
        name="handmade",
        source=SOURCES[layout],
        stays=make_stays(pl.DataFrame(rows)),
        event_store=conform(pl.DataFrame(list(events), schema=schema, orient="row"), EVENTS),
        diagnoses=None if diagnoses is None else pl.DataFrame(diagnoses, DIAGNOSES, orient="row"),
    )


def features_of(cohort, name, inputs=None, **options):
    """Each column's values, by its name."""
    built = build_dataset(cohort, FEATURE_SETS[name], Spec(**options), inputs).features
    return {c.name: np.asarray(v) for c, v in zip(built.columns, built.values.T, strict=True)}
