"""`CutoffModel`: bands from a GAM's partial functions, a logistic model on them, and its points."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import floor, log10
from typing import Any, Self, TypedDict

import numpy as np
from scipy.special import expit

from icurisk.arrays import Floats, Ints
from icurisk.feature_sets.columns import Column
from icurisk.models.gam import GAM, GLM
from icurisk.models.gam.details import level_names
from icurisk.models.gam.inference import Effect
from icurisk.models.learners.binary import BinaryClassifier, Columns, require_whole
from icurisk.stored import Stored, stored

POINTS_PER_LOG_ODDS = 10

# One candidate cut-off is taken between each two neighbours of these quantiles.
_QUANTILES = np.concatenate([[0.005], np.linspace(0.02, 0.98, 33), [0.995]])
_MIN_STAYS, _MIN_SHARE = 15, 0.02
# What a cut-off must gain, on the scale of a chi-square: about the 5 % level.
_CUT_COST = 4.0
# The share of a function's variation given up for each step in roundness (1, 5, 10, 50...).
_ROUNDNESS_COST = 0.02


@stored("bands")
@dataclass(frozen=True)
class Bands:
    """How one column's values fall into bands, which are numbered from 0."""

    edges: Floats
    """A number's cut-offs, each of which belongs to the band above it; or a category's codes."""
    categorical: bool
    unknown: int
    """The band of a missing value, or of a new code."""

    def of(self, values: Floats) -> Ints:
        band = np.searchsorted(self.edges, values, "right") - self.categorical
        known = self.edges[band] == values if self.categorical else ~np.isnan(values)
        return np.where(known, band, self.unknown)


@stored("cutoff_model")
@dataclass(eq=False, repr=False)
class CutoffModel(BinaryClassifier):
    """Logistic regression on bands of each number, with cut-offs from a `GAM`.

    The cut-offs are round numbers, chosen so that the bands follow the GAM's partial functions.
    `points` gives a bedside score that is built as SAPS II was. Values may be missing.

    Parameters
    ----------
    max_bands : int
        The most bands for one number, from 2 to 20.
    basis_size : int
        Knots of each spline, from 3 to 100.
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
    bands_, points_ : list
        Each column's bands, and their points.
    equation_ : tuple of float
        a, b and c of: log odds = a + b x score + c x ln(score + 1).
    separated_ : list of str
        Predictors that separate the outcomes. A weak prior keeps their effects finite.
    categories_ : dict
        The levels of a frame's text and categorical columns, by position, the most common first.

    Examples
    --------
    >>> import polars as pl
    >>> from icurisk import CutoffModel
    >>> stays = pl.DataFrame({"age": [*range(20, 100)] * 5, "unit": ["medical", "surgical"] * 200})
    >>> died = [row % 7 < age // 20 for row, age in enumerate(stays["age"])]
    >>> model = CutoffModel(max_bands=2).fit(stays, died)
    >>> model.bands_[0].edges.tolist()
    [60.0]
    >>> scores = model.points(stays[[10, 70]]).sum(axis=1)
    >>> model.risk_of_score(scores).round(1).tolist()
    [0.2, 0.5]
    """

    max_bands: int = 5
    basis_size: int = 10
    categorical: Columns = ()
    shrink: bool = False
    names: Sequence[str] | None = None
    warn: bool = True

    gam_: Stored[GAM] = field(init=False)
    bands_: Stored[list[Bands]] = field(init=False)
    logistic_: Stored[GLM] = field(init=False)
    separated_: Stored[list[str]] = field(init=False)
    points_: Stored[list[Ints]] = field(init=False)
    equation_: Stored[tuple[float, float, float]] = field(init=False)

    def fit(self, X: Any, y: Any) -> Self:
        require_whole("max_bands", self.max_bands, 2, 20)
        values, died = self._training_data(X, y)
        names, categorical = self._names(), self._category_positions()
        self.gam_ = GAM(self.basis_size, (), categorical, self.shrink, names, self.warn)
        self.gam_.fit(values, died)
        columns = list(zip(self.gam_.effects_, np.ascontiguousarray(values.T), strict=True))
        functions = [effect.log_odds(column) for effect, column in columns]
        risks: Floats = expit(self.gam_.baseline_ + np.sum(functions, axis=0))
        self.bands_ = [
            _bands(effect, column, function, risks * (1 - risks), self.max_bands)
            for (effect, column), function in zip(columns, functions, strict=True)
        ]
        self.logistic_ = GLM(list(range(len(columns))), self.shrink, names, self.warn)
        self.logistic_.fit(self._banded(values), died)
        self.separated_ = self.logistic_.separated_
        self.points_ = []
        for effect in self.logistic_.effects_:
            above_lowest = effect.at_nodes - effect.at_nodes.min()
            self.points_.append(np.rint(POINTS_PER_LOG_ODDS * above_lowest).astype(np.int64))
        self.equation_ = _equation(self._points(values).sum(axis=1), died)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Log odds of the second class, from the unrounded coefficients."""
        bands = self._banded(self._new_data(X))
        return self.logistic_.decision_function(bands)

    def points(self, X: Any) -> Ints:
        """Rows by columns. A row's sum is its score."""
        return self._points(self._new_data(X))

    def risk_of_score(self, score: Any) -> Floats:
        """The risk that `equation_` gives to a total of points."""
        return _risk_of(np.asarray(score), *self.equation_)

    def _points(self, values: Floats) -> Ints:
        by_column = zip(self.points_, self._banded(values).T, strict=True)
        return np.column_stack([points[bands] for points, bands in by_column])

    def _banded(self, values: Floats) -> Ints:
        return np.array([b.of(column) for b, column in zip(self.bands_, values.T, strict=True)]).T


def _bands(effect: Effect, values: Floats, function: Floats, weights: Floats, most: int) -> Bands:
    """An unknown value joins the band whose log odds are nearest its own."""
    if effect.term.kind == "category":
        edges, heights = effect.term.nodes, effect.at_nodes
    else:
        present = ~np.isnan(values)
        values, function = values[present], function[present]
        edges = choose_cutoffs(values, function, weights[present], most)
        band = np.searchsorted(edges, values, "right")
        heights = np.bincount(band, function, 1) / np.maximum(np.bincount(band, minlength=1), 1)
    unknown = int(np.argmin(np.abs(heights - effect.if_missing)))
    return Bands(edges, effect.term.kind == "category", unknown)


def choose_cutoffs(values: Floats, function: Floats, weights: Floats, max_bands: int) -> Floats:
    """The round cut-offs whose steps fit the function best by weighted least squares.

    With the weights of the logistic fit, a gain in squares is about a gain in deviance.
    """
    least = max(_MIN_STAYS, _MIN_SHARE * len(values))
    if len(values) < 2 * least:
        return np.empty(0)
    candidates, fineness = _candidates(values)
    bins = np.searchsorted(candidates, values, "right")

    def by_band(amounts: Floats | None) -> Floats:
        """Totals of the band from edge i to edge j, at [i, j]."""
        below = np.append(0, np.bincount(bins, amounts, len(candidates) + 1).cumsum())
        return np.asarray(below - below[:, None])

    squares = by_band(weights * function) ** 2 / np.maximum(by_band(weights), 1e-9)
    gains = np.where(by_band(None) >= least, squares, -np.inf)
    variation = weights @ function**2 - squares[0, -1]
    gains[:, 1:-1] -= _CUT_COST + _ROUNDNESS_COST * variation * fineness

    # After k rounds, best[j] is the most that up to k + 1 bands ending at edge j can gain.
    best, paths = gains[0], [list[int]() for _ in gains]
    for _ in range(max_bands - 1):
        extended = best[:, None] + gains
        paths = [
            [*paths[last], last - 1] if extended[last, edge] > best[edge] else paths[edge]
            for edge, last in enumerate(extended.argmax(axis=0))
        ]
        best = np.maximum(best, extended.max(axis=0))
    return np.asarray(candidates[paths[-1]])


def _candidates(values: Floats) -> tuple[Floats, Ints]:
    """The roundest number between neighbouring quantiles, and how many steps finer than need be."""
    edges = np.unique(np.sort(values)[(_QUANTILES * len(values)).astype(int)]).tolist()
    if len(edges) < 2:
        return np.empty(0), np.empty(0, dtype=int)
    # Step 0 cuts the range into at least four; steps go 100, 50, 10, 5, 1, 0.5...
    coarsest = floor(2 * log10((edges[-1] - edges[0]) / 4))
    found = []
    for low, high in pairwise(edges):
        number, fineness = high, 0
        for fineness in range(12):
            power, five = divmod(coarsest - fineness, 2)
            step = 10.0**power * (5 if five else 1)
            multiple = round(floor(high / step + 1e-9) * step, -power)
            if low < multiple <= high:
                number = multiple
                break
        found.append((number, fineness))
    numbers, steps = zip(*found, strict=True)
    return np.array(numbers), np.array(steps)


def _equation(scores: Ints, died: Ints) -> tuple[float, float, float]:
    """SAPS II's form of equation, or a line if that would give a higher score a lower risk."""
    terms = np.column_stack([scores, np.log1p(scores)])
    curved = GLM(warn=False).fit(terms, died)
    per_point, per_log = curved.coef_.tolist()
    if per_point >= 0 and per_point + per_log >= 0:
        return curved.intercept_, per_point, per_log
    straight = GLM(warn=False).fit(terms[:, :1], died)
    return straight.intercept_, float(straight.coef_[0]), 0.0


def _risk_of(score: Ints, intercept: float, per_point: float, per_log: float) -> Floats:
    return np.asarray(expit(intercept + per_point * score + per_log * np.log1p(score)))


class BandPoints(TypedDict):
    band: str
    points: int
    stays: int


class ScoreItem(TypedDict):
    name: str
    cutoffs: list[float] | None
    bands: list[BandPoints]


class BedsideScore(TypedDict):
    items: list[ScoreItem]
    unused: list[str]
    separated: list[str]
    equation: dict[str, float]
    """The coefficient of each term: `intercept`, `score` and `log_score`."""
    risks: list[float]
    """For each total score, from 0."""


def points_table(
    model: CutoffModel, columns: Sequence[Column], shift: float = 0.0, slope: float = 1.0
) -> BedsideScore:
    """The bedside score: each item's bands and points, and the risk of each total.

    `shift` and `slope` calibrate the equation's log odds as they calibrate the model.
    """
    items: list[ScoreItem] = []
    unused = []
    for index, (column, bands) in enumerate(zip(columns, model.bands_, strict=True)):
        points = model.points_[index].tolist()
        if not any(points):
            unused.append(column.name)
            continue
        term = model.gam_.effects_[index].term
        labels = level_names(column, term) if bands.categorical else _band_names(bands.edges)
        labels[bands.unknown] += ", or not known"
        rows = zip(labels, points, model.logistic_.effects_[index].term.rug, strict=True)
        items.append(
            {
                "name": column.name,
                "cutoffs": None if bands.categorical else bands.edges.tolist(),
                "bands": [{"band": b, "points": p, "stays": int(n)} for b, p, n in rows],
            }
        )
    highest = sum(points.max() for points in model.points_)
    equation = (slope * np.array(model.equation_) + [shift, 0, 0]).tolist()
    return {
        "items": items,
        "unused": unused,
        "separated": model.separated_,
        "equation": dict(zip(("intercept", "score", "log_score"), equation, strict=True)),
        "risks": _risk_of(np.arange(highest + 1), *equation).tolist(),
    }


def _band_names(cutoffs: Floats) -> list[str]:
    shown = [f"{cutoff:.12g}" for cutoff in cutoffs]
    between = [f"{low} to under {high}" for low, high in pairwise(shown)]
    return [f"under {shown[0]}", *between, f"{shown[-1]} or more"]
