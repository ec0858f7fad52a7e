"""External validation: a finished model, or a column of risks, on the data at hand."""

from typing import TypedDict, final

import numpy as np
from threadpoolctl import threadpool_limits

from icurisk.arrays import Bools, Floats
from icurisk.errors import InputError
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.checks.shift import Shift, shift
from icurisk.sources.cohort import Cohort
from icurisk.spec import ModelOptions, Spec
from icurisk.validation.by_hour import WholeStays, checked_course, whole_stay_results
from icurisk.validation.by_period import Periods, period_results
from icurisk.validation.description.table_one import table_one_of
from icurisk.validation.direction import refuse_reversed_outcome
from icurisk.validation.incumbent import against_incumbent, find_incumbent
from icurisk.validation.overlap import Overlap, OverlapCounts, find_overlaps
from icurisk.validation.performance import performance
from icurisk.validation.results import ValidationResults, model_results
from icurisk.validation.risk_column import risk_dataset
from icurisk.validation.splits import Split, fold_splits
from icurisk.validation.statistics.assessment import outcomes_of
from icurisk.validation.statistics.estimates import point
from icurisk.validation.statistics.metrics import Metrics
from icurisk.validation.statistics.sample_size import validation_size
from icurisk.validation.subgroups import MIN_EVENTS, groupings
from icurisk.validation.subject import (
    ColumnSubject,
    PastRecalibration,
    Subject,
    model_subject,
)
lazy from icurisk.models.checks.data_check import check_data
lazy from icurisk.models.risk_model import RiskModel

_INCUMBENT_FOLDS = 5


class NewStays(TypedDict):
    stays: int
    deaths: int
    metrics: Metrics


class OverlapResults(OverlapCounts):
    """With the training stays; then with a recalibration's, and the metrics without either."""

    recalibration: OverlapCounts | None
    new_stays: NewStays | None


@final
class ColumnEvaluation(ValidationResults):
    certain_risks: int
    """How many risks are exactly 0 or 1."""
    by_period: Periods | None


class ModelEvaluation(ValidationResults):
    overlap: OverlapResults
    notices: list[str]
    model_outcome: str
    """What the model predicts, which may not be the outcome of this data."""
    shift: Shift
    new_categories: int
    by_hour: WholeStays | None
    by_period: Periods | None


def evaluate_column(cohort: Cohort, spec: Spec) -> ColumnEvaluation:
    """A column has no threshold of its own, so only `spec.threshold` gives it yes/no metrics."""
    data, risks = risk_dataset(cohort, spec)
    subject = ColumnSubject(kind="column", name=str(spec.risk))
    results = _results(subject, data, risks, spec.threshold, spec)
    return {
        **results,
        "certain_risks": int(np.isin(risks, (0, 1)).sum()),
        "by_period": period_results(data, risks, spec.period, of_model=False),
    }


def evaluate_model(model: RiskModel, cohort: Cohort, spec: Spec) -> ModelEvaluation:
    """`spec` is the model's `reading_spec`. Nothing, not even the threshold, is fitted here."""

    every, notes = model.dataset(cohort, spec)
    findings, unfit_sites = check_data(model, every, spec)
    told = [f for f in findings if f not in every.features.remarks and f.code != "unfit_sites"]
    data = every.labelled()
    risks = model.risk(data.features.values)
    overlaps = find_overlaps(model, data)
    # Only a fit of both intercept and slope takes two degrees of freedom from these outcomes.
    fitted = overlaps[-1].whole and all(u["slope"] != 1 for u in model.recalibrations[-1:])
    subject = model_subject(model.method, data)
    subject["training"] = model.training
    subject["recalibrations"] = [
        PastRecalibration(
            intercept=update["intercept"],
            slope=update["slope"],
            stays=update["stays"],
            source=update["source"],
            simulated=update["simulated"],
        )
        for update in model.recalibrations
    ]
    threshold = spec.threshold or float(model.threshold_at(np.array([data.hours]))[0])
    results = _results(subject, data, risks, threshold, spec, fitted)
    results["site_summary"]["lacking"] = unfit_sites
    return {
        **results,
        "overlap": _overlap(overlaps, data, risks),
        "notices": list(map(str, told)),
        "model_outcome": model.outcome,
        "shift": shift(model, data),
        "new_categories": int(np.isin(every.rows[list(notes)], data.rows).sum()),
        "by_hour": _by_hour(model, cohort, spec),
        "by_period": period_results(data, risks, spec.period, of_model=True),
    }


def _by_hour(model: RiskModel, cohort: Cohort, spec: ModelOptions) -> WholeStays | None:
    if not model.any_hour or spec.at is not None:
        return None
    every = np.arange(cohort.stays.height)
    return whole_stay_results(
        cohort, checked_course(model, cohort, every, spec.threshold, spec.jobs)
    )


def _results(
    subject: Subject,
    data: Dataset,
    risks: Floats,
    threshold: float | None,
    spec: ModelOptions,
    fitted: bool = False,
) -> ValidationResults:
    refuse_reversed_outcome(data.cohort.name, data.died, risks)
    rows = np.arange(len(risks))
    by, incumbent = groupings(data, spec), find_incumbent(data, spec)
    predicted = None if threshold is None else risks >= threshold
    # The matrices are a few columns wide, so more threads would only wait for each other.
    with threadpool_limits(1, user_api="blas"):
        found = model_results(subject, data, by, rows, risks, predicted, threshold, fitted)
        splits = _incumbent_splits(data, spec) if incumbent else []
        compared = against_incumbent(incumbent, data, splits, rows, risks) if incumbent else None
    auroc = point(found["metrics"]["auroc"])
    return {
        "flow": data.flow(),
        "table_one": table_one_of(data),
        "scheme": {"split": "external", "seed": spec.seed},
        "threshold": threshold,
        "threshold_given": spec.threshold is not None,
        **found,
        "incumbent": compared,
        "sample_size": validation_size(risks, float(data.died.mean()), auroc),
    }


def _incumbent_splits(data: Dataset, spec: ModelOptions) -> list[Split]:
    try:
        return fold_splits(data, _INCUMBENT_FOLDS, 1, spec.seed)
    except InputError:
        return []  # Too few deaths to recalibrate on; the comparison as published is still made.


def _overlap(found: list[Overlap], data: Dataset, risks: Floats) -> OverlapResults:
    training, *updates = found
    known = [each.suspects for each in found if each.overlaps]
    return {
        **training.summary(),
        "detectable": all(each.detectable for each in found),
        "recalibration": next((update.summary() for update in updates if update.overlaps), None),
        "new_stays": _on_new_stays(data, risks, ~np.any(known, axis=0)) if known else None,
    }


def _on_new_stays(data: Dataset, risks: Floats, new: Bools) -> NewStays | None:
    rows = np.flatnonzero(new)
    died, patients = outcomes_of(data, rows)
    if min(died.sum(), len(died) - died.sum()) < MIN_EVENTS:
        return None
    metrics = performance(died, risks[rows], patients)
    return {"stays": len(rows), "deaths": int(died.sum()), "metrics": metrics}
