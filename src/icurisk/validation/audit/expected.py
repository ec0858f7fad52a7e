"""The admissions that an audit counts, each with its risk."""

from typing import TYPE_CHECKING, TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.flow import Flow
from icurisk.sources.cohort import Cohort
from icurisk.spec import ReadingOptions
from icurisk.validation.audit.suitability import caveats, first_stays
from icurisk.validation.overlap import find_overlaps
from icurisk.validation.risk_column import risk_dataset

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

_GROUPINGS = ("site", "icu_type", "admission_type")


class Basis(TypedDict):
    """Where the admissions and their risks came from."""

    risks: str
    cross_fitted: int
    """How many admissions trained the model, and so have an out-of-fold risk."""
    simulated: bool
    flow: Flow
    notices: list[str]


def expected_by_column(cohort: Cohort, options: ReadingOptions) -> tuple[pl.DataFrame, Basis]:
    every, risks = risk_dataset(cohort, options)
    data = first_stays(every).labelled()
    risks = risks[np.searchsorted(every.rows, data.rows)]
    if not risks.any():
        raise InputError(f"{cohort.name}, column '{options.risk}': every risk is 0.")
    basis = _basis(data, f"the column '{options.risk}'", caveats(data, None, options))
    return _admissions(data, risks, options), basis


def expected_by_model(
    cohort: Cohort, model: "RiskModel", options: ReadingOptions
) -> tuple[pl.DataFrame, Basis]:
    from icurisk.models.shift import shift_findings, simulation_findings

    data = first_stays(model.dataset(cohort, options)[0]).labelled()
    values = data.features.values
    found = find_overlaps(model, data)
    training = found[0]
    risks = model.cross_fitted_risk(values) if training.overlaps else model.risk(values)
    notices = [
        *map(str, simulation_findings(model, data)),
        *caveats(data, model, options),
        *map(str, shift_findings(model, data)),
    ]
    if any(overlap.overlaps for overlap in found):
        notices.append(
            "Some of these stays trained or recalibrated the model, which biases the overall SMR "
            "towards 1. The differences between sites and periods are still valid."
        )
    elif not all(overlap.detectable for overlap in found):
        notices.append(
            "This model's inputs are too coarse to tell whether these stays trained or "
            "recalibrated it. If they did, that biases the overall SMR towards 1."
        )
    cross_fitted = int(training.matches.sum()) if training.overlaps else 0
    basis = _basis(data, f"the model '{model.name}'", notices, cross_fitted)
    return _admissions(data, risks, options), basis


def _admissions(data: Dataset, risks: Floats, options: ReadingOptions) -> pl.DataFrame:
    cohort, site = data.cohort, "site"
    # The readers of the user's own files find, and check, the columns that the options name.
    if not cohort.source.user_columns:
        if options.date is not None:
            raise UsageError(f"{cohort.name} has no real dates. Leave --date out.")
        if options.site in _GROUPINGS:
            site = options.site
        elif options.site is not None and options.site not in cohort.columns:
            raise UsageError(f"{cohort.name} has no '{options.site}'. Try --site icu_type.")
    return data.stays.select("died", "admitted_at", site=site, risk=risks)


def _basis(data: Dataset, risks: str, notices: list[str], cross_fitted: int = 0) -> Basis:
    flow = data.flow()
    return {
        "risks": risks,
        "cross_fitted": cross_fitted,
        "simulated": flow["simulated"],
        "flow": flow,
        "notices": [*notices, *flow["remarks"]],
    }
