"""From each predictor to its columns of the design matrix.

A term's function is fixed by its values at a few nodes: a spline's knots, a category's levels, or
two points of a line. Its columns are centred shapes over those nodes, chosen so that every
penalty is a multiple of the identity.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np
from scipy.interpolate import PPoly
from scipy.linalg import helmert

from icurisk.arrays import Floats
from icurisk.errors import InputError
from icurisk.feature_sets.columns import MIN_MISSING
from icurisk.stored import stored

TermType = Literal["smooth", "linear", "category", "constant"]

MAX_COEFFICIENTS = 3000
RUG_BINS = 40

_MAX_KNOT_GAPS = 1e9
_ROWS_IN_CACHE = 2048
# Centring only moves a constant into the intercept, so this many evenly spaced ranks suffice.
_ROWS_TO_CENTRE = 4096


@stored("term")
@dataclass(frozen=True)
class Term:
    kind: TermType
    nodes: Floats
    missing: int
    """Training rows without a value."""
    rug_edges: Floats
    """Equal bins between the 0.5 % and 99.5 % quantiles; empty for a category."""
    rug: Floats
    """Training rows in each bin, or at each level."""

    @property
    def has_missing_effect(self) -> bool:
        return self.missing >= MIN_MISSING and len(self.nodes) > 0

    @property
    def width(self) -> int:
        """Its columns, apart from the flag for a missing value."""
        return max(len(self.nodes) - 1, 0)

    def interpolate(self, values: Floats, at_nodes: Floats) -> Floats:
        """Rows by functions, given nodes by functions. Zero for a missing value or a new level.

        A spline is constant beyond its outer knots, where no data supports a trend.
        """
        known = ~np.isnan(values)
        nodes = self.nodes
        result: Floats
        if self.kind == "smooth":
            result = _natural_spline(nodes, at_nodes)(np.clip(values, nodes[0], nodes[-1]))
        elif self.kind == "linear":
            along = (values - nodes[0]) / (nodes[1] - nodes[0])
            result = at_nodes[0] + along[:, None] * (at_nodes[1] - at_nodes[0])
        elif self.kind == "category":
            level = np.searchsorted(nodes[:-1], values)
            known = nodes[level] == values
            result = at_nodes[level]
        else:
            return np.zeros((len(values), at_nodes.shape[1]))
        result[~known] = 0.0
        return result


@dataclass(frozen=True)
class Block:
    """A term's place in the design matrix."""

    term: Term
    start: int
    shapes: Floats
    """Nodes by columns. A smooth's first column is its straight line; the rest are curves."""

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + self.term.width)

    @property
    def linear(self) -> slice:
        """The columns that the curvature penalty leaves alone."""
        return slice(self.start, self.start + 1) if self.term.kind == "smooth" else self.columns

    @property
    def flag(self) -> int | None:
        """The column that marks a missing value, if there is one."""
        return self.start + self.term.width if self.term.has_missing_effect else None


def make_term(values: Floats, kind: TermType, basis_size: int) -> Term:
    """The richest term up to `kind` that the values support: two distinct values make a line."""
    present = np.sort(values[~np.isnan(values)])
    missing = len(values) - len(present)
    firsts = np.flatnonzero(np.diff(present, prepend=-np.inf))
    distinct = present[firsts]
    if len(distinct) < 2 or kind == "category":
        counts = np.diff(firsts, append=len(present)).astype(float)
        kind = "constant" if len(distinct) < 2 else kind
        return Term(kind, distinct, missing, np.empty(0), counts)

    low, high = _span(present, 0.005)
    edges = np.linspace(low, high, RUG_BINS + 1)
    before = np.append(
        np.searchsorted(present, edges[:-1]), np.searchsorted(present, high, "right")
    )
    rug = np.diff(before).astype(float)
    if kind == "smooth" and len(distinct) > 2:
        knots = _quantiles(distinct, np.linspace(0, 1, min(basis_size, len(distinct))))
        return Term("smooth", knots, missing, edges, rug)
    return Term("linear", np.array(_span(present, 0.1)), missing, edges, rug)


def refuse_extreme(name: str, values: Floats, term: Term) -> None:
    """A value this far out is an error or a code, and would leave no precision for the others."""
    if term.kind in ("smooth", "linear"):
        usual = median(term.nodes.tolist())
        ends = np.fmin.reduce(values), np.fmax.reduce(values)
        farthest = max(ends, key=lambda end: abs(end - usual))
        if abs(farthest - usual) > _MAX_KNOT_GAPS * median(np.diff(term.nodes).tolist()):
            raise InputError(
                f"'{name}' holds {farthest:g}, while its usual values lie near {usual:.4g}. "
                "Correct the value, leave it blank, or give the column's logarithm."
            )


def build_design(values: Floats, terms: Sequence[Term], shrink: bool) -> tuple[Floats, list[Block]]:
    """The design matrix, as columns by rows with the intercept first, and each term's place."""
    starts = np.cumsum([1] + [term.width + term.has_missing_effect for term in terms]).tolist()
    if starts[-1] > MAX_COEFFICIENTS:
        raise InputError(
            f"These {len(terms):,} predictors need {starts[-1]:,} coefficients, and the limit is "
            f"{MAX_COEFFICIENTS:,}. Use fewer predictors or levels, or a smaller basis_size."
        )
    design = np.empty((starts[-1], len(values)))
    design[0] = 1.0
    blocks = []
    for term, start, column_view in zip(terms, starts, values.T, strict=False):
        column = np.ascontiguousarray(column_view)
        spaced, nodes = _spaced(column, term), np.eye(len(term.nodes))
        if term.kind == "smooth":
            cardinal = _natural_spline(term.nodes, nodes)
            slopes = np.vstack([*cardinal.c[:3], cardinal.c[3, 0]])
            sums = sum(powers.sum(axis=1) for _, powers in _powers(term.nodes, spaced))
            block = Block(term, start, _shapes(term, sums @ slopes / len(spaced), shrink))
            rows, of_powers = design[block.columns], (slopes @ block.shapes).T
            for part, powers in _powers(term.nodes, column):
                np.matmul(of_powers, powers, out=rows[:, part])
            if term.missing:
                rows[:, np.flatnonzero(np.isnan(column))] = 0.0
        else:
            weights = np.ones(len(spaced)) @ term.interpolate(spaced, nodes) / len(spaced)
            block = Block(term, start, _shapes(term, weights, shrink))
            design[block.columns] = term.interpolate(column, block.shapes).T
        if block.flag is not None:
            design[block.flag] = np.isnan(column)
        blocks.append(block)
    return design, blocks


def _powers(knots: Floats, values: Floats) -> Iterator[tuple[slice, Floats]]:
    """For a few rows at a time, powers 3, 2 and 1 of the distance along each piece, and ones.

    A spline is its first value plus each piece's cubic in the distance travelled along that
    piece. That needs no search for the piece, and is one matrix product.
    """
    starts, gaps = knots[:-1, None], np.diff(knots)[:, None]
    powers = np.empty((3 * len(gaps) + 1, _ROWS_IN_CACHE))
    powers[-1] = 1.0
    for first in range(0, len(values), _ROWS_IN_CACHE):
        part = values[first : first + _ROWS_IN_CACHE]
        cube, square, along = powers[:-1].reshape(3, len(gaps), -1)[..., : len(part)]
        np.minimum(np.maximum(np.subtract(part, starts, out=along), 0, out=along), gaps, out=along)
        np.multiply(np.square(along, out=square), along, out=cube)
        yield slice(first, first + len(part)), powers[:, : len(part)]


def _spaced(values: Floats, term: Term) -> Floats:
    """Evenly spaced ranks of the measured values, over which a function's mean is taken."""
    present = np.sort(values)[: len(values) - term.missing]
    every = len(present) // _ROWS_TO_CENTRE + 1
    return present[every // 2 :: every]


def _shapes(term: Term, weights: Floats, shrink: bool) -> Floats:
    """Each column's values at the nodes. `weights` turn such values into a function's mean."""
    if term.kind != "smooth":
        levels = np.eye(len(term.nodes))[:, 1:]
        if shrink and term.kind == "category":
            # A ridge on orthonormal contrasts draws the levels together, and favours none.
            levels = helmert(len(term.nodes)).T
        return levels - weights @ levels

    # In this unit a typical gap between knots is the same whatever the scale, skew or outliers.
    gaps = np.diff(term.nodes)
    gaps = gaps / (median(gaps.tolist()) * len(gaps))
    # For B = LL', the columns of L are changes of slope whose penalty is the identity.
    turns = np.eye(len(gaps))
    turns[1:, 1:] = np.linalg.cholesky(_curvature(gaps))
    shapes = np.zeros((len(term.nodes), len(gaps)))
    shapes[1:] = np.cumsum(gaps[:, None] * np.cumsum(turns, axis=0), axis=0)
    shapes -= weights @ shapes
    line = shapes[:, 0]
    shapes[:, 1:] -= np.outer(line, line @ shapes[:, 1:] / (line @ line))
    return shapes


def _curvature(gaps: Floats) -> Floats:
    """B: with second derivatives d at the inner knots, the slope between knots changes by Bd, and
    the squared second derivative integrates to d'Bd (Wood, Generalized Additive Models)."""
    beside = np.diag(gaps[1:-1] / 6, 1)
    return np.diag((gaps[:-1] + gaps[1:]) / 3) + beside + beside.T


def _natural_spline(knots: Floats, at_knots: Floats) -> PPoly:
    """As SciPy's CubicSpline, whose checks alone would take a quarter of a small fit's time."""
    gaps = np.diff(knots)[:, None]
    slopes = np.diff(at_knots, axis=0) / gaps
    second = np.zeros(at_knots.shape)
    second[1:-1] = np.linalg.solve(_curvature(gaps[:, 0]), np.diff(slopes, axis=0))
    left, right = second[:-1], second[1:]
    cubic, linear = (right - left) / (6 * gaps), slopes - gaps * (2 * left + right) / 6
    return PPoly.construct_fast(np.array([cubic, left / 2, linear, at_knots[:-1]]), knots)


def _quantiles(ordered: Floats, probabilities: Floats) -> Floats:
    position = probabilities * (len(ordered) - 1)
    below = np.minimum(position.astype(int), len(ordered) - 2)
    gaps: Floats = ordered[below + 1] - ordered[below]
    return np.asarray(ordered[below] + (position - below) * gaps)


def _span(ordered: Floats, tail: float) -> tuple[float, float]:
    """The range without its tails, or with them if nothing else varies."""
    low, high = _quantiles(ordered, np.array([tail, 1 - tail]))
    return (low, high) if low < high else (ordered[0], ordered[-1])
