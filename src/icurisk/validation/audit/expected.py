"""The admissions that an audit counts, each with its risk, and an account of both."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.dataset import Dataset
from icurisk.sources.cohort import Cohort
from icurisk.spec import Spec
from icurisk.validation.audit.suitability import caveats, first_stays
from icurisk.validation.overlap import find_overlaps
from icurisk.validation.risk_column import risk_dataset
from icurisk.validation.subject import simulation_notices

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

Expected = tuple[pl.DataFrame, dict[str, Any]]

_GROUPINGS = ("site", "icu_type", "admission_type")


def expected_by_column(cohort: Cohort, spec: Spec) -> Expected:
    every, risks = risk_dataset(cohort, spec)
    data = first_stays(every).labelled()
    risks = risks[np.searchsorted(every.rows, data.rows)]
    if not risks.any():
        raise InputError(f"{cohort.name}, column '{spec.risk}': every risk is 0.")
    basis = {"risks": f"the column '{spec.risk}'", "cross_fitted": 0, "simulated": cohort.simulated}
    return _admissions(data, risks, spec), basis | _account(data, caveats(data, None, spec))


def expected_by_model(cohort: Cohort, model: "RiskModel", spec: Spec) -> Expected:
    from icurisk.validation.shift import charting_differences

    data = first_stays(model.dataset(cohort, spec)[0]).labelled()
    values = data.features.values
    found = find_overlaps(model, data)
    training = found[0]
    risks = model.cross_fitted_risk(values) if training.overlaps else model.risk(values)
    basis = {
        "risks": f"the model '{model.name}'",
        "cross_fitted": int(training.matches.sum()) if training.overlaps else 0,
        "simulated": cohort.simulated,
    }
    notices = [
        *simulation_notices(model, data),
        *caveats(data, model, spec),
        *charting_differences(model, data),
    ]
    if any(overlap.overlaps for overlap in found):
        notices.append(
            "Some of these stays trained or recalibrated the model, which draws the overall SMR "
            "towards 1. The differences between sites and periods still stand."
        )
    elif not all(overlap.detectable for overlap in found):
        notices.append(
            "This model's inputs are too coarse to tell whether these stays trained or "
            "recalibrated it. If they did, that draws the overall SMR towards 1."
        )
    return _admissions(data, risks, spec), basis | _account(data, notices)


def _admissions(data: Dataset, risks: Floats, spec: Spec) -> pl.DataFrame:
    cohort, site = data.cohort, "site"
    # The readers of the user's own files find, and check, the columns that the options name.
    if cohort.layout not in ("table", "export"):
        if spec.date is not None:
            raise UsageError(f"{cohort.name} has no real dates. Leave --date out.")
        if spec.site in _GROUPINGS:
            site = spec.site
        elif spec.site is not None and spec.site not in cohort.columns:
            raise UsageError(f"{cohort.name} has no '{spec.site}'. Try --site icu_type.")
    return data.stays.select("died", "admitted_at", site=site, risk=risks)


def _account(data: Dataset, notices: list[str]) -> dict[str, Any]:
    flow = data.flow()
    return {"flow": flow, "notices": [*notices, *flow["remarks"]]}
