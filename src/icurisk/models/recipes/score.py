"""A severity score as a model: a published equation, or the equation refitted to local data."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self, TypedDict

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats
from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.score_total import TERMS, items_left_out
from icurisk.models.blend import Blend, Learner
from icurisk.models.gam import GLM
from icurisk.models.learners.binary import BinaryClassifier
from icurisk.models.recipes.recipe import Design, Details, Recipe
from icurisk.scores.catalogue import CUSTOM, score_of_model
from icurisk.scores.equation import Equation
from icurisk.scores.points_table import PointsTable, points_table
from icurisk.scores.scorer import partial_reason
from icurisk.stored import Stored, stored

_NAMES = ("intercept", "per_point", "per_log_point", "other_terms")


@stored("score_equation")
class ScoreEquation(BinaryClassifier):
    """Log odds = a + b × S + c × ln(S + offset), where S is the first column.

    With `refit` the coefficients are estimated; without, they are those of `equation`, by default
    the score's first. With `terms`, a fourth coefficient multiplies the last column.
    """

    refit: Stored[bool]
    coefficients_: Stored[Floats]
    errors_: Stored[Floats]
    span_: Stored[Floats]
    log_offset_: Stored[float] = 1.0

    def __init__(
        self,
        refit: bool = False,
        name: str = "saps2",
        equation: str | None = None,
        terms: bool = False,
    ) -> None:
        self.refit = refit
        self.name = name
        self.equation = equation
        self.terms = terms

    def fit(self, X: Any, y: Any) -> Self:
        values, died = self._training_data(X, y)
        table = points_table(self.name)
        self.errors_ = np.full(3 + self.terms, np.nan)
        self.span_ = np.array([-np.inf if table.is_log_odds else 0, np.inf])
        if not self.refit:
            published = table.equations[self.equation or next(iter(table.equations))]
            self.coefficients_ = np.array(_coefficients(published)[: len(self.errors_)])
            self.log_offset_ = published.log_offset
            return self
        score = values[:, 0]
        terms = {1: (table.title, score)}
        if not table.is_log_odds:
            terms[2] = (f"ln({table.title} + 1)", np.log1p(score))
        if self.terms:
            terms[3] = (TERMS.name, values[:, -1])
        names, columns = zip(*terms.values(), strict=True)
        glm = GLM(names=list(names)).fit(np.column_stack(columns), died)
        self.coefficients_, self.log_offset_ = np.zeros(len(self.errors_)), 1.0
        self.coefficients_[[0, *terms]] = [glm.intercept_, *glm.coef_]
        self.errors_[[0, *terms]] = [glm.intercept_error_, *glm.standard_errors_]
        if not (table.is_log_odds and self.coefficients_[1] > 0):
            per_point, per_log_point = self.coefficients_[1:3]
            self.span_ = _rising_span(
                per_point, per_log_point, float(score.min()), float(score.max())
            )
        return self

    @property
    def has_terms(self) -> bool:
        return len(self.coefficients_) == len(_NAMES)

    def decision_function(self, X: Any) -> Floats:
        values = self._new_data(X)
        logit = self.logit(values[:, 0])
        return logit + self.coefficients_[3] * values[:, -1] if self.has_terms else logit

    def logit(self, score: Floats) -> Floats:
        """Without the other terms."""
        intercept, per_point, per_log_point = self.coefficients_[:3]
        equation = Equation(intercept, per_point, per_log_point, self.log_offset_)
        return equation.logit(np.clip(score, *self.span_))


def _coefficients(equation: Equation) -> list[float]:
    return [equation.intercept, equation.per_point, equation.per_log_point, 1.0]


def _rising_span(per_point: float, per_log_point: float, lowest: float, highest: float) -> Floats:
    """The scores over which the equation is followed; outside them the risk is constant.

    When the coefficients differ in sign the curve turns. It is followed as far as the training
    scores go, but no further in the wrong direction.
    """
    if per_point * per_log_point >= 0:
        return np.array([0, np.inf] if per_point + per_log_point > 0 else [lowest, highest])
    turn = -per_log_point / per_point - 1
    return np.array([0, max(turn, highest)] if per_point < 0 else [min(turn, lowest), np.inf])


def _published_learner(name: str, equation: str, design: Design) -> Mapping[str, Learner]:
    table, terms = points_table(name), TERMS in design.columns
    if left_out := items_left_out(table, design.columns):
        reason = partial_reason(table.title, left_out)
    elif (needed := table.equations[equation].terms) and not terms:
        labels = (term.label for term in needed.values() if term.is_always_needed)
        reason = f"its equation needs {', '.join(labels)}"
    else:
        return {"equation": ScoreEquation(False, name, equation, terms)}
    raise InputError(
        f"The model {name} cannot be used: {reason}. Use {name}{CUSTOM}, which fits the equation "
        "to the items that there are."
    )


def _custom_learner(name: str, design: Design) -> Mapping[str, Learner]:
    return {"equation": ScoreEquation(True, name, terms=TERMS in design.columns)}


class EquationDetails(TypedDict):
    """`coefficients`, their standard `errors` and the `published` ones are by term."""

    title: str
    refitted: bool
    left_out: list[str]
    coefficients: dict[str, float]
    errors: dict[str, float | None]
    published: dict[str, float] | None
    """None where no published equation has this form."""
    log_offset: float
    level_below: float | None
    level_above: float | None
    """The risk is constant outside these two scores, where the curve would turn."""
    scores: list[float]
    risks: list[float]
    published_risks: list[float] | None


def _details(table: PointsTable, blend: Blend, columns: tuple[Column, ...]) -> Details:
    fitted: ScoreEquation = blend.learners_["equation"]
    left_out, published = items_left_out(table, columns), table.equation
    highest = table.highest - sum(max(table.possible_points(item)) for item in left_out)
    lowest = table.lowest if table.is_log_odds else 0
    scores = np.linspace(lowest, highest, 101 if table.is_log_odds else round(highest) + 1)
    low, high = fitted.span_.tolist()
    names = _NAMES[: len(fitted.coefficients_)]
    if published and bool(published.terms) != fitted.has_terms:
        published = None
    return {
        "score_equation": {
            "title": table.title,
            "refitted": fitted.refit,
            "left_out": left_out,
            "coefficients": dict(zip(names, fitted.coefficients_.tolist(), strict=True)),
            "errors": {
                term: None if np.isnan(error) else error
                for term, error in zip(names, fitted.errors_.tolist(), strict=True)
            },
            "published": dict(zip(names, _coefficients(published), strict=False))
            if published and published.log_offset == fitted.log_offset_
            else None,
            "log_offset": fitted.log_offset_,
            "level_below": low if low > lowest else None,
            "level_above": high if high < highest else None,
            "scores": scores.tolist(),
            "risks": expit(fitted.logit(scores)).tolist(),
            "published_risks": expit(published.logit(scores)).tolist()
            if published and not left_out
            else None,
        }
    }


def score_recipe(model: str) -> Recipe | None:
    """`NAME` is a score's first equation, `NAME-EQUATION` another, and `NAME-custom` a refit."""
    if (name := score_of_model(model)) is None:
        return None
    table = points_table(name)
    recipe = partial(
        Recipe,
        model,
        feature_set=f"{name}-score",
        calibrate=False,
        regression=True,
        details=partial(_details, table),
    )
    if model == name + CUSTOM:
        log = "" if table.is_log_odds else " and on ln(score + 1)"
        method = f"logistic regression on the {table.title} score{log}"
        return recipe(method, learners=partial(_custom_learner, name))
    models = {
        name if equation is table.equation else f"{name}-{key.replace('_', '-')}": key
        for key, equation in table.equations.items()
    }
    if model not in models:
        lack = "no such" if models else "no published mortality"
        raise UsageError(
            f"There is no model '{model}': {table.title} has {lack} equation. "
            f"Use {' or '.join([*models, name + CUSTOM])}."
        )
    region = "" if model == name else f" for {models[model].replace('_', ' ').title()}"
    method = f"the {table.title} score with its published mortality equation{region}"
    return recipe(method, learners=partial(_published_learner, name, models[model]), learnt=False)


RECIPES: tuple[Recipe, ...] = tuple(filter(None, map(score_recipe, ("saps2", "saps2-custom"))))
