"""`Sum`: log odds as an intercept plus products of quantities, each a function of one input.

`report/templates/calculator.js` works a sum in the same way.
"""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

import numpy as np
from scipy.interpolate import CubicSpline

from icurisk.arrays import Floats


class Quantity(TypedDict):
    """A function of the input at position `input`. It is `fill` where that input is missing.

    A number is first kept `within` two limits, then replaced by ln(number + `log_after`), or by
    asinh((number - a) / b) for the two numbers of `asinh`, or likewise by `tanh`. Then:

    - line: the number minus `centre`.
    - spline: Harrell's restricted cubic term for the knot at position `knot` of `knots`.
    - pieces: one polynomial below the first of `knots`, and one from each knot up, in powers of
      the distance from that knot.
    - levels: the entry of `values` for the category's place among `codes`.
    - missing: 0, so that with a `fill` of 1 it marks a missing value.
    """

    input: int
    kind: Literal["line", "spline", "pieces", "levels", "missing"]
    fill: float
    within: NotRequired[list[float]]
    log_after: NotRequired[float]
    asinh: NotRequired[list[float]]
    tanh: NotRequired[list[float]]
    centre: NotRequired[float]
    knots: NotRequired[list[float]]
    knot: NotRequired[int]
    pieces: NotRequired[list[list[float]]]
    codes: NotRequired[list[float]]
    values: NotRequired[list[float]]


class Product(TypedDict):
    coefficient: float
    of: list[int]
    """Positions among the quantities."""


class Sum(TypedDict):
    intercept: float
    quantities: list[Quantity]
    products: list[Product]
    fill_slopes: list[list[float]] | None
    """After multiple imputation, a missing quantity also moves by these slopes times the distance
    of each other quantity from its own `fill`. Several missing ones are solved for together."""


def curve(position: int, knots: Floats, heights: Floats, fill: float = 0.0) -> Quantity:
    """The natural cubic spline through these points, level beyond its outer knots."""
    cubics = CubicSpline(knots, heights, bc_type="natural").c[::-1].T.tolist()
    pieces = [[float(heights[0])], *cubics, [float(heights[-1])]]
    return Quantity(input=position, kind="pieces", fill=fill, knots=knots.tolist(), pieces=pieces)


def logarithm(values: Floats, after: float | None) -> Floats:
    """ln(values + after), NaN where there is none; or, without `after`, the values themselves."""
    if after is None:
        return values
    return np.log(np.where(values + after > 0, values + after, np.nan))


def measured(quantities: Sequence[Quantity], values: Floats) -> Floats:
    """Quantities by rows, from rows by inputs. NaN where the input is missing."""
    inputs = np.ascontiguousarray(values.T)
    found = np.empty((len(quantities), len(values)))
    for row, quantity in zip(found, quantities, strict=True):
        row[:] = _value(quantity, inputs[quantity["input"]])
    return found


def _value(quantity: Quantity, x: Floats) -> Floats:
    if "codes" in quantity:
        codes = np.array(quantity["codes"])
        level = np.searchsorted(codes[:-1], x)
        heights = np.array(quantity.get("values", np.zeros(len(codes))))
        return np.where(codes[level] == x, heights[level], np.nan)
    if "within" in quantity:
        x = np.clip(x, quantity["within"][0], quantity["within"][1])
    x = logarithm(x, quantity.get("log_after"))
    if "asinh" in quantity:
        x = np.arcsinh((x - quantity["asinh"][0]) / quantity["asinh"][1])
    if "tanh" in quantity:
        x = np.tanh((x - quantity["tanh"][0]) / quantity["tanh"][1])
    if quantity["kind"] == "spline":
        knots = quantity["knots"]
        own, before, last = knots[quantity["knot"]], knots[-2], knots[-1]
        tail = (last - own) * _cube(x - before) - (before - own) * _cube(x - last)
        return (_cube(x - own) - tail / (last - before)) / (last - knots[0]) ** 2
    if quantity["kind"] == "pieces":
        piece = np.searchsorted(quantity["knots"], x, "right")
        along = x - np.array([0.0, *quantity["knots"]])[piece]
        a, b, c, d = np.array([[*p, 0, 0, 0][:4] for p in quantity["pieces"]]).T[:, piece]
        return np.asarray(a + along * (b + along * (c + along * d)))
    return x * 0 if quantity["kind"] == "missing" else np.subtract(x, quantity.get("centre", 0.0))


def _cube(distance: Floats) -> Floats:
    above: Floats = np.maximum(distance, 0)
    return np.asarray(above * above * above)


def filled(
    quantities: Sequence[Quantity], found: Floats, slopes: list[list[float]] | None = None
) -> Floats:
    """`found`, which is what `measured` gave, with a value in place of each NaN."""
    absent = np.isnan(found)
    if not absent.any():
        return found
    fills = np.array([quantity["fill"] for quantity in quantities])[:, None]
    if slopes is None:
        return np.where(absent, fills, found)
    matrix, distance = np.array(slopes), np.where(absent, 0.0, found - fills)
    patterns = np.unique(np.packbits(absent, axis=0), axis=1, return_inverse=True)[1].ravel()
    order = np.argsort(patterns, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(patterns[order])) + 1):
        lacking = np.flatnonzero(absent[:, rows[0]])
        among = np.eye(len(lacking)) - matrix[np.ix_(lacking, lacking)]
        distance[np.ix_(lacking, rows)] = np.linalg.solve(
            among, matrix[lacking] @ distance[:, rows]
        )
    return np.where(absent, fills + distance, found)


def added(products: Sequence[Product], complete: Floats) -> Floats:
    """The total of these products for each row, from quantities that are `filled`."""
    total = np.zeros(complete.shape[1])
    for product in products:
        part = product["coefficient"] * complete[product["of"][0]]
        for position in product["of"][1:]:
            part *= complete[position]
        total += part
    return total


def log_odds(total: Sum, values: Floats) -> Floats:
    quantities = total["quantities"]
    complete = filled(quantities, measured(quantities, values), total["fill_slopes"])
    return total["intercept"] + added(total["products"], complete)
