"""The admissions that an audit counts, each with its risk."""

from typing import TypedDict

import numpy as np

from icurisk.errors import InputError
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.flow import Flow
from icurisk.sources.cohort import Cohort
from icurisk.spec import ReadingOptions
from icurisk.validation.audit.admissions import Admissions, first_stays, gather
from icurisk.validation.audit.suitability import caveats
from icurisk.validation.direction import refuse_reversed_outcome
from icurisk.validation.overlap import find_overlaps
from icurisk.validation.risk_column import risk_dataset, with_repeats_noted
lazy from icurisk.models.checks.data_check import check_data
lazy from icurisk.models.risk_model import RiskModel

UNFIT_SITE = "at a site that lacks inputs of the model"


class Basis(TypedDict):
    """Where the admissions and their risks came from."""

    risks: str
    cross_fitted: int
    """How many admissions trained the model, and so have an out-of-fold risk."""
    simulated: bool
    flow: Flow
    notices: list[str]


def expected_by_column(cohort: Cohort, options: ReadingOptions) -> tuple[Admissions, Basis]:
    every, risks = risk_dataset(cohort, options)
    data, first = first_stays(every, options)
    data = data.labelled()
    risks = risks[np.searchsorted(every.rows, data.rows)]
    if not risks.any():
        raise InputError(f"{cohort.name}, column '{options.risk}': every risk is 0.")
    refuse_reversed_outcome(cohort.name, data.died, risks)
    basis = _basis(data, f"the column '{options.risk}'", caveats(data, None, options))
    return gather(every, data, risks, first, options, {}), basis


def expected_by_model(
    cohort: Cohort, model: RiskModel, options: ReadingOptions
) -> tuple[Admissions, Basis]:

    every = model.dataset(cohort, options)[0]
    findings, unfit = check_data(model, every, options)
    data, first = first_stays(every, options)
    at_unfit = data.stays["site"].is_in(list(unfit)).fill_null(False).to_numpy()
    data = data.without(at_unfit, UNFIT_SITE).labelled()
    values = data.features.values
    found = find_overlaps(model, data)
    training = found[0]
    risks = model.cross_fitted_risk(values) if training.overlaps else model.risk(values)
    refuse_reversed_outcome(cohort.name, data.died, risks)
    data = with_repeats_noted(data, risks)
    notices = [*caveats(data, model, options), *map(str, findings)]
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
    return gather(every, data, risks, first, options, unfit), basis


def _basis(data: Dataset, risks: str, notices: list[str], cross_fitted: int = 0) -> Basis:
    flow = data.flow()
    return {
        "risks": risks,
        "cross_fitted": cross_fitted,
        "simulated": flow["simulated"],
        "flow": flow,
        "notices": list(dict.fromkeys([*notices, *flow["remarks"]])),
    }
