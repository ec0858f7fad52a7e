"""The ridge regression of a wide table as terms: one for each column, measured from the model."""

from collections.abc import Iterator

import numpy as np

from icurisk.arrays import Floats
from icurisk.feature_sets.columns import Column
from icurisk.models.equation.sums import Quantity
from icurisk.models.learners.linear import PenalisedLogistic
from icurisk.models.learners.robust_scaling import LIMIT


def ridge_terms(
    model: PenalisedLogistic, columns: tuple[Column, ...]
) -> tuple[float, list[Quantity]]:
    """The log odds of a stay of which nothing is known, and what each known value adds."""
    nothing = np.full((1, len(columns)), np.nan)
    baseline = float(model.decision_function(nothing)[0])

    def added(position: int, values: Floats) -> Floats:
        rows = nothing.repeat(len(values), axis=0)
        rows[:, position] = values
        return model.decision_function(rows) - baseline

    def quantities() -> Iterator[Quantity]:
        scaling = model.scaling_.scaling
        # The model scales the columns of numbers first, in their order.
        numbers = [position for position, column in enumerate(columns) if column.levels is None]
        scaled = {numbers[at]: i for i, at in enumerate(scaling.used) if at < len(numbers)}
        for position, column in enumerate(columns):
            if column.levels is not None:
                codes = np.arange(len(column.levels), dtype=float)
                if (values := added(position, codes)).any():
                    level = Quantity(input=position, kind="levels", fill=0.0, codes=codes.tolist())
                    yield level | {"values": values.tolist()}
            elif (at := scaled.get(position)) is not None:
                # The scaling holds halves of the values.
                halves = scaling.median[at], scaling.spread[at], scaling.low[at], scaling.high[at]
                centre, scale, *ends = (2 * float(half) for half in halves)
                bends = float(scaling.mean[at]) + float(scaling.sd[at]) * LIMIT * np.r_[-1, 0, 1]
                bent = (centre + scale * np.sinh(bends)).clip(*ends).astype(np.float32)
                values = np.unique(bent).astype(float)
                knots = np.arcsinh((values - centre) / scale)
                lines = _lines(position, knots, added(position, values))
                yield lines | {"asinh": [centre, scale]}
            elif height := float(added(position, np.zeros(1))[0]):
                # It was the same wherever it was known, so only that it is known counts.
                yield _lines(position, np.zeros(1), np.array([height]))

    return baseline, list(quantities())


def _lines(position: int, knots: Floats, heights: Floats) -> Quantity:
    """Straight lines through these points, level beyond the outer ones."""
    lines = np.column_stack([heights[:-1], np.diff(heights) / np.diff(knots)]).tolist()
    pieces = [[float(heights[0])], *lines, [float(heights[-1])]]
    return Quantity(input=position, kind="pieces", fill=0.0, knots=knots.tolist(), pieces=pieces)
