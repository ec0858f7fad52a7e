"""A model's answer for every stay of a cohort."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from icurisk.feature_sets.dataset import Dataset
from icurisk.models.explanation.unusual import unusual_notes
from icurisk.sources.cohort import Cohort
from icurisk.spec import ModelOptions

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel


class Prediction(NamedTuple):
    table: pl.DataFrame
    """`stay_id`, `risk`, `prediction` and `note`, in the order of the cohort."""
    dataset: Dataset
    threshold: float


def predict_cohort(model: "RiskModel", cohort: Cohort, options: ModelOptions) -> Prediction:
    dataset, new_categories = model.dataset(cohort, options)
    rows, threshold = dataset.rows, options.threshold or model.threshold
    risks = np.full(cohort.stays.height, np.nan)
    risks[rows] = model.risk(dataset.features.values)
    unusual = unusual_notes(model, dataset)
    notes = dataset.reasons.to_list()
    for row in {*new_categories, *unusual}:
        notes[rows[row]] = "; ".join([*new_categories.get(row, []), *unusual.get(row, [])])
    risk = pl.Series(risks, nan_to_null=True)
    table = cohort.stays.select(
        "stay_id",
        risk=risk,
        prediction=(risk >= threshold).cast(pl.Int8),
        note=pl.Series(notes, dtype=pl.String),
    )
    return Prediction(table, dataset, threshold)
