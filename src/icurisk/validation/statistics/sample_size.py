"""Riley's criteria: the minimum sample size to develop a model, and to validate one."""

import math
from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats
from icurisk.feature_sets.columns import Column
from icurisk.validation.statistics.calibration import logit_of
from icurisk.validation.statistics.estimates import Z

_SHRINKAGE = 0.9
_OPTIMISM = 0.05
_RATE_MARGIN = 0.05
# Riley's advice where nothing better is known; here it is a lower bound.
_MIN_NAGELKERKE = 0.15
_WIDTHS = {"observed_expected": 0.2, "calibration_slope": 0.2, "auroc": 0.1}


class SampleSize(TypedDict):
    purpose: Literal["development", "validation"]
    criteria: dict[str, int]
    """The stays needed by each criterion."""
    needed: int
    stays: int
    enough: bool
    parameters: NotRequired[int]
    r_squared: NotRequired[float]


def development_size(
    columns: Sequence[Column],
    stays: int,
    rate: float,
    log_loss: float,
    terms: int = 1,
    parameters: int | None = None,
) -> SampleSize:
    """The check for these candidate features, with the R² that a held-out log loss implies.

    `rate` is the mortality of the held-out stays. A numeric feature takes `terms` parameters,
    unless their whole number is given.
    """
    features = [column for column in columns if not column.helper]
    parameters = parameters or sum(
        terms if c.levels is None else max(len(c.levels) - 1, 0) for c in features
    )
    r_squared = max(
        1 - math.exp(2 * (log_loss - _entropy(rate))), _MIN_NAGELKERKE * _max_r_squared(rate)
    )
    size = _sample_size("development", stays_to_develop(parameters, rate, r_squared), stays)
    return {**size, "parameters": parameters, "r_squared": r_squared}


def stays_to_develop(parameters: int, rate: float, r_squared: float) -> dict[str, int]:
    """By each criterion of Riley et al. 2019, for a Cox-Snell R²."""

    def for_shrinkage(factor: float) -> int:
        if r_squared >= factor:
            return 0
        return math.ceil(parameters / ((factor - 1) * math.log(1 - r_squared / factor)))

    return {
        "shrinkage": for_shrinkage(_SHRINKAGE),
        "optimism": for_shrinkage(r_squared / (r_squared + _OPTIMISM * _max_r_squared(rate))),
        "death_rate": math.ceil((Z / _RATE_MARGIN) ** 2 * rate * (1 - rate)),
    }


def validation_size(risks: Floats, rate: float, auroc: float) -> SampleSize:
    return _sample_size("validation", stays_to_validate(risks, rate, auroc), len(risks))


def stays_to_validate(risks: Floats, rate: float, auroc: float) -> dict[str, int]:
    """For 95 % intervals of the widths that Riley et al. 2021 advise, if risks are calibrated."""
    errors = {name: width / (2 * Z) for name, width in _WIDTHS.items()}
    log_ratio_error = math.asinh(_WIDTHS["observed_expected"] / 2) / Z
    needed = {"observed_expected": (1 - rate) / (rate * log_ratio_error**2)}

    logits = logit_of(risks)
    weights = expit(logits) * expit(-logits)
    information = np.mean(weights * (logits - np.average(logits, weights=weights)) ** 2)
    if information > 1e-12:
        needed["calibration_slope"] = 1 / (information * errors["calibration_slope"] ** 2)

    # Newcombe's variance of the AUROC, which makes this a quadratic in the number of stays.
    shape = (1 - auroc) / (2 - auroc) + auroc / (1 + auroc)
    scale = auroc * (1 - auroc) / (rate * (1 - rate) * errors["auroc"] ** 2)
    half = scale * shape / 4
    needed["auroc"] = half + math.sqrt(half**2 + scale * (1 - shape))
    return {name: math.ceil(stays) for name, stays in needed.items()}


def _sample_size(
    purpose: Literal["development", "validation"], criteria: dict[str, int], stays: int
) -> SampleSize:
    needed = max(criteria.values())
    return SampleSize(
        purpose=purpose, criteria=criteria, needed=needed, stays=stays, enough=stays >= needed
    )


def _entropy(rate: float) -> float:
    return -(rate * math.log(rate) + (1 - rate) * math.log(1 - rate))


def _max_r_squared(rate: float) -> float:
    return 1 - math.exp(-2 * _entropy(rate))
