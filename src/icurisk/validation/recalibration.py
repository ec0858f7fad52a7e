"""Fitting a model's risks to local outcomes, no further than their number supports."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.folds import fold_numbers
from icurisk.models.seen import SeenRows
from icurisk.spec import Spec
from icurisk.validation.assessment import assess, repeated_patients
from icurisk.validation.calibration import calibration_intercept, calibration_line
from icurisk.validation.overlap import find_overlaps
from icurisk.validation.performance import paired_differences

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

Kind = Literal["shrunk intercept", "intercept", "intercept and slope"]

# Of deaths, or of survivors if they are fewer.
LEAST_FOR_INTERCEPT, LEAST_FOR_SLOPE = 25, 100
# How far a model's log odds are taken to stray from one place to another (an odds ratio of 1.6).
_PRIOR_SD = 0.5
# In log odds. Many stays can share the threshold's own risk, and rounding must not drop them.
_ROUNDING = 1e-9


class Update(NamedTuple):
    kind: Kind
    intercept: float
    slope: float = 1.0

    def apply(self, logits: Floats) -> Floats:
        return self.intercept + self.slope * logits


def supported_kind(died: Ints, slope_wanted: bool) -> Kind:
    rarer = min(died.sum(), len(died) - died.sum())
    if rarer < LEAST_FOR_INTERCEPT:
        return "shrunk intercept"
    return "intercept and slope" if slope_wanted and rarer >= LEAST_FOR_SLOPE else "intercept"


def fit_update(died: Ints, logits: Floats, kind: Kind) -> Update:
    """By maximum likelihood. Where no finite slope exists, only the intercept is fitted."""
    line = calibration_line(died, logits) if kind == "intercept and slope" else None
    if line is not None:
        return Update(kind, *line)
    shift = calibration_intercept(died, logits)
    if np.isnan(shift):
        raise InputError("The model's risks are all but 0 or 1 on these stays: no shift fits them.")
    if kind != "shrunk intercept":
        return Update("intercept", shift)
    risks = expit(logits + shift)
    information = float(risks @ (1 - risks))
    return Update(kind, shift * information / (information + _PRIOR_SD**-2))


def recalibrated(
    model: "RiskModel", data: Dataset, spec: Spec, parent: dict[str, Any]
) -> tuple["RiskModel", dict[str, Any]]:
    """The updated model, and as plain data what changed and what that gains on held-out stays."""
    data, undetectable = _local_stays(model, data)
    died, values, patients = data.died, data.features.values, repeated_patients(data)
    folds = fold_numbers(died, data.patients, spec.folds, spec.seed)
    logits = model.logit(values)
    before = assess(died, expit(logits), patients)
    allowed = supported_kind(died, spec.update == "auto")
    update = fit_update(died, logits, allowed)
    auroc = before["metrics"]["auroc"]
    if update.slope <= 0 or (auroc["high"] or auroc["estimate"]) < 0.5:
        raise InputError(
            f"{data.cohort.name}: the model does not rank these stays by risk (AUROC "
            f"{auroc['estimate']:.2f}), which no recalibration mends. Check --died and the units."
        )
    held_out = np.empty(len(died))
    for fold in range(spec.folds):
        rest = folds != fold
        held_out[~rest] = fit_update(died[rest], logits[rest], update.kind).apply(logits[~rest])

    # The threshold moves with the risks, so the same stays are alerted as before.
    moved = update.apply(logit([model.threshold])) - _ROUNDING
    threshold = spec.threshold or float(expit(moved)[0])
    flow = data.flow()
    record = flow | update._asdict() | {"parent": parent, "seen": SeenRows.of(values, 0 * folds)}
    updated = replace(model, threshold=threshold, recalibrations=(*model.recalibrations, record))
    return updated, {
        "model": model.name,
        "parent": parent,
        "flow": flow,
        "simulated": flow["simulated"],
        "update": update._asdict() | {"allowed": allowed, "slope_wanted": spec.update == "auto"},
        "threshold": {"before": model.threshold, "after": threshold, "given": bool(spec.threshold)},
        "overlap_undetectable": undetectable,
        "folds": spec.folds,
        "before": before,
        "after": assess(died, expit(held_out), patients),
        "change": {
            name: difference
            for name, difference in paired_differences(
                died, expit(held_out), expit(logits), patients
            ).items()
            if name in ("brier", "log_loss")
        },
    }


def _local_stays(model: "RiskModel", data: Dataset) -> tuple[Dataset, bool]:
    """Without the stays that made the model; and whether some of those may have gone unnoticed."""
    data = data.labelled()
    found, rows = find_overlaps(model, data), data.rows
    for overlap in found:
        if not overlap.overlaps:
            continue
        matches = np.isin(data.rows, rows[overlap.matches])
        if matches.all():
            raise InputError(
                f"{data.cohort.name}: all {len(matches):,} usable stays {overlap.role} this model, "
                "so they are no evidence of how it does elsewhere. Give stays that are new to it."
            )
        data = data.without(matches, f"already {overlap.role} the model").labelled()
    return data, not all(overlap.detectable for overlap in found)
