"""Logistic recalibration to local outcomes, with as many parameters as the deaths support."""

from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.special import expit, logit

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.flow import Flow
from icurisk.models.checks.data_check import check_data
from icurisk.models.equation.publication import FullModel, full_model
from icurisk.models.folds import fold_numbers
from icurisk.models.history import ParentFile, RecalibrationRecord, UpdateKind, shift_at
from icurisk.models.landmarks import stays_of
from icurisk.models.seen import SeenRows
from icurisk.spec import ValidationOptions
from icurisk.validation.direction import refuse_reversed_outcome
from icurisk.validation.hour_shifts import HourShift, hour_shifts
from icurisk.validation.overlap import find_overlaps, known_features
from icurisk.validation.performance import Differences, paired_differences
from icurisk.validation.site_summary import SiteSummary, site_summary
from icurisk.validation.statistics.assessment import Assessment, assess, repeated_patients
from icurisk.validation.statistics.calibration import calibration_intercept, calibration_line
from icurisk.validation.statistics.estimates import point
lazy from icurisk.models.risk_model import RiskModel

# Of deaths, or of survivors if they are fewer.
MIN_EVENTS_FOR_INTERCEPT, MIN_EVENTS_FOR_SLOPE = 25, 100
# The prior SD of the change in intercept from one place to another (an odds ratio of 1.6).
_PRIOR_SD = 0.5
# In log odds. Many stays can share the threshold's own risk, and rounding must not drop them.
_ROUNDING = 1e-9
_NEARLY_ALL = 0.95


class UpdateResults(TypedDict):
    kind: UpdateKind
    intercept: float
    slope: float
    allowed: UpdateKind
    """What the number of deaths supports. `kind` is less where no slope could be fitted."""
    slope_wanted: bool


class ThresholdChange(TypedDict):
    before: float
    after: float
    given: bool


class RecalibrationResults(TypedDict):
    model: str
    parent: ParentFile
    model_outcome: str
    """What the parent model predicts."""
    full_model: FullModel | None
    unfit_sites: dict[str, str]
    """Those that were left out, each with the reason."""
    site_summary: SiteSummary
    """After the update."""
    flow: Flow
    simulated: bool
    update: UpdateResults
    threshold: ThresholdChange
    overlap_undetectable: bool
    hour: float | None
    """At which the update was fitted."""
    by_hour: list[HourShift]
    folds: int
    before: Assessment
    after: Assessment
    """Cross-validated."""
    change: Differences
    notices: list[str]


class Update(NamedTuple):
    kind: UpdateKind
    intercept: float
    slope: float = 1.0

    def apply(self, logits: Floats) -> Floats:
        return self.intercept + self.slope * logits


def supported_kind(died: Ints, slope_wanted: bool) -> UpdateKind:
    rarer = min(died.sum(), len(died) - died.sum())
    if rarer < MIN_EVENTS_FOR_INTERCEPT:
        return "shrunk intercept"
    return "intercept and slope" if slope_wanted and rarer >= MIN_EVENTS_FOR_SLOPE else "intercept"


def fit_update(died: Ints, logits: Floats, kind: UpdateKind) -> Update:
    """By maximum likelihood. Where no finite slope exists, only the intercept is fitted."""
    line = calibration_line(died, logits) if kind == "intercept and slope" else None
    if line is not None:
        return Update(kind, *line)
    shift = calibration_intercept(died, logits)
    if np.isnan(shift):
        raise InputError("The model's risks are almost 0 or 1 here, so no intercept can be fitted.")
    if kind != "shrunk intercept":
        return Update("intercept", shift)
    risks = expit(logits + shift)
    information = float(risks @ (1 - risks))
    return Update(kind, shift * information / (information + _PRIOR_SD**-2))


def recalibrated(
    model: RiskModel, data: Dataset, spec: ValidationOptions, parent: ParentFile
) -> tuple[RiskModel, RecalibrationResults]:
    """The updated model, what changed, and the cross-validated gain."""
    findings, unfit_sites = check_data(model, data, spec)
    if model.any_hour:  # It is calibrated for inputs that are missing.
        unfit_sites = {}
    # Their risks are off for another reason, which must not move the level of the other sites.
    unfit = data.stays["site"].is_in(list(unfit_sites)).fill_null(False).to_numpy()
    every = data
    data, undetectable = _local_stays(model, data.without(unfit, "at a site that lacks an input"))
    died, values, patients = data.died, data.features.values, repeated_patients(data)
    folds = fold_numbers(died, data.patients, spec.folds, spec.seed)
    logits = model.logit(values)
    refuse_reversed_outcome(data.cohort.name, died, logits)
    before = assess(died, expit(logits), patients)
    allowed = supported_kind(died, spec.update == "auto")
    update = fit_update(died, logits, allowed)
    auroc = before["metrics"]["auroc"]
    if update.slope <= 0:
        raise InputError(
            f"{data.cohort.name}: the model does not rank these stays by risk (AUROC "
            f"{point(auroc):.2f}), and recalibration cannot fix that. Check --died and the units."
        )
    held_out = np.empty(len(died))
    for fold in range(spec.folds):
        rest = folds != fold
        held_out[~rest] = fit_update(died[rest], logits[rest], update.kind).apply(logits[~rest])

    flow = data.flow()
    record = RecalibrationRecord(
        **flow,
        kind=update.kind,
        intercept=update.intercept,
        slope=update.slope,
        parent=parent,
        hours=[],
        shifts=[],
        seen=SeenRows.of(
            known_features(model, data)[0], 0 * folds, typed=not data.cohort.source.time_series
        ),
    )
    moved = update.apply(logit([model.threshold])) - _ROUNDING
    shifts: list[HourShift] = []
    if model.any_hour:
        main = replace(model, recalibrations=(*model.recalibrations, record))
        # A stay too short for the main update is left out where its neighbours are.
        local = stays_of(every, np.searchsorted(every.rows, data.rows))
        shifts = hour_shifts(main, data.cohort, local, data.hours, MIN_EVENTS_FOR_INTERCEPT)
        by_hour = sorted([(data.hours, 0.0), *((each["hour"], each["shift"]) for each in shifts)])
        record["hours"], record["shifts"] = map(list, zip(*by_hour, strict=True))
        moved += shift_at(record, np.array([model.hours]))
    # The threshold moves with the risks, so the same stays are alerted as before.
    threshold = spec.threshold or float(expit(moved)[0])
    updated = replace(model, threshold=threshold, recalibrations=(*model.recalibrations, record))
    change = paired_differences(died, expit(held_out), expit(logits), patients)
    return updated, {
        "model": model.name,
        "parent": parent,
        "full_model": full_model(updated, data),
        "model_outcome": model.outcome,
        "unfit_sites": unfit_sites,
        "site_summary": site_summary(data, np.arange(len(died)), expit(held_out))
        | {"lacking": {}, "left_out": {}},
        "flow": flow,
        "simulated": flow["simulated"],
        "update": {
            "kind": update.kind,
            "intercept": update.intercept,
            "slope": update.slope,
            "allowed": allowed,
            "slope_wanted": spec.update == "auto",
        },
        "threshold": {"before": model.threshold, "after": threshold, "given": bool(spec.threshold)},
        "overlap_undetectable": undetectable,
        "hour": data.hours if data.cohort.source.time_series else None,
        "by_hour": shifts,
        "folds": spec.folds,
        "before": before,
        "after": assess(died, expit(held_out), patients),
        "change": {"brier": change["brier"], "log_loss": change["log_loss"]},
        "notices": [each.text for each in findings if each.code != "unfit_sites"],
    }


def _local_stays(model: RiskModel, data: Dataset) -> tuple[Dataset, bool]:
    """Without the stays that the model was fitted to; and whether some may be undetected."""
    data = data.labelled()
    found, rows = find_overlaps(model, data), data.rows
    for overlap, (_, known) in zip(found, model.known_stays, strict=True):
        if not overlap.overlaps:
            continue
        matches = np.isin(data.rows, rows[overlap.suspects])
        # In a rounded copy of the same file, a few rows may go unrecognised.
        if matches.all() or (matches.mean() > _NEARLY_ALL and len(matches) <= known):
            raise InputError(
                f"{data.cohort.name}: {'all' if matches.all() else 'nearly all'} {len(matches):,} "
                f"usable stays {overlap.role} this model, so they cannot show how it performs "
                "elsewhere. Give stays that are new to it."
            )
        data = data.without(matches, f"already {overlap.role} the model").labelled()
    return data, not all(overlap.detectable for overlap in found)
