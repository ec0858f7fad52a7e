"""Dataset shift: how new data differs from the training data, in case mix and in charting."""

import math
from collections.abc import Iterator
from typing import Literal, TypedDict

from icurisk.errors import listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.hourly.signals import pooled
from icurisk.findings import Finding
from icurisk.models.checks.profile import StayValues, Summary, stay_values, summarised
lazy from icurisk.models.risk_model import RiskModel

Flag = Literal[
    "absent", "measured less", "measured more", "charted less", "charted more", "values differ"
]

# A difference is named only if it is both large and beyond chance, so one stay raises no alarm.
_ALPHA = 0.001
_CRITICAL_Z = 3.3
_SHARE_GAP = 0.3
_READINGS_RATIO = 2.5
_STANDARDISED_GAP = 1.0
_MIN_STAYS = 20
_RARELY_MEASURED = 0.05

_SENTENCES: dict[Flag, str] = {
    "absent": "The data lacks {}, which the model was trained with.",
    "measured less": "Far fewer stays than in training have {}.",
    "measured more": "Far more stays than in training have {}.",
    "charted less": "There are far fewer readings a stay than in training of {}.",
    "charted more": "There are far more readings a stay than in training of {}.",
    "values differ": "The case mix differs much from that of training in {}.",
}


class VariableShift(TypedDict):
    variable: str
    training: Summary
    here: Summary
    standardised_difference: float | None
    flags: list[Flag]


class Shift(TypedDict):
    variables: list[VariableShift]
    sentences: list[str]


def simulation_findings(model: RiskModel, data: Dataset) -> list[Finding]:
    """Whether the model was fitted to simulated stays. Simulated `data` has its own notice."""
    if data.cohort.simulated:
        return []
    unreal = "on simulated data: its risks describe no real patient."
    if model.training["simulated"] and model.learnt:
        return [Finding("simulated_training", f"The model was trained {unreal}")]
    if any(update["simulated"] for update in model.recalibrations):
        return [Finding("simulated_recalibration", f"The model was recalibrated {unreal}")]
    text = "The model's equation is as published, but its threshold is from simulated data."
    return [Finding("simulated_threshold", text)] if model.training["simulated"] else []


def shift_findings(
    model: RiskModel, data: Dataset, found: StayValues | None = None
) -> list[Finding]:
    """The variables that the data lacks, and those charted very differently, by `Flag`."""
    return _findings(shift(model, data, found)["variables"])


def shift(model: RiskModel, data: Dataset, found: StayValues | None = None) -> Shift:
    stays = len(data.rows)
    here = summarised(found or stay_values(data)) if stays else {}
    variables: list[VariableShift] = [
        {
            "variable": name,
            "training": training,
            "here": here[name],
            "standardised_difference": _standardised(training, here[name]),
            "flags": list(_flags(training, here[name], stays)),
        }
        for name, training in model.profile.case_mix.items()
        if name in here
    ]
    if model.any_hour:
        # Stays in their first hours have had fewer tests than those that training describes.
        seen = data.stays["hours_observed"].clip(upper_bound=data.hours)
        early = (seen < model.hours / 2).sum() > _SHARE_GAP * stays
        for row in variables:
            flags = (flag for flag in row["flags"] if not (early and flag == "measured less"))
            row["flags"] = [flag for flag in flags if _matters_by_hour(flag, row, here)]
    return {"variables": variables, "sentences": [each.text for each in _findings(variables)]}


def _matters_by_hour(flag: Flag, row: VariableShift, here: dict[str, Summary]) -> bool:
    """That model allows for any rate of charting, and takes a cuff pressure for a line's."""
    signal = pooled().get(row["variable"])
    shares = [here[name]["measured"] for name in here if signal and pooled().get(name) == signal]
    replaced = max(shares, default=0) > max(row["training"]["measured"] - _SHARE_GAP, 0)
    return flag == "values differ" or (flag in ("absent", "measured less") and not replaced)


def _findings(variables: list[VariableShift]) -> list[Finding]:
    return [
        Finding(flag, sentence.format(listing(names, most=12)))
        for flag, sentence in _SENTENCES.items()
        if (names := [row["variable"] for row in variables if flag in row["flags"]])
    ]


def _standardised(training: Summary, here: Summary) -> float | None:
    """The difference in means over the pooled SD; for a category, its most changed level's."""
    if "levels" in training and "levels" in here:
        shares = [
            (training["levels"].get(level, 0.0), here["levels"].get(level, 0.0))
            for level in training["levels"] | here["levels"]
        ]
        gaps = [_gap(a, a * (1 - a), b, b * (1 - b)) for a, b in shares]
        return max((abs(gap) for gap in gaps if gap is not None), default=None)
    training_sd, here_sd = training.get("sd"), here.get("sd")
    if training_sd is None or here_sd is None:
        return None
    return _gap(training["mean"], training_sd**2, here["mean"], here_sd**2)


def _gap(
    training: float, training_variance: float, here: float, here_variance: float
) -> float | None:
    pooled = math.sqrt((training_variance + here_variance) / 2)
    return (here - training) / pooled if pooled > 0 else None


def _flags(training: Summary, here: Summary, stays: int) -> Iterator[Flag]:
    usual, measured = training["measured"], here["measured"]
    if measured == 0:
        if usual >= _RARELY_MEASURED and (1 - usual) ** stays < _ALPHA:
            yield "absent"
        return
    if usual == 0:
        return
    middle = (usual + measured) / 2
    if abs(measured - usual) > max(
        _SHARE_GAP, _CRITICAL_Z * math.sqrt(middle * (1 - middle) / stays)
    ):
        yield "measured less" if measured < usual else "measured more"
    if measured * stays < _MIN_STAYS:
        return
    if "readings" in training and "readings" in here:
        ratio = here["readings"] / training["readings"]
        if max(ratio, 1 / ratio) >= _READINGS_RATIO:
            yield "charted less" if ratio < 1 else "charted more"
    if "mean" in training and abs(_standardised(training, here) or 0) > _STANDARDISED_GAP:
        yield "values differ"
