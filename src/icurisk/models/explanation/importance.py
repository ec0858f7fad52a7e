"""Which variables matter to a model across its training stays, and how."""

from itertools import pairwise
from typing import NotRequired, TypedDict

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.explanation.shapley import path_contributions, random_orders
from icurisk.models.explanation.variables import Variables
from icurisk.models.risk_model import RiskModel

CURVES = 12
MIN_STAYS = 10
"""The minimum for one point of a curve, so that no point describes a single patient."""

_PREDICTIONS = 30_000
_BINS = 10


class GroupEffect(TypedDict):
    """The mean contribution to the log odds in a group of stays, and its quartiles."""

    stays: int
    effect: float
    low: float
    high: float


class CurvePoint(GroupEffect):
    value: float | str


class EffectCurve(TypedDict):
    column: str
    categorical: bool
    points: list[CurvePoint]
    missing: GroupEffect | None


class Importance(TypedDict):
    variable: str
    label: str
    importance: float
    share: float
    curve: NotRequired[EffectCurve]


class VariableEffects(TypedDict):
    stays: int
    variables: list[Importance]


def variable_effects(model: RiskModel, data: Dataset, seed: int) -> VariableEffects:
    """Each variable's mean absolute contribution to the log odds, largest first.

    The first `CURVES` also get their mean contribution along the column that explains most of it.
    Contributions are measured from the variable's average one.
    """
    variables, values = Variables.of(model), data.features.values
    count = len(variables.names)
    size = int(np.clip(_PREDICTIONS // count, 100, 2000))
    rows = values[np.random.default_rng(seed).permutation(len(values))[:size]]
    orders = random_orders(len(rows), count, seed)
    effects = path_contributions(
        variables.logit, rows, variables.typical_stay(), variables.of_column, orders
    )
    effects -= effects.mean(axis=0)
    importance = np.abs(effects).mean(axis=0).round(9)

    listed: list[Importance] = []
    for position in np.argsort(-importance, kind="stable")[: np.count_nonzero(importance)]:
        signal = variables.described(position)
        entry: Importance = {
            "variable": signal.name,
            "label": signal.label,
            "importance": float(importance[position]),
            "share": float(importance[position] / importance.sum()),
        }
        if len(listed) < CURVES:
            index = _most_informative_column(
                rows, variables.columns(position), effects[:, position]
            )
            entry["curve"] = _curve(model.columns[index], rows[:, index], effects[:, position])
        listed.append(entry)
    return {"stays": len(rows), "variables": listed}


def _most_informative_column(rows: Floats, candidates: Ints, effect: Floats) -> int:
    def explained(index: int) -> float:
        groups = [*_bins(rows[:, index]), np.isnan(rows[:, index])]
        return float(sum(effect[group].sum() ** 2 / group.sum() for group in groups if group.any()))

    return int(max(candidates, key=explained))


def _bins(values: Floats) -> list[Bools]:
    """Groups of about equal size that keep tied values together. Missing values are in none."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    wanted = max(MIN_STAYS, counts.sum() // _BINS if len(distinct) > _BINS else 0)
    edges, held = [-np.inf], 0
    for value, count, later in zip(distinct, counts, counts.sum() - counts.cumsum(), strict=True):
        held += count
        if held >= wanted and later >= MIN_STAYS:
            edges, held = [*edges, value], 0
    return [(values > low) & (values <= high) for low, high in pairwise([*edges, np.inf])]


def _curve(column: Column, values: Floats, effect: Floats) -> EffectCurve:
    def point(group: Bools) -> GroupEffect:
        low, high = np.quantile(effect[group], (0.25, 0.75)).tolist()
        mean = float(effect[group].mean())
        return {"stays": int(group.sum()), "effect": mean, "low": low, "high": high}

    points: list[CurvePoint]
    if column.levels is None:
        groups = [group for group in _bins(values) if group.sum() >= MIN_STAYS]
        points = [{"value": float(values[group].mean()), **point(group)} for group in groups]
    else:
        by_level = {level: values == code for code, level in enumerate(column.levels)}
        points = [
            {"value": level, **point(group)}
            for level, group in by_level.items()
            if group.sum() >= MIN_STAYS
        ]
    missing = np.isnan(values)
    return {
        "column": column.name,
        "categorical": column.levels is not None,
        "points": points,
        "missing": point(missing) if missing.sum() >= MIN_STAYS else None,
    }
