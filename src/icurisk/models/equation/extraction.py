"""`Equation`: all that it takes to work out a model's risks without icurisk."""

from typing import Any, NotRequired, TypedDict

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

from icurisk.clinical.dictionary import YES_OR_NO, dictionary, find_variable
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.dataset import Dataset
from icurisk.feature_sets.saps2 import COLUMN_NAMES
from icurisk.models.blend import Blend
from icurisk.models.equation.limits import needs_every_value
from icurisk.models.equation.network import network_terms
from icurisk.models.equation.ridge import ridge_terms
from icurisk.models.equation.sums import Product, Quantity, Sum, curve
from icurisk.models.formula.design import level_label
from icurisk.models.formula.estimator import FormulaModel
from icurisk.models.gam import GAM, GLM
from icurisk.models.learners.cutoffs import CutoffModel
from icurisk.models.learners.linear import PenalisedLogistic
from icurisk.models.learners.perceptrons import GANN
from icurisk.models.recipes.score import ScoreEquation
from icurisk.models.risk_model import RiskModel
from icurisk.scores.points_table import points_table
from icurisk.spec import load_spec


class Level(TypedDict):
    code: float
    label: str


class Input(TypedDict):
    name: str
    unit: str | None
    """None where the data did not state it."""
    levels: list[Level] | None
    codes: list[float] | None
    """For a number that took only a few values in training, all of them."""
    low: float
    high: float
    """The middle 99 % of the training values. Their extremes would be one patient's."""
    typical: float
    possible: list[float] | None
    """The lowest and highest value that a patient can have, where these are known."""
    required: bool
    usual: float | None
    """Stands in for a missing value, before any quantity is worked out."""


class Calibration(TypedDict):
    """The log odds L become `intercept` + `slope` x L + `bend` x ln(1 + exp(L))."""

    source: str
    intercept: float
    slope: float
    bend: NotRequired[float]


class Equation(TypedDict):
    model: str
    outcome: str
    source: str
    stays: int
    recalibrated_on: list[str]
    simulated: bool
    window: str
    """When the values are taken; empty for a table's own columns."""
    inputs: list[Input]
    groups: list[list[int]]
    """The inputs, with those that interact together. The sum is additive over these groups."""
    sum: Sum
    calibration: list[Calibration]


def equation_of(model: RiskModel, data: Dataset) -> Equation | None:
    """None for a model that is no sum of terms. `data`, with the model's columns, gives units."""
    if not isinstance(model.blend, Blend):
        return None
    learner, *others = model.blend.learners_.values()
    total = None if others else _sum_of(learner, model.columns)
    if total is None:
        return None
    used = sorted({quantity["input"] for quantity in total["quantities"]})
    inputs = [_input(model, data, position, total) for position in used]
    total = total | {
        "quantities": [q | {"input": used.index(q["input"])} for q in total["quantities"]]
    }
    if model.score is not None:
        table = points_table(model.score)
        inputs[0] |= {
            "unit": "points",
            "possible": [table.lowest if table.is_log_odds else 0, table.highest],
            "required": True,
        }
        for other_terms in inputs[1:]:
            unit = f"the log odds that the published {table.title} equation adds beside the score"
            other_terms |= {"unit": unit, "required": True}
    steps: list[Calibration] = [
        {
            "source": "held-out training stays",
            "intercept": float(model.blend.intercept_),
            "slope": float(model.blend.weights_[0]),
        }
    ]
    if model.blend.beta_calibration_ is not None:
        (low, high), intercept = model.blend.beta_calibration_
        line = Calibration(source=steps[0]["source"], intercept=float(intercept), slope=float(low))
        steps.append(line | {"bend": float(high - low)})
    steps += [
        {"source": each["source"], "intercept": each["intercept"], "slope": each["slope"]}
        for each in model.recalibrations
    ]
    worst = "each the worst value" if model.feature_set == "saps2" else "as known"
    return {
        "model": str(model.settings.get("formula", model.name)),
        "outcome": model.outcome,
        "source": model.training["source"],
        "stays": model.training["stays"],
        "recalibrated_on": [each["source"] for each in model.recalibrations],
        "simulated": any(each["simulated"] for each in (model.training, *model.recalibrations)),
        "window": ""
        if model.feature_set == "table"
        else f"{worst} in the first {model.hours:g} hours",
        "inputs": inputs,
        "groups": _groups(total, len(inputs)),
        "sum": total,
        "calibration": [step for step in steps if (step["intercept"], step["slope"]) != (0, 1)],
    }


def _sum_of(learner: Any, columns: tuple[Column, ...]) -> Sum | None:
    match learner:
        case FormulaModel():
            return learner.sum_
        case GAM() | GLM():
            return _additive(learner, columns)
        case PenalisedLogistic() if not learner.interactions_.size:
            baseline, quantities = ridge_terms(learner, columns)
            return _plain(baseline, [(1.0, quantity) for quantity in quantities])
        case GANN():
            return _plain(*network_terms(learner, columns))
        case CutoffModel():
            return _banded(learner, columns)
        case ScoreEquation():
            intercept, per_point, per_log_point = learner.coefficients_[:3].tolist()
            score = Quantity(input=0, kind="line", fill=0.0)
            if learner.span_.tolist() not in ([0, np.inf], [-np.inf, np.inf]):
                score["within"] = np.minimum(learner.span_, 1000).tolist()
            terms = [
                (per_point, score),
                (per_log_point, score | {"log_after": learner.log_offset_}),
            ]
            if learner.has_terms:
                others = Quantity(input=len(columns) - 1, kind="line", fill=0.0)
                terms.append((float(learner.coefficients_[3]), others))
            return _plain(intercept, [term for term in terms if term[0]])
    return None


def _plain(intercept: float, terms: list[tuple[float, Quantity]]) -> Sum:
    products = [Product(coefficient=c, of=[index]) for index, (c, _) in enumerate(terms)]
    quantities = [quantity for _, quantity in terms]
    return Sum(intercept=intercept, quantities=quantities, products=products, fill_slopes=None)


def _additive(model: GAM | GLM, columns: tuple[Column, ...]) -> Sum:
    terms: list[tuple[float, Quantity]] = []
    for position, (column, effect) in enumerate(zip(columns, model.effects_, strict=True)):
        nodes, heights, fill = effect.term.nodes, effect.at_nodes, float(effect.if_missing)
        if column.levels:
            codes = np.arange(len(column.levels), dtype=float)
            level = Quantity(input=position, kind="levels", fill=fill, codes=codes.tolist())
            terms.append((1.0, level | {"values": effect.log_odds(codes).tolist()}))
        elif effect.term.kind == "smooth":
            terms.append((1.0, curve(position, nodes, heights, fill)))
        else:
            if effect.term.kind == "linear" and heights[0] != heights[1]:
                slope = float((heights[1] - heights[0]) / (nodes[1] - nodes[0]))
                centre = float(nodes[0] - heights[0] / slope)
                terms.append(
                    (slope, Quantity(input=position, kind="line", fill=0.0, centre=centre))
                )
            if fill:
                terms.append((fill, Quantity(input=position, kind="missing", fill=1.0)))
    return _plain(model.baseline_, terms)


def _banded(model: CutoffModel, columns: tuple[Column, ...]) -> Sum:
    terms: list[tuple[float, Quantity]] = []
    for position, (bands, effect) in enumerate(
        zip(model.bands_, model.logistic_.effects_, strict=True)
    ):
        heights = effect.log_odds(np.arange(len(bands.edges) + 1.0))
        quantity = Quantity(input=position, kind="pieces", fill=float(heights[bands.unknown]))
        if bands.categorical:
            codes = np.arange(len(columns[position].levels or ()), dtype=float)
            values = heights[bands.of(codes)].tolist()
            quantity |= {"kind": "levels", "codes": codes.tolist(), "values": values}
        else:
            quantity |= {"knots": bands.edges.tolist(), "pieces": heights[:, None].tolist()}
        if heights.any():
            terms.append((1.0, quantity))
    return _plain(model.logistic_.baseline_, terms)


def _input(model: RiskModel, data: Dataset, position: int, total: Sum) -> Input:
    column, usual = model.columns[position], model.blend.usual_
    low, high = model.profile.quantiles[[0, -1], position].tolist()
    own = (q for q in total["quantities"] if q["input"] == position)
    codes = next((quantity["codes"] for quantity in own if "codes" in quantity), None)
    typical = float(model.profile.typical(model.columns)[position])
    variable, unit = ("", None) if codes else _stated_unit(model, data, column.name)
    return {
        "name": column.name,
        "unit": "1 for yes, 0 for no" if unit == YES_OR_NO else unit or None,
        "levels": [Level(code=c, label=level_label(column, c)) for c in codes] if codes else None,
        "codes": model.profile.case_mix.get(column.name, {"measured": 0}).get("codes"),
        "low": low,
        "high": high,
        "typical": min(codes, key=lambda code: abs(code - typical)) if codes else typical,
        "possible": _possible(variable, unit, low, high),
        "required": needs_every_value(model),
        "usual": None if usual is None or np.isnan(usual[position]) else float(usual[position]),
    }


def _stated_unit(model: RiskModel, data: Dataset, name: str) -> tuple[str, str | None]:
    """The dictionary's variable for a column, if it has one, and the unit of the model's values."""
    if model.feature_set != "table":
        renamed = {shown: variable for variable, shown in COLUMN_NAMES.items()}
        variable = find_variable(renamed.get(name, name)) or ""
        return variable, dictionary()[variable].unit if variable in dictionary() else None
    cohort, meaning = data.cohort, data.cohort.meanings.get(name)
    if meaning is None or meaning.points or meaning.variable not in dictionary():
        return "", None
    # New data may be mapped from another unit, and is then converted to that of training.
    trained = load_spec(variables=model.reading.get("variables")).variables.get(name)
    unit = (trained and trained.unit) or meaning.unit
    # The reader takes a column without a unit as it stands only where no other unit could fit.
    if (
        unit is None
        and name in cohort.clinical
        and cohort.clinical[name].equals(cohort.columns[name])
    ):
        unit = dictionary()[meaning.variable].unit
    return meaning.variable, unit


def _possible(name: str, unit: str | None, low: float, high: float) -> list[float] | None:
    """None too where the training values belie these limits, as a standardised age does."""
    conversion = dictionary()[name].find_conversion(unit) if unit else None
    if conversion is None:
        return None
    limits = pl.lit(pl.Series(dictionary()[name].plausible, dtype=pl.Float64))
    least, most = pl.select(conversion.undo(limits)).to_series().to_list()
    return [least, most] if least <= low <= high <= most else None


def _groups(total: Sum, count: int) -> list[list[int]]:
    joined = np.zeros((count, count))
    for product in total["products"]:
        inputs = [total["quantities"][position]["input"] for position in product["of"]]
        joined[inputs[0], inputs] = 1
    found, labels = connected_components(joined, directed=False)
    return [np.flatnonzero(labels == group).tolist() for group in range(found)]
