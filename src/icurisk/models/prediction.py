"""A model's answer for every stay of a cohort."""

import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from icurisk.feature_sets.dataset import Dataset
from icurisk.findings import Finding
from icurisk.messages import PythonWording
from icurisk.models.data_check import check_data
from icurisk.models.explanation.unusual import unusual_notes
from icurisk.sources.cohort import Cohort
from icurisk.sources.reading import Data, read_cohort
from icurisk.spec import ModelOptions, SpecSource, load_spec

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel


class Prediction(NamedTuple):
    table: pl.DataFrame
    """`stay_id`, `risk`, `prediction` and `note`, in the order of the cohort."""
    dataset: Dataset
    threshold: float
    findings: list[Finding]


def predict_cohort(model: "RiskModel", cohort: Cohort, options: ModelOptions) -> Prediction:
    dataset, new_categories = model.dataset(cohort, options)
    findings = check_data(model, dataset, options).findings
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
    return Prediction(cohort.headed(table), dataset, threshold, findings)


def predict_frame(model: "RiskModel", data: Data, spec: SpecSource, threshold: float | None) -> Any:
    """`RiskModel.predict`."""
    wording = PythonWording([data, spec])
    with wording.in_errors():
        options = model.reading_spec(load_spec(spec, threshold=threshold), data)
        table, *_, findings = predict_cohort(
            model, read_cohort(data, options, model.hours), options
        )
    for finding in findings:
        warnings.warn(wording(finding.text), stacklevel=3)
    return _with_index_of(data, table) if hasattr(data, "iloc") else table


def _with_index_of(frame: Any, table: pl.DataFrame) -> Any:
    import pandas as pd

    columns = table.to_dict(as_series=False)
    return pd.DataFrame(columns, frame.index).astype({"risk": float, "prediction": "Int8"})
