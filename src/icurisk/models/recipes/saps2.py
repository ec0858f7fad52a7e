"""SAPS II as a model: its published equation, and that equation refitted to local data."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self, TypedDict

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats
from icurisk.errors import InputError
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.saps2_score import items_left_out
from icurisk.models.binary import BinaryClassifier
from icurisk.models.blend import Blend, Learner
from icurisk.models.gam import GLM
from icurisk.models.recipes.recipe import Design, Details, Recipe
from icurisk.scores.equation import Equation
from icurisk.scores.points_table import points_table
from icurisk.scores.scorer import partial_reason
from icurisk.stored import Stored, stored

_TERMS = ("intercept", "per_point", "per_log_point")


@stored("score_equation")
class ScoreEquation(BinaryClassifier):
    """Log odds = a + b × S + c × ln(S + 1), where S is the first column.

    With `refit` the three coefficients are estimated; without, they are the published ones.
    """

    refit: Stored[bool]
    coefficients_: Stored[Floats]
    errors_: Stored[Floats]
    span_: Stored[Floats]

    def __init__(self, refit: bool = False) -> None:
        self.refit = refit

    def fit(self, X: Any, y: Any) -> Self:
        values, died = self._training_data(X, y)
        self.coefficients_ = np.array([asdict(_published())[term] for term in _TERMS])
        self.errors_ = np.full(len(_TERMS), np.nan)
        self.span_ = np.array([0, np.inf])
        if self.refit:
            score = values[:, 0]
            terms = np.column_stack([score, np.log1p(score)])
            glm = GLM(names=["SAPS II", "ln(SAPS II + 1)"]).fit(terms, died)
            self.coefficients_ = np.array([glm.intercept_, *glm.coef_])
            self.errors_ = np.array([glm.intercept_error_, *glm.standard_errors_])
            self.span_ = _rising_span(glm.coef_[0], glm.coef_[1], score.min(), score.max())
        return self

    def decision_function(self, X: Any) -> Floats:
        return self.logit(self._new_data(X)[:, 0])

    def logit(self, score: Floats) -> Floats:
        return Equation(*self.coefficients_).logit(np.clip(score, *self.span_))


def _rising_span(per_point: float, per_log_point: float, lowest: float, highest: float) -> Floats:
    """The scores over which the equation is followed; outside them the risk is constant.

    When the coefficients differ in sign the curve turns. It is followed as far as the training
    scores go, but no further in the wrong direction.
    """
    if per_point * per_log_point >= 0:
        return np.array([0, np.inf] if per_point + per_log_point > 0 else [lowest, highest])
    turn = -per_log_point / per_point - 1
    return np.array([0, max(turn, highest)] if per_point < 0 else [min(turn, lowest), np.inf])


def _published() -> Equation:
    equation = points_table("saps2").equation
    assert equation is not None
    return equation


def _published_learner(design: Design) -> Mapping[str, Learner]:
    if left_out := items_left_out(design.columns):
        raise InputError(
            f"The model saps2 cannot be used: {partial_reason('SAPS II', left_out)}. "
            "Use saps2-custom, which fits the equation to the items that there are."
        )
    return {"equation": ScoreEquation()}


class EquationDetails(TypedDict):
    """`coefficients`, their standard `errors` and the `published` ones are by term."""

    refitted: bool
    left_out: list[str]
    coefficients: dict[str, float]
    errors: dict[str, float | None]
    published: dict[str, float]
    level_below: float | None
    level_above: float | None
    """The risk is constant outside these two scores, where the curve would turn."""
    scores: list[int]
    risks: list[float]
    published_risks: list[float] | None


def _details(blend: Blend, columns: tuple[Column, ...]) -> Details:
    fitted: ScoreEquation = blend.learners_["equation"]
    left_out = items_left_out(columns)
    table = points_table("saps2")
    highest = sum(max(table.possible_points(item)) for item in table.items if item not in left_out)
    scores = np.arange(highest + 1)
    low, high = fitted.span_.tolist()
    return {
        "score_equation": {
            "refitted": fitted.refit,
            "left_out": left_out,
            "coefficients": dict(zip(_TERMS, fitted.coefficients_.tolist(), strict=True)),
            "errors": {
                term: None if np.isnan(error) else error
                for term, error in zip(_TERMS, fitted.errors_.tolist(), strict=True)
            },
            "published": {term: getattr(_published(), term) for term in _TERMS},
            "level_below": low if low > 0 else None,
            "level_above": high if high < highest else None,
            "scores": scores.tolist(),
            "risks": expit(fitted.logit(scores)).tolist(),
            "published_risks": None if left_out else expit(_published().logit(scores)).tolist(),
        }
    }


RECIPES = (
    Recipe(
        "saps2",
        "the SAPS II score with its published mortality equation",
        "saps2-score",
        _published_learner,
        calibrate=False,
        regression=True,
        details=_details,
    ),
    Recipe(
        "saps2-custom",
        "logistic regression on the SAPS II score and on ln(score + 1)",
        "saps2-score",
        lambda _design: {"equation": ScoreEquation(refit=True)},
        calibrate=False,
        regression=True,
        details=_details,
    ),
)
