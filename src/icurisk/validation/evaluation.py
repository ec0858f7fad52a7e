"""External validation: a finished model, or a column of risks, on the data at hand."""

from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from icurisk.arrays import Bools, Floats
from icurisk.errors import InputError
from icurisk.feature_sets.dataset import Dataset
from icurisk.sources.cohort import Cohort
from icurisk.spec import Spec
from icurisk.validation.assessment import assess, patients_among, repeated_patients
from icurisk.validation.incumbent import against_incumbent, find_incumbent
from icurisk.validation.overlap import Overlap, find_overlaps
from icurisk.validation.performance import performance
from icurisk.validation.risk_column import risk_dataset
from icurisk.validation.sample_size import validation_size
from icurisk.validation.shift import shift
from icurisk.validation.splits import Split, fold_splits
from icurisk.validation.subgroups import FEWEST_TO_JUDGE, groupings, subgroup_results
from icurisk.validation.subject import describe_column, describe_model, simulation_notices

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

_INCUMBENT_FOLDS = 5


def evaluate_column(cohort: Cohort, spec: Spec) -> dict[str, Any]:
    """A column has no threshold of its own, so only `spec.threshold` gives it yes/no metrics."""
    data, risks = risk_dataset(cohort, spec)
    return {
        "subject": describe_column(str(spec.risk)),
        "certain_risks": int(np.isin(risks, (0, 1)).sum()),
        **_results(data, risks, spec.threshold, spec),
    }


def evaluate_model(model: "RiskModel", cohort: Cohort, spec: Spec) -> dict[str, Any]:
    """`spec` is the model's `reading_spec`. Nothing, not even the threshold, is learnt here."""
    from icurisk.models.recipes import get_recipe

    every, notes = model.dataset(cohort, spec)
    data = every.labelled()
    risks = model.risk(data.features.values)
    overlaps = find_overlaps(model, data)
    # Only a fit of both level and slope takes two degrees of freedom from these outcomes.
    fitted = overlaps[-1].whole and all(u["slope"] != 1 for u in model.recalibrations[-1:])
    history = {
        "training": model.training,
        "recalibrations": [
            {key: update[key] for key in ("intercept", "slope", "stays", "source", "simulated")}
            for update in model.recalibrations
        ],
    }
    return {
        "subject": describe_model(get_recipe(model.name), model.settings, data) | history,
        **_results(data, risks, spec.threshold or model.threshold, spec, fitted),
        "overlap": _overlap(overlaps, data, risks),
        "notices": simulation_notices(model, data),
        "shift": shift(model, data),
        "new_categories": int(np.isin(every.rows[list(notes)], data.rows).sum()),
    }


def _results(
    data: Dataset, risks: Floats, threshold: float | None, spec: Spec, fitted: bool = False
) -> dict[str, Any]:
    died, patients = data.died, repeated_patients(data)
    rows = np.arange(len(died))
    by, incumbent = groupings(data, spec), find_incumbent(data, spec)
    predicted = None if threshold is None else risks >= threshold
    # The matrices are a few columns wide, so more threads would only wait for each other.
    with threadpool_limits(1, user_api="blas"):
        found = assess(died, risks, patients, predicted, fitted, threshold)
        subgroups = subgroup_results(by, rows, died, risks, patients)
        compared = incumbent and against_incumbent(
            incumbent, data, _incumbent_splits(data, spec), rows, risks
        )
    auroc = found["metrics"]["auroc"]["estimate"]
    return {
        "flow": data.flow(),
        "scheme": {"split": "external", "seed": spec.seed},
        "threshold": threshold,
        "threshold_given": spec.threshold is not None,
        **found,
        "subgroups": subgroups,
        "incumbent": compared,
        "sample_size": validation_size(risks, float(died.mean()), auroc),
    }


def _incumbent_splits(data: Dataset, spec: Spec) -> list[Split]:
    try:
        return fold_splits(data, _INCUMBENT_FOLDS, 1, spec.seed)
    except InputError:
        return []  # Too few deaths to recalibrate on; the comparison as published still stands.


def _overlap(found: list[Overlap], data: Dataset, risks: Floats) -> dict[str, Any]:
    """Overlap with the stays of training and of each recalibration, and metrics without them."""
    training, *updates = found
    known = [each.matches for each in found if each.overlaps]
    return training.summary() | {
        "detectable": all(each.detectable for each in found),
        "recalibration": next((update.summary() for update in updates if update.overlaps), None),
        "new_stays": _on_new_stays(data, risks, ~np.any(known, axis=0)) if known else None,
    }


def _on_new_stays(data: Dataset, risks: Floats, new: Bools) -> dict[str, Any] | None:
    rows = np.flatnonzero(new)
    died = data.died[rows]
    if min(died.sum(), len(died) - died.sum()) < FEWEST_TO_JUDGE:
        return None
    metrics = performance(died, risks[rows], patients_among(repeated_patients(data), rows))
    return {"stays": len(rows), "deaths": int(died.sum()), "metrics": metrics}
