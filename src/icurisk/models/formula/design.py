"""From a formula and training values to quantities, and the design columns that multiply them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from icurisk.arrays import Floats
from icurisk.errors import InputError, UsageError, suggestion
from icurisk.feature_sets.columns import MIN_MISSING, Column
from icurisk.models.equation.sums import Quantity, curve, logarithm
from icurisk.models.formula.knots import harrell_knots
from icurisk.models.formula.syntax import Factor, Formula, Term
from icurisk.models.gam.basis import Block, build_design, make_term, refuse_extreme
from icurisk.sources.names import folded

MAX_COEFFICIENTS = 1000
MISSING = "missing against average"


class Part(NamedTuple):
    """One column of one factor."""

    quantity: int
    label: str
    curved: bool = False


@dataclass(frozen=True)
class DesignColumn:
    term: str
    parts: tuple[Part, ...]
    role: Literal["plain", "smooth", "missing"] = "plain"
    nested: bool = False
    """Part of an interaction that gives each level its own effect, and not a difference."""

    @property
    def block(self) -> tuple[str, str, tuple[Part, ...]]:
        """The same for the columns of one term, or of one level's smooth."""
        return self.term, self.role, self.parts[1:] if self.role == "smooth" else ()

    @property
    def quantities(self) -> list[int]:
        return [part.quantity for part in self.parts]


def input_positions(formula: Formula, columns: Sequence[Column]) -> dict[str, int]:
    names = [column.name for column in columns]
    positions = {folded(name): index for index, name in enumerate(names)}
    positions |= {name: index for index, name in enumerate(names)}
    for name in formula.variables:
        if folded(name) not in positions:
            raise UsageError(
                f"The formula names '{name}', which is not a feature. {suggestion(name, names)} "
                "`icurisk features` shows the columns of each --set."
            )
    return {name: positions.get(name, positions[folded(name)]) for name in formula.variables}


def level_label(column: Column, code: float) -> str:
    return column.levels[int(code)] if column.levels else f"{code:.12g}"


@dataclass
class Design:
    """Knots, levels and references are learnt from the measured `values` alone."""

    inputs: Sequence[Column]
    quantities: list[Quantity] = field(default_factory=list)
    columns: list[DesignColumn] = field(default_factory=list)
    smooths: dict[int, Block] = field(default_factory=dict)
    """By the first of its quantities."""
    levels: dict[int, list[float]] = field(default_factory=dict)
    """The codes of each categorical input, with the reference first."""
    ordered: dict[int, Floats] = field(default_factory=dict)
    """The sorted measured values of each input."""

    @classmethod
    def of(
        cls, formula: Formula, inputs: Sequence[Column], values: Floats, indicators: bool
    ) -> Design:
        design, positions = cls(inputs), input_positions(formula, inputs)
        for position in positions.values():
            column = np.sort(values[:, position])
            design.ordered[position] = column[: np.searchsorted(column, np.nan)]
        parts = {f: design._parts(f, positions[f.name]) for f in formula.factors}
        present = {frozenset(factor.name for factor in term) for term in formula.terms}
        for term in formula.terms:
            design._add_term(term, parts, positions, present)
        for position, ordered in design.ordered.items():
            if indicators and min(len(values) - len(ordered), len(ordered)) >= MIN_MISSING:
                design._add_indicator(position)
        return design

    def matrix(self, complete: Floats) -> Floats:
        """Columns by rows, the intercept first, from quantities without missing values."""
        matrix = np.ones((len(self.columns) + 1, complete.shape[1]))
        for row, column in zip(matrix[1:], self.columns, strict=True):
            for part in column.parts:
                row[:] *= complete[part.quantity]
        return matrix

    def inputs_of(self, column: DesignColumn, curved: bool = False) -> list[int]:
        parts = (part for part in column.parts if part.curved or not curved)
        return [self.quantities[part.quantity]["input"] for part in parts]

    def _add_term(
        self,
        term: Term,
        parts: dict[Factor, list[Part]],
        positions: dict[str, int],
        present: set[frozenset[str]],
    ) -> None:
        choices, nested = [], False
        for factor in term:
            # As in R, a category keeps its reference level where the rest of the term is absent.
            rest = frozenset(other.name for other in term) - {factor.name}
            contrasted = positions[factor.name] in self.levels and (not rest or rest in present)
            nested |= positions[factor.name] in self.levels and not contrasted
            choices.append(parts[factor][int(contrasted) :])
        if len(self.columns) + np.prod([len(each) for each in choices]) > MAX_COEFFICIENTS:
            raise InputError(
                f"With '{':'.join(factor.name for factor in term)}' the formula needs over "
                f"{MAX_COEFFICIENTS:,} coefficients. Use fewer terms, knots or levels."
            )
        name = " × ".join(map(_shown, term))
        smooth = next((f for f in term if parts[f][0].quantity in self.smooths), None)
        if smooth is None:
            self.columns += [DesignColumn(name, c, "plain", nested) for c in product(*choices)]
            return
        for other in set(term) - {smooth}:
            if positions[other.name] not in self.levels:
                raise UsageError(
                    f"{_shown(smooth)} can interact only with a category, and '{other.name}' is a "
                    f"number. Write factor({other.name}), or use rcs()."
                )
        shapes = choices.pop(term.index(smooth))
        self.columns += [
            DesignColumn(name, (shape, *level), "smooth", nested)
            for level in product(*choices)
            for shape in shapes
        ]

    def _add_indicator(self, position: int) -> None:
        flag = Quantity(input=position, kind="missing", fill=1.0)
        if position in self.levels:
            flag["codes"] = sorted(self.levels[position])
        part = self._part(flag, MISSING)
        self.columns.append(DesignColumn(self.inputs[position].name, (part,), "missing"))

    def _part(self, quantity: Quantity, label: str, curved: bool = False) -> Part:
        self.quantities.append(quantity)
        return Part(len(self.quantities) - 1, label, curved)

    def _parts(self, factor: Factor, position: int) -> list[Part]:
        column, ordered = self.inputs[position], self.ordered[position]
        if len(ordered) == 0:
            raise InputError(f"'{column.name}' has no value in the training stays. Leave it out.")
        if (
            column.levels is not None
            and factor.kind != "category"
            and factor != Factor(factor.name)
        ):
            raise UsageError(
                f"'{column.name}' is a category, with levels such as '{column.levels[0]}', so the "
                "formula cannot take its logarithm or spline."
            )
        if column.levels is not None or factor.kind == "category":
            return self._levels(factor, position)
        line = Quantity(input=position, kind="line", fill=0.0)
        if factor.log_after is not None:
            if ordered[0] + factor.log_after <= 0:
                raise InputError(
                    f"'{column.name}' holds {ordered[0]:g}, which has no logarithm. Correct it, "
                    f"or add a number, as in log({column.name} + {np.floor(1 - ordered[0]):g})."
                )
            line["log_after"] = factor.log_after
            ordered = logarithm(ordered, factor.log_after)
        if factor.kind == "s":
            assert isinstance(factor.knots, int)
            term = make_term(ordered, "smooth", factor.knots)
            refuse_extreme(column.name, ordered, term)
            if term.kind == "smooth":
                block = build_design(ordered[:, None], [term], False)[1][0]
                self.smooths[len(self.quantities)] = block
                shapes = (line | curve(position, term.nodes, shape) for shape in block.shapes.T)
                return [self._part(shape, "", index > 0) for index, shape in enumerate(shapes)]
        if factor.kind != "rcs":
            return [self._part(line, "per unit")]
        knots = _knots(factor, ordered)
        return [self._part(line, "line")] + [
            self._part(line | {"kind": "spline", "knots": knots, "knot": i}, f"curve {i + 1}", True)
            for i in range(len(knots) - 2)
        ]

    def _levels(self, factor: Factor, position: int) -> list[Part]:
        column, codes = self.inputs[position], np.unique(self.ordered[position]).tolist()
        if len(codes) > MAX_COEFFICIENTS:
            raise InputError(
                f"'{column.name}' has {len(codes):,} levels, and a formula may have "
                f"{MAX_COEFFICIENTS:,} coefficients. Group its levels, or leave it out."
            )
        labels = {code: level_label(column, code) for code in codes}
        wanted = folded(factor.reference or "")
        known = column.levels or tuple(labels.values())
        if factor.reference is not None and wanted not in map(folded, known):
            raise UsageError(
                f"'{column.name}' has no level '{factor.reference}' to be its reference. "
                + suggestion(factor.reference, known)
            )
        order = self.levels[position] = sorted(codes, key=lambda c: folded(labels[c]) != wanted)
        level = Quantity(input=position, kind="levels", fill=0.0, codes=codes)
        return [
            self._part(level | {"values": [float(code == other) for other in codes]}, labels[code])
            for code in order
        ]


def _knots(factor: Factor, ordered: Floats) -> list[float]:
    if isinstance(factor.knots, tuple):
        if factor.knots[0] >= ordered[-1] or factor.knots[-1] <= ordered[0]:
            raise UsageError(
                f"The knots of {_shown(factor)} lie outside its values, which run from "
                f"{ordered[0]:g} to {ordered[-1]:g}. Give knots on that scale."
            )
        return list(factor.knots)
    knots: list[float] = harrell_knots(ordered, factor.knots).tolist()
    if len(knots) < 3:
        raise InputError(
            f"'{factor.name}' has too few different values for a spline. Use it without rcs(), "
            f"or give the knots, as in rcs({factor.name}, c(1, 2, 3))."
        )
    return knots


def _shown(factor: Factor) -> str:
    name = factor.name
    if factor.log_after is not None:
        name = f"log({name} + {factor.log_after:g})" if factor.log_after else f"log({name})"
    return f"{factor.kind}({name})" if factor.kind in ("rcs", "s") else name
