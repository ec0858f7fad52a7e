"""`GAM` and `GLM`: the additive model and its straight-line case, as scikit-learn classifiers."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from icurisk.arrays import Floats
from icurisk.errors import UsageError, listing
from icurisk.models.binary import BinaryClassifier, Columns, require_setting, require_whole
from icurisk.models.gam.basis import Block, Kind, build_design, make_term, refuse_wild
from icurisk.models.gam.inference import Effect, effects_of
from icurisk.models.gam.smoothness import Groups
from icurisk.models.gam.solver import Fit, fit_penalised
from icurisk.stored import Stored, stored

# Where REML starts, in the units of `basis`: gentle bends, and log odds ratios of about a half.
_BENDS = 0.1
_STRAIGHT = 4.0

MISSING_SD = 0.7
"""Of the normal prior on a missing value's log odds. Values go missing together, and without it
their flags take huge opposite effects, which cancel for all but the stay that lacks just one."""

_thread_pools = cache(ThreadpoolController)


class SeparationWarning(UserWarning):
    """A predictor splits deaths from survivors, so that its effect has no finite estimate."""


class _Additive(BinaryClassifier):
    categorical: Stored[Columns]
    shrink: Stored[bool]
    names: Stored[Sequence[str] | None]
    warn: bool
    effects_: Stored[list[Effect]]
    edf_: Stored[float]
    baseline_: Stored[float]
    converged_: Stored[bool]
    separated_: Stored[list[str]]

    def _fit(
        self, X: Any, y: Any, numbers: Kind, basis_size: int = 0, linear: Columns = ()
    ) -> tuple[Fit, list[Block]]:
        values, died = self._training_data(X, y)
        require_setting(self.shrink in (True, False), "shrink", self.shrink, "true or false")
        kinds: list[Kind] = [numbers] * values.shape[1]
        categories = self._category_positions()
        for position in self._positions(linear):
            if position in categories:
                name = self._names()[position]
                raise UsageError(f"'{name}' is categorical, so it cannot also be `linear`.")
            kinds[position] = "linear"
        for position in categories:
            kinds[position] = "category"
        terms = []
        for name, kind, strided in zip(self._names(), kinds, values.T, strict=True):
            column = np.ascontiguousarray(strided)
            terms.append(make_term(column, kind, basis_size))
            refuse_wild(name, column, terms[-1])
        # The matrices are too small for BLAS's threads to pay, and one thread gives one answer.
        with _thread_pools().limit(limits=1, user_api="blas"):
            design, blocks = build_design(values, terms, self.shrink)
            fit = fit_penalised(design, died.astype(float), self._groups(blocks, len(design)))
            self.effects_, self.edf_ = effects_of(fit, blocks, self.shrink)
        self.baseline_ = float(fit.coefficients[0])
        self.n_iter_, self.converged_ = fit.reweightings, fit.converged
        self.separated_ = [
            name for name, one in zip(self._names(), self.effects_, strict=True) if one.separated
        ]
        self._warn()
        return fit, blocks

    def _groups(self, blocks: list[Block], width: int) -> Groups:
        """Each smooth's bends; with `shrink`, also each line and category."""
        spans, priors = [], np.zeros(width)
        for block in blocks:
            spans.append((block.straight.stop, block.columns.stop, _BENDS))
            if self.shrink:
                spans.append((block.start, block.straight.stop, _STRAIGHT))
            if block.flag is not None:
                priors[block.flag] = MISSING_SD**-2
        first, last, penalty = np.reshape([s for s in spans if s[0] < s[1]], (-1, 3)).T
        members = (first[:, None] <= np.arange(width)) & (np.arange(width) < last[:, None])
        return Groups(members.astype(float), np.log(penalty), priors)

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

    def term_tests(self) -> list[dict[str, Any]]:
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
class GAM(_Additive):
    """Binomial additive model: a penalised cubic regression spline for each number, by REML.

    The basis is mgcv's `cr`, with `basis_size` knots at quantiles of the distinct values. The
    `linear` columns get a straight line, and the `categorical` ones an effect for each code. NaN
    is missing. `shrink` lets REML remove useless terms altogether, as mgcv's `select=TRUE` does.
    `names` labels the columns of a plain array.

    After fitting, `edf_` holds the effective degrees of freedom, and `separated_` the names of
    predictors that split the outcomes. Unless `warn` is off, a `SeparationWarning` names them too.
    """

    def __init__(
        self,
        basis_size: int = 10,
        linear: Columns = (),
        categorical: Columns = (),
        shrink: bool = False,
        names: Sequence[str] | None = None,
        warn: bool = True,
    ) -> None:
        self.basis_size = basis_size
        self.linear = linear
        self.categorical = categorical
        self.shrink = shrink
        self.names = names
        self.warn = warn

    def fit(self, X: Any, y: Any) -> Self:
        require_whole("basis_size", self.basis_size, 3, 100)
        self._fit(X, y, "smooth", self.basis_size, self.linear)
        return self


@stored("glm")
class GLM(_Additive):
    """Logistic regression by maximum likelihood: a `GAM` without smooths.

    `coef_` and `standard_errors_` have an entry for each number, per unit, and for each level of
    a category but its lowest code. `intercept_` is the log odds at zero and at those lowest codes.
    """

    intercept_: Stored[float]
    intercept_error_: Stored[float]
    coef_: Stored[Floats]
    standard_errors_: Stored[Floats]

    def __init__(
        self,
        categorical: Columns = (),
        shrink: bool = False,
        names: Sequence[str] | None = None,
        warn: bool = True,
    ) -> None:
        self.categorical = categorical
        self.shrink = shrink
        self.names = names
        self.warn = warn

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
