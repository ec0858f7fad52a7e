"""The odds ratios and partial functions of a fitted model, under the names of its columns."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np
from scipy.special import ndtr

from icurisk.arrays import Floats
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.encoding import category_positions
from icurisk.models.gam.basis import Term
from icurisk.models.gam.estimator import GAM, GLM

_Z95 = 1.959963984540054
# exp() overflows a little above this.
_LARGEST_LOG = 700.0


class ColumnArguments(TypedDict):
    categorical: Sequence[int]
    names: list[str]
    warn: bool


class Interval(TypedDict):
    """A 95 % Wald interval. A neural network gives the estimate alone."""

    estimate: float
    low: NotRequired[float]
    high: NotRequired[float]


class Coefficient(TypedDict):
    """The numbers are None for a term that is constant, or collinear with earlier terms."""

    name: str
    contrast: str
    separated: bool
    coefficient: float | None
    error: float | None
    odds_ratio: Interval | None
    p: float | None


class OddsRatios(TypedDict):
    intercept: float
    intercept_error: float
    shrunk: bool
    separated: list[str]
    terms: list[Coefficient]


class Curve(TypedDict):
    """Log odds at each value or level, with a pointwise 95 % band where the model has one."""

    estimate: list[float]
    low: NotRequired[list[float]]
    high: NotRequired[list[float]]


class PartialFunction(TypedDict):
    """A category has `levels`, and a number has `values` and `rug_edges`.

    Only a GAM has the test of no effect, from `kind` to `separated`.
    """

    name: str
    rug: list[int]
    missing: int
    levels: NotRequired[list[str]]
    values: NotRequired[list[float]]
    rug_edges: NotRequired[list[float]]
    function: Curve
    if_missing: Interval | None
    kind: NotRequired[str]
    edf: NotRequired[float]
    chi_square: NotRequired[float | None]
    df: NotRequired[float | None]
    p: NotRequired[float | None]
    separated: NotRequired[bool]
    cutoffs: NotRequired[list[float]]


class PartialFunctions(TypedDict):
    edf: float | None
    separated: list[str]
    terms: list[PartialFunction]
    calibration_slope: NotRequired[float]


def described(columns: Sequence[Column]) -> ColumnArguments:
    """Arguments for a recipe's estimator. Separation is reported once, not in every fold."""
    names = [column.name for column in columns]
    return {"categorical": category_positions(columns), "names": names, "warn": False}


def level_names(column: Column, term: Term) -> list[str]:
    return [column.levels[int(code)] if column.levels else f"{code:g}" for code in term.nodes]


def odds_ratios(model: GLM, columns: Sequence[Column]) -> OddsRatios:
    """The equation's terms with Wald intervals: per unit, or against a category's first level."""
    rows: list[Coefficient] = []
    for column, effect in zip(columns, model.effects_, strict=True):
        term = effect.term
        labels = ["per unit"] * term.width
        if term.kind == "category":
            first, *others = level_names(column, term)
            labels = [f"{level} against {first}" for level in others]
        contrasts = list(zip(labels, *effect.contrasts(), strict=True))
        if term.has_missing_effect:
            contrasts.append(
                ("missing against average", effect.if_missing, effect.if_missing_error)
            )
        for label, coefficient, error in contrasts or [("does not vary", 0.0, np.nan)]:
            estimable = not np.isnan(error)
            tested = estimable and not (effect.separated or model.shrink)
            ratio = odds_ratio_of(*_wald(coefficient, error))
            rows.append(
                {
                    "name": column.name,
                    "contrast": label,
                    "separated": effect.separated,
                    "coefficient": float(coefficient) if estimable else None,
                    "error": float(error) if estimable else None,
                    "odds_ratio": ratio if estimable else None,
                    "p": float(2 * ndtr(-abs(coefficient) / error)) if tested else None,
                }
            )
    return {
        "intercept": model.intercept_,
        "intercept_error": model.intercept_error_,
        "shrunk": model.shrink,
        "separated": model.separated_,
        "terms": rows,
    }


def odds_ratio_of(*log_odds: float) -> Interval:
    """From the estimate and its lower and upper limits."""
    estimate, low, high = np.exp(np.minimum(log_odds, _LARGEST_LOG)).tolist()
    return {"estimate": estimate, "low": low, "high": high}


def _wald(estimate: Floats | float, error: Floats | float) -> Floats:
    """The estimate, its lower limit and its upper limit."""
    return np.array([estimate, estimate - _Z95 * error, estimate + _Z95 * error])


def plotted_values(term: Term) -> Floats:
    if term.kind in ("category", "constant"):
        return term.nodes
    return np.linspace(term.rug_edges[0], term.rug_edges[-1], 81)


def named_function(
    column: Column, term: Term, function: Curve, if_missing: Interval | None
) -> PartialFunction:
    """`function` is at the term's `plotted_values`."""
    found: PartialFunction = {
        "name": column.name,
        "rug": term.rug.astype(int).tolist(),
        "missing": term.missing,
        "function": function,
        "if_missing": if_missing,
    }
    if term.kind in ("category", "constant"):
        return {**found, "levels": level_names(column, term)}
    return {**found, "values": plotted_values(term).tolist(), "rug_edges": term.rug_edges.tolist()}


def partial_functions(model: GAM, columns: Sequence[Column]) -> PartialFunctions:
    """Each predictor's function in log odds with a pointwise 95 % band, its rug and its test."""
    terms: list[PartialFunction] = []
    for column, effect in zip(columns, model.effects_, strict=True):
        at = plotted_values(effect.term)
        curve, lower, upper = _wald(effect.log_odds(at), effect.standard_error(at)).tolist()
        estimate, low, high = _wald(effect.if_missing, effect.if_missing_error).tolist()
        if_missing = Interval(estimate=estimate, low=low, high=high)
        function = Curve(estimate=curve, low=lower, high=upper)
        estimable, tested = not np.isnan(effect.if_missing_error), np.isfinite(effect.p_value)
        terms.append(
            named_function(column, effect.term, function, if_missing if estimable else None)
            | {
                "kind": effect.term.kind,
                "edf": effect.edf,
                "chi_square": effect.chi_square if tested else None,
                "df": effect.test_df if tested else None,
                "p": effect.p_value if tested else None,
                "separated": effect.separated,
            }
        )
    return {"edf": model.edf_, "separated": model.separated_, "terms": terms}
