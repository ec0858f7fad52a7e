"""The additive network as terms: each number's line and tanh units, and each category's levels."""

import numpy as np

from icurisk.feature_sets.columns import Column
from icurisk.models.equation.sums import Quantity, measured
from icurisk.models.learners.perceptrons import GANN


def network_terms(
    model: GANN, columns: tuple[Column, ...]
) -> tuple[float, list[tuple[float, Quantity]]]:
    """The intercept, and each quantity with its coefficient."""
    encoder, nothing = model.encoder_, np.full((1, len(columns)), np.nan)
    slopes, centres, heights, (lines,), _ = (np.asarray(w, float) for w in model.weights_)
    slopes, centres = slopes.reshape(heights.shape), centres.reshape(heights.shape)
    flags = dict(zip(encoder.flagged_.tolist()[::-1], lines[::-1], strict=False))  # They come last.
    terms: list[tuple[float, Quantity]] = []
    for at, position in enumerate(encoder.numeric_.tolist()):
        mean, sd = float(encoder.mean_[at]), float(encoder.sd_[at])
        within = [float(encoder.low_[at]), float(encoder.high_[at])]
        number = Quantity(input=position, kind="line", fill=0.0, within=within)
        own = [(float(lines[at]) / sd, number | {"centre": mean})]
        units = np.column_stack([heights[:, at], mean + sd * centres[:, at], sd / slopes[:, at]])
        own += [(height, number | {"tanh": place}) for height, *place in units.tolist()]
        medians = np.full(nothing.shape, encoder.median_[at])
        terms += [(c, q | {"fill": measured([q], medians).item()}) for c, q in own]
        if position in flags:
            terms.append(
                (float(flags[position]), Quantity(input=position, kind="missing", fill=1.0))
            )
    unknown = float(model.decision_function(nothing)[0])
    for position in encoder.categorical:
        codes = np.arange(len(columns[position].levels or ()), dtype=float)
        rows = nothing.repeat(len(codes), axis=0)
        rows[:, position] = codes
        level = Quantity(input=position, kind="levels", fill=0.0, codes=codes.tolist())
        terms.append((1.0, level | {"values": (model.decision_function(rows) - unknown).tolist()}))
    return unknown - sum(coefficient * quantity["fill"] for coefficient, quantity in terms), terms
