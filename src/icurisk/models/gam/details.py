"""Between named columns and the additive estimators: their arguments, and plain data on a fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr

from icurisk.arrays import Floats
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.encoding import category_positions
from icurisk.models.gam.basis import Term
from icurisk.models.gam.estimator import GAM, GLM

_Z95 = 1.959963984540054
# An odds ratio past exp(700) is no float.
_LARGEST_LOG = 700.0


def described(columns: Sequence[Column]) -> dict[str, Any]:
    """Arguments for a recipe's estimator. Its many folds keep quiet; `separated_` is reported."""
    names = [column.name for column in columns]
    return {"categorical": category_positions(columns), "names": names, "warn": False}


def level_names(column: Column, term: Term) -> list[str]:
    return [column.levels[int(code)] if column.levels else f"{code:g}" for code in term.nodes]


def odds_ratios(model: GLM, columns: Sequence[Column]) -> dict[str, Any]:
    """The equation's terms with Wald intervals: per unit, or against a category's first level."""
    rows = []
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
            rows.append(
                {"name": column.name, "contrast": label, "separated": effect.separated}
                | _ratio(coefficient, error, tested=not (effect.separated or model.shrink))
            )
    return {
        "intercept": model.intercept_,
        "intercept_error": model.intercept_error_,
        "shrunk": model.shrink,
        "separated": model.separated_,
        "terms": rows,
    }


def _ratio(coefficient: float, error: float, tested: bool) -> dict[str, Any]:
    if np.isnan(error):
        return dict.fromkeys(("coefficient", "error", "odds_ratio", "p"))
    logs = _interval(coefficient, error)
    return {
        "coefficient": float(coefficient),
        "error": float(error),
        "odds_ratio": {end: float(np.exp(min(log, _LARGEST_LOG))) for end, log in logs.items()},
        "p": float(2 * ndtr(-abs(coefficient) / error)) if tested else None,
    }


def _interval(estimate: Any, error: Any) -> dict[str, Any]:
    """Of a number or of an array, as plain data."""
    ends = {"estimate": estimate, "low": estimate - _Z95 * error, "high": estimate + _Z95 * error}
    return {end: np.asarray(value).tolist() for end, value in ends.items()}


def layout(column: Column, term: Term) -> tuple[dict[str, Any], Floats]:
    """The axis of a term's partial function, and the values at which to draw it."""
    common = {"name": column.name, "rug": term.rug.astype(int).tolist(), "missing": term.missing}
    if term.kind in ("category", "constant"):
        return common | {"levels": level_names(column, term)}, term.nodes
    grid = np.linspace(term.rug_edges[0], term.rug_edges[-1], 81)
    return common | {"values": grid.tolist(), "rug_edges": term.rug_edges.tolist()}, grid


def partial_functions(model: GAM, columns: Sequence[Column]) -> dict[str, Any]:
    """Each predictor's function in log odds with a pointwise 95 % band, its rug and its test."""
    terms = []
    for column, effect, test in zip(columns, model.effects_, model.term_tests(), strict=True):
        axis, at = layout(column, effect.term)
        missing = _interval(effect.if_missing, effect.if_missing_error)
        terms.append(
            test
            | ({} if np.isfinite(test["p"]) else dict.fromkeys(("chi_square", "df", "p")))
            | axis
            | {
                "function": _interval(effect.log_odds(at), effect.standard_error(at)),
                "if_missing": None if np.isnan(effect.if_missing_error) else missing,
            }
        )
    return {"edf": model.edf_, "separated": model.separated_, "terms": terms}
