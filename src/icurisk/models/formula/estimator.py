"""`FormulaModel`: a formula's design, fitted by the GAM's solver."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np

from icurisk.arrays import Bools, Floats
from icurisk.errors import InputError
from icurisk.feature_sets.columns import Column
from icurisk.models.equation.sums import Product, Quantity, Sum, curve, filled, log_odds, measured
from icurisk.models.formula.design import Design
from icurisk.models.formula.imputation import common_rows, completed_sets, fill_slopes
from icurisk.models.formula.pooling import Pooled
from icurisk.models.formula.summary import Inference, Regression
from icurisk.models.formula.syntax import Formula
from icurisk.models.gam.estimator import CURVATURE_PENALTY, LINEAR_PENALTY, MISSING_SD
from icurisk.models.gam.smoothness import PenaltyGroups
from icurisk.models.gam.solver import fit_penalised
from icurisk.models.learners.binary import BinaryClassifier, require_setting
from icurisk.stored import Stored, stored

# The solver's priors are on the change between the outer deciles.
_DECILES_APART = 2.56


class _Saved(BinaryClassifier):
    sum_: Stored[Sum]
    separated_: Stored[list[str]]
    summary_: Stored[Regression]


@stored("formula_model")
@dataclass(eq=False, repr=False)
class FormulaModel(_Saved):
    """With `imputations`, missing values are imputed so many times; without, they get indicators.

    A model file holds the fitted sum, and nothing that is parsed or run.
    """

    formula: Formula = field(default=Formula(()))
    columns: Sequence[Column] = ()
    shrink: bool = False
    imputations: int = 0
    seed: int = 0

    def fit(self, X: Any, y: Any) -> Self:
        require_setting(self.shrink in (True, False), "shrink", self.shrink, "true or false")
        values, outcomes = self._training_data(X, y)
        died = outcomes.astype(float)
        design = Design.of(self.formula, self.columns, values, indicators=not self.imputations)
        if not design.columns:
            raise InputError("No predictor of the formula varies among the training stays.")
        found = measured(design.quantities, values)
        for quantity, row in zip(design.quantities, found, strict=True):
            if quantity["kind"] != "missing":
                quantity["fill"] = float(row[~np.isnan(row)].mean())

        def complete_sets() -> Iterable[Floats]:
            if self.imputations and np.isnan(found).any():
                return completed_sets(design, found, died, self.imputations, self.seed)
            return [filled(design.quantities, found)]

        fits, scaling, groups = [], None, _penalty_groups(design, self.shrink)
        moments = _Moments(common_rows(design, values)) if self.imputations else None
        for complete in complete_sets():
            matrix = design.matrix(complete)
            scaling = _scaling(design, matrix, self.shrink) if scaling is None else scaling
            fits.append(fit_penalised(scaling @ matrix, died, groups))
            if moments:
                moments.add(complete)
        assert scaling is not None
        if not all(fit.converged for fit in fits):
            raise InputError(
                "The formula's fit did not converge. Use fewer terms, or --setting shrink=true."
            )
        pooled = Pooled.of(fits, len(died))
        self.inference_ = Inference(design, pooled, scaling, self.shrink)
        self.separated_ = self.inference_.separated
        self.sum_ = _fitted_sum(design, pooled.coefficients @ scaling, moments)
        return self

    @cached_property
    def summary_(self) -> Regression:  # type: ignore[override]  # Loading sets it.
        """Worked out when it is first shown or saved, since a fold's model needs none."""
        return self.inference_.summary()

    def decision_function(self, X: Any) -> Floats:
        return log_odds(self.sum_, self._new_data(X))


class _Moments:
    """The means of the quantities over the imputed sets, and their covariance in `rows`."""

    def __init__(self, rows: Bools) -> None:
        self.rows = rows
        self.means: list[Floats] = []
        self.covariances: list[Floats] = []

    def add(self, complete: Floats) -> None:
        self.means.append(complete.mean(axis=1))
        # With no more rows than quantities, a covariance would be noise, and nearly the rows.
        enough = self.rows.sum() > 2 * len(complete)
        self.covariances.append(
            np.cov(complete[:, self.rows]) if enough else np.eye(len(complete)) * 0
        )


def _term_spans(design: Design) -> list[tuple[str, slice]]:
    """Each term's role and place in the design matrix. Each level's smooth is a term."""
    spans, start = [], 1
    for (_, role, _), columns in groupby(design.columns, lambda column: column.block):
        stop = start + len(list(columns))
        spans.append((role, slice(start, stop)))
        start = stop
    return spans


def _penalty_groups(design: Design, shrink: bool) -> PenaltyGroups:
    """Each smooth's curvature; with `shrink`, also each other term as a whole."""
    places = np.arange(len(design.columns) + 1)
    members, starts, priors = [], [], np.zeros(len(places))
    for role, span in _term_spans(design):
        own = np.isin(places, places[span]) if shrink or role == "smooth" else None
        if role == "missing":
            priors[span] = MISSING_SD**-2
        elif own is not None:
            curved = own & (places > span.start) & (role == "smooth")
            for group, start in (
                (curved, CURVATURE_PENALTY),
                (own & ~curved & shrink, LINEAR_PENALTY),
            ):
                if group.any():
                    members.append(group)
                    starts.append(start)
    return PenaltyGroups(
        np.reshape(members, (-1, len(places))).astype(float), np.log(starts), priors
    )


def _scaling(design: Design, matrix: Floats, shrink: bool) -> Floats:
    """The matrix that centres the columns, and puts those of numbers in the solver's units.

    With `shrink` a term's columns are made orthogonal, so that its penalty is on the variance of
    its effect, whatever its knots or reference level.
    """
    means = matrix.mean(axis=1)
    scaling = np.eye(len(matrix))
    for role, span in _term_spans(design):
        is_level = all(p in design.levels for p in design.inputs_of(design.columns[span.start - 1]))
        if role != "plain" or (is_level and not shrink):
            continue
        centred = matrix[span] - means[span, None]
        covariance = centred @ centred.T / matrix.shape[1]
        spread = np.sqrt(np.diag(covariance))
        varies = spread > 1e-12 * np.abs(means[span])
        inverse = np.diag(np.divide(1, spread, out=np.zeros(len(spread)), where=varies))
        if shrink:
            correlation = inverse @ covariance @ inverse + 1e-8 * np.eye(len(spread))
            inverse = np.linalg.solve(np.linalg.cholesky(correlation), inverse)
        scaling[span, span] = inverse / _DECILES_APART
    scaling[1:, 0] = -scaling[1:, 1:] @ means[1:]
    return scaling


def _fitted_sum(design: Design, coefficients: Floats, moments: _Moments | None) -> Sum:
    """Without the quantities that no column uses, and with each smooth as a single curve."""
    quantities: list[Quantity] = []
    weights: list[Floats] = []  # Each new quantity in terms of the design's.
    products: list[Product] = []
    identity, places = np.eye(len(design.quantities)), dict[int, int]()

    def kept(position: int) -> int:
        if position not in places:
            places[position] = len(quantities)
            quantities.append(design.quantities[position].copy())
            weights.append(identity[position])
        return places[position]

    for role, span in _term_spans(design):
        columns = design.columns[span.start - 1 : span.stop - 1]
        if role == "smooth":
            own = [column.quantities[0] for column in columns]
            block, first = design.smooths[own[0]], design.quantities[own[0]]
            level = list(map(kept, columns[0].quantities[1:]))
            heights = block.shapes @ coefficients[span]
            products.append({"coefficient": 1.0, "of": [len(quantities), *level]})
            quantities.append(first | curve(first["input"], block.term.nodes, heights))
            weights.append(coefficients[span] @ identity[own])
        else:
            products += [
                {"coefficient": coefficient, "of": list(map(kept, column.quantities))}
                for column, coefficient in zip(columns, coefficients[span].tolist(), strict=True)
            ]
    mixing, slopes = np.array(weights), None
    means = np.array([quantity["fill"] for quantity in design.quantities])
    if moments:
        means, covariance = np.mean(moments.means, axis=0), np.mean(moments.covariances, axis=0)
        slopes = fill_slopes(mixing @ np.atleast_2d(covariance) @ mixing.T).tolist()
    for quantity, fill in zip(quantities, (mixing @ means).tolist(), strict=True):
        quantity["fill"] = fill
    return Sum(
        intercept=float(coefficients[0]),
        quantities=quantities,
        products=products,
        fill_slopes=slopes,
    )
