"""`GAM` and `GLM`: the additive model and its straight-line case, as scikit-learn classifiers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self, TypedDict

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from icurisk.arrays import Floats
from icurisk.errors import UsageError, listing
from icurisk.models.gam.basis import Block, TermType, build_design, make_term, refuse_extreme
from icurisk.models.gam.inference import Effect, effects_of
from icurisk.models.gam.smoothness import PenaltyGroups
from icurisk.models.gam.solver import Fit, fit_penalised
from icurisk.models.learners.binary import BinaryClassifier, Columns, require_setting, require_whole
from icurisk.stored import Stored, stored

# Where REML starts, in the units of `basis`: gentle curves, and log odds ratios of about a half.
CURVATURE_PENALTY = 0.1
LINEAR_PENALTY = 4.0

MISSING_SD = 0.7
"""The standard deviation of the normal prior on the log odds of a missing value. Values are often
missing together. Without the prior their indicators get huge opposite effects, which do not
cancel for a stay that lacks only one."""

_thread_pools = cache(ThreadpoolController)


class SeparationWarning(UserWarning):
    """A predictor separates deaths from survivors, so that its effect has no finite estimate."""


class TermTest(TypedDict):
    name: str
    kind: TermType
    edf: float
    chi_square: float
    df: float
    p: float
    separated: bool


class _Additive(BinaryClassifier):
    shrink: bool
    warn: bool
    effects_: Stored[list[Effect]]
    edf_: Stored[float]
    baseline_: Stored[float]
    converged_: Stored[bool]
    separated_: Stored[list[str]]

    def _fit(
        self, X: Any, y: Any, numbers: TermType, basis_size: int = 0, linear: Columns = ()
    ) -> tuple[Fit, list[Block]]:
        values, died = self._training_data(X, y)
        require_setting(self.shrink in (True, False), "shrink", self.shrink, "true or false")
        kinds: list[TermType] = [numbers] * values.shape[1]
        categories = self._category_positions()
        for position in self._positions(linear):
            if position in categories:
                name = self._names()[position]
                raise UsageError(f"'{name}' is categorical, so it cannot also be `linear`.")
            kinds[position] = "linear"
        for position in categories:
            kinds[position] = "category"
        terms, values = [], np.asfortranarray(values)
        for name, kind, column in zip(self._names(), kinds, values.T, strict=True):
            terms.append(make_term(column, kind, basis_size))
            refuse_extreme(name, column, terms[-1])
        # The matrices are too small for BLAS's threads to pay, and one thread gives one answer.
        with _thread_pools().limit(limits=1, user_api="blas"):
            design, blocks = build_design(values, terms, self.shrink)
            fit = fit_penalised(design, died.astype(float), self._groups(blocks, len(design)))
            self.effects_, self.edf_ = effects_of(fit, blocks, self.shrink)
        self.baseline_ = float(fit.coefficients[0])
        self.n_iter_, self.converged_ = fit.iterations, fit.converged
        self.separated_ = [
            name for name, one in zip(self._names(), self.effects_, strict=True) if one.separated
        ]
        self._warn()
        return fit, blocks

    def _groups(self, blocks: list[Block], width: int) -> PenaltyGroups:
        """Each smooth's curvature; with `shrink`, also each line and category."""
        spans, priors = [], np.zeros(width)
        for block in blocks:
            spans.append((block.linear.stop, block.columns.stop, CURVATURE_PENALTY))
            if self.shrink:
                spans.append((block.start, block.linear.stop, LINEAR_PENALTY))
            if block.flag is not None:
                priors[block.flag] = MISSING_SD**-2
        first, last, penalty = np.reshape([s for s in spans if s[0] < s[1]], (-1, 3)).T
        members = (first[:, None] <= np.arange(width)) & (np.arange(width) < last[:, None])
        return PenaltyGroups(members.astype(float), np.log(penalty), priors)

    def _warn(self) -> None:
        if self.separated_ and self.warn:
            warnings.warn(
                f"Deaths and survivors are separated at some values of {listing(self.separated_)}. "
                "A weak prior keeps the risks finite; check for a leak, rare levels or too many "
                "predictors.",
                SeparationWarning,
                stacklevel=4,
            )
        if not self.converged_:
            warnings.warn(
                f"The fit did not converge in {self.n_iter_} iterations. Try shrink=True, or "
                "fewer predictors.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def decision_function(self, X: Any) -> Floats:
        """Log odds of the second class."""
        values = self._new_data(X)
        logits = np.full(len(values), self.baseline_)
        for effect, column in zip(self.effects_, values.T, strict=True):
            logits += effect.log_odds(np.ascontiguousarray(column))
        return logits

    def partial_function(self, column: int | str, values: Any) -> tuple[Floats, Floats]:
        """One predictor's contribution to the log odds at these values, and its standard error."""
        position, at = self._column_values(column, values)
        effect = self.effects_[position]
        return effect.log_odds(at), effect.standard_error(at)

    def term_tests(self) -> list[TermTest]:
        """A row for each predictor: its kind, degrees of freedom and test of no effect."""
        check_is_fitted(self)
        return [
            {
                "name": name,
                "kind": effect.term.kind,
                "edf": effect.edf,
                "chi_square": effect.chi_square,
                "df": effect.test_df,
                "p": effect.p_value,
                "separated": effect.separated,
            }
            for name, effect in zip(self._names(), self.effects_, strict=True)
        ]


@stored("gam")
@dataclass(eq=False, repr=False)
class GAM(_Additive):
    """Generalised additive model: a penalised cubic regression spline for each number, by REML.

    The basis is mgcv's `cr`, with knots at quantiles of the distinct values. Values may be missing.

    Parameters
    ----------
    basis_size : int
        Knots of each spline, from 3 to 100.
    linear : list of str or int
        Columns that get a straight line, by name or position.
    categorical : list of str or int
        Columns of numbers that are category codes, by name or position. A frame's text and
        categorical columns need no mention.
    shrink : bool
        Also penalise linear and categorical terms, so that a useless term is removed, as mgcv's
        `select=TRUE` does.
    names : list of str, optional
        Names for the columns of an array.
    warn : bool
        Whether to give a `SeparationWarning`.

    Attributes
    ----------
    edf_ : float
        The effective degrees of freedom.
    separated_ : list of str
        Predictors that separate the outcomes. A weak prior keeps their effects finite.
    categories_ : dict
        The levels of a frame's text and categorical columns, by position, the most common first.

    Examples
    --------
    >>> import polars as pl
    >>> from icurisk import GAM
    >>> stays = pl.DataFrame({"age": [*range(20, 100)] * 5, "unit": ["medical", "surgical"] * 200})
    >>> died = [row % 7 < age // 20 for row, age in enumerate(stays["age"])]
    >>> model = GAM().fit(stays, died)
    >>> [(test["name"], test["p"] < 0.05) for test in model.term_tests()]
    [('age', True), ('unit', False)]
    >>> log_odds, errors = model.partial_function("age", [30, 60, 90])
    """

    basis_size: int = 10
    linear: Columns = ()
    categorical: Stored[Columns] = ()
    shrink: Stored[bool] = False
    names: Stored[Sequence[str] | None] = None
    warn: bool = True

    def fit(self, X: Any, y: Any) -> Self:
        require_whole("basis_size", self.basis_size, 3, 100)
        self._fit(X, y, "smooth", self.basis_size, self.linear)
        return self


@stored("glm")
@dataclass(eq=False, repr=False)
class GLM(_Additive):
    """Logistic regression by maximum likelihood: a `GAM` without smooths. Values may be missing.

    Parameters
    ----------
    categorical : list of str or int
        Columns of numbers that are category codes, by name or position. A frame's text and
        categorical columns need no mention.
    shrink : bool
        Also penalise linear and categorical terms, so that a useless term is removed, as mgcv's
        `select=TRUE` does.
    names : list of str, optional
        Names for the columns of an array.
    warn : bool
        Whether to give a `SeparationWarning`.

    Attributes
    ----------
    coef_, standard_errors_ : ndarray
        Log odds ratios in the order of the columns: per unit of a number, and for each level of
        a category but the reference. That is the first in `categories_`, or the lowest code.
    intercept_ : float
        The log odds at zero and at the reference levels.
    separated_ : list of str
        Predictors that separate the outcomes. A weak prior keeps their effects finite.
    categories_ : dict
        The levels of a frame's text and categorical columns, by position, the most common first.

    Examples
    --------
    >>> import polars as pl
    >>> from icurisk import GLM
    >>> stays = pl.DataFrame({"age": [*range(20, 100)] * 5, "unit": ["medical", "surgical"] * 200})
    >>> died = [row % 7 < age // 20 for row, age in enumerate(stays["age"])]
    >>> model = GLM().fit(stays, died)
    >>> model.categories_
    {1: ('medical', 'surgical')}
    >>> per_year, surgical_against_medical = model.coef_.tolist()
    >>> round(per_year, 2)
    0.03
    """

    categorical: Stored[Columns] = ()
    shrink: Stored[bool] = False
    names: Stored[Sequence[str] | None] = None
    warn: bool = True

    intercept_: Stored[float] = field(init=False)
    intercept_error_: Stored[float] = field(init=False)
    coef_: Stored[Floats] = field(init=False)
    standard_errors_: Stored[Floats] = field(init=False)

    def fit(self, X: Any, y: Any) -> Self:
        fit, blocks = self._fit(X, y, "linear")
        origin = np.eye(1, len(fit.coefficients))[0]
        for block in blocks:
            at = block.term.nodes[:1] if block.term.kind == "category" else np.zeros(1)
            origin[block.columns] = block.term.interpolate(at, block.shapes)[0]
        self.intercept_ = float(origin @ fit.coefficients)
        self.intercept_error_ = float(np.sqrt(origin @ fit.covariance @ origin))
        numbers = set(range(len(blocks))) - set(self._category_positions())
        self.coef_, self.standard_errors_ = np.hstack(
            [
                ([0.0], [np.nan]) if index in numbers and not one.term.width else one.contrasts()
                for index, one in enumerate(self.effects_)
            ]
        )
        return self
