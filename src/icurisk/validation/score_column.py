"""Validation of a column of points: its discrimination, mortality by band, and a local equation."""

from dataclasses import asdict
from typing import TypedDict, final

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError
from icurisk.sources.cohort import Cohort
from icurisk.spec import ModelOptions
from icurisk.validation.description.table_one import table_one_of
from icurisk.validation.direction import direction_of
from icurisk.validation.incumbent import against_incumbent, find_incumbent, refuse_missing_code
from icurisk.validation.local_equation import cross_fitted_risks, fit_equation, ranked_by
from icurisk.validation.results import ValidationResults, model_results
from icurisk.validation.risk_column import column_dataset
from icurisk.validation.splits import fold_splits
from icurisk.validation.statistics.assessment import repeated_patients
from icurisk.validation.statistics.estimates import Estimate, point, share
from icurisk.validation.statistics.sample_size import validation_size
from icurisk.validation.subgroups import groupings, subgroup_results
from icurisk.validation.subject import ColumnSubject

_FOLDS = 5
_BANDS, _STAYS_A_BAND = 10, 20


class Band(TypedDict):
    low: float
    high: float
    mean: float
    stays: int
    deaths: int
    mortality: Estimate
    risk: float
    """The mean by the equation."""


class ScoreResults(TypedDict):
    falls: bool
    """Lower scores mean higher risks."""
    bands: list[Band]
    equation: dict[str, float]
    """Fitted to all the stays: `intercept`, `slope` and `log_slope`, which is of ln(score + 1)."""


@final
class ScoreEvaluation(ValidationResults):
    score: ScoreResults


def evaluate_score(cohort: Cohort, spec: ModelOptions) -> ScoreEvaluation:
    """Discrimination is the score's own. All else is of its equation, in cross-validation."""
    name = str(spec.score)
    data, scores = column_dataset(cohort, spec, name, "score")
    place = f"{cohort.name}, column '{name}'"
    refuse_missing_code(scores, place)
    died, patients, rows = data.died, repeated_patients(data), np.arange(len(scores))
    direction, splits = direction_of(died, scores), fold_splits(data, _FOLDS, 1, spec.seed)
    equation = fit_equation(scores, died, rows, direction, curved=True)
    risks = cross_fitted_risks(scores, died, splits, direction, curved=True)
    if equation is None or risks is None:
        raise InputError(
            f"{place}: no equation can be fitted, since the score is constant, or separates the "
            "deaths from the survivors. Check that it was recorded before the outcome."
        )
    subject, by = ColumnSubject(kind="column", name=name, points=True), groupings(data, spec)
    predicted = None if spec.threshold is None else risks >= spec.threshold
    found = model_results(subject, data, by, rows, risks, predicted, spec.threshold)
    ranks = direction * scores
    found = {**found, **ranked_by(found, died, ranks, patients)}
    fitted = equation.risk(scores)
    in_order = subgroup_results(by, rows, died, fitted, patients)
    for group, ranked in zip(found["subgroups"], in_order, strict=False):
        group["auroc"] = ranked["auroc"]
    rival = find_incumbent(data, spec)
    compared = against_incumbent(rival, data, splits, rows, risks, ranks) if rival else None
    return {
        "flow": data.flow(),
        "table_one": table_one_of(data),
        "scheme": {"split": "external", "seed": spec.seed, "folds": _FOLDS},
        "threshold": spec.threshold,
        "threshold_given": spec.threshold is not None,
        **found,
        "incumbent": compared,
        "sample_size": validation_size(
            fitted, float(died.mean()), point(found["metrics"]["auroc"])
        ),
        "score": {
            "falls": direction < 0,
            "bands": _bands(scores, died, fitted, patients),
            "equation": asdict(equation),
        },
    }


def _bands(scores: Floats, died: Ints, risks: Floats, patients: Ints | None) -> list[Band]:
    """Bands of about equal size, or each value where there are few. Equal scores stay together."""
    tops = np.unique(scores)
    count = int(np.clip(len(scores) // _STAYS_A_BAND, 2, _BANDS))
    if len(tops) > count:
        tops = np.unique(np.quantile(scores, np.arange(1, count + 1) / count, method="lower"))
    members = np.searchsorted(tops, scores) == np.arange(len(tops))[:, None]
    return [
        Band(
            low=float(scores[among].min()),
            high=float(scores[among].max()),
            mean=float(scores[among].mean()),
            stays=int(among.sum()),
            deaths=int(died[among].sum()),
            mortality=share(died == 1, among).interval(patients),
            risk=float(risks[among].mean()),
        )
        for among in members
    ]
