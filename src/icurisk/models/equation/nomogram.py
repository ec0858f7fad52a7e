"""An equation as a nomogram: a scale of points for each input, and the risk of each total."""

from collections.abc import Iterator
from itertools import islice, pairwise, product
from typing import TypedDict

import numpy as np
from scipy.special import logit

from icurisk.arrays import Bools, Floats
from icurisk.models.equation.extraction import Equation, Input
from icurisk.models.equation.sums import added, filled, measured
from icurisk.models.learners.base_learner import is_wide

MOST_SCALES = 60

_RISKS = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_GRID, _TICKS = 200, 14
_LEVEL_SHARE = 0.02


class Mark(TypedDict):
    label: str
    points: float


class Scale(TypedDict):
    name: str
    given: str
    """The values of the inputs that it interacts with, which get no points of their own."""
    runs: list[list[Mark]]
    """In each, the points only rise or only fall. A U-shaped effect has two."""
    named: bool
    """Whether its marks are levels or bands, with nothing between them."""
    if_missing: float | None


class Nomogram(TypedDict):
    scales: list[Scale]
    highest_total: float
    risks: list[Mark]
    """The risk as `label`, at a total of `points`."""
    log_odds_at_zero: float
    log_odds_per_point: float


def nomogram_of(equation: Equation) -> Nomogram | None:
    """None where every stay has the same risk, or where it would take over `MOST_SCALES` lines."""
    # Only a model of very many inputs has a bend, and their scales would take long to work out.
    if is_wide(equation["groups"]) or any("bend" in step for step in equation["calibration"]):
        return None
    intercept, slope = equation["sum"]["intercept"], 1.0
    for step in equation["calibration"]:
        intercept, slope = step["intercept"] + step["slope"] * intercept, step["slope"] * slope
    groups = [
        list(islice(_scales(equation, g, slope), MOST_SCALES + 1)) for g in equation["groups"]
    ]
    spans = [(min(found), max(found)) for found in map(_heights, groups)]
    widest = max((high - low for low, high in spans), default=0)
    if widest < 1e-9:
        return None
    per_point, scales = widest / 100, list[Scale]()
    for group, (low, high) in zip(groups, spans, strict=True):
        for scale in group if high - low >= per_point / 2 else ():
            for mark in (mark for run in scale["runs"] for mark in run):
                mark["points"] = (mark["points"] - low) / per_point
            if scale["if_missing"] is not None:
                scale["if_missing"] = (scale["if_missing"] - low) / per_point
            scales.append(scale)
        intercept += low if high - low >= per_point / 2 else (low + high) / 2
    if len(scales) > MOST_SCALES:
        return None
    totals = ((logit(_RISKS) - intercept) / per_point).tolist()
    # Totals beyond the highest risk that is marked would only squeeze the useful part.
    highest = min(sum(high - low for low, high in spans) / per_point, max(totals[-1], 100))
    return {
        "scales": scales,
        "highest_total": highest,
        "risks": [
            {"label": f"{100 * risk:g}", "points": total}
            for risk, total in zip(_RISKS, totals, strict=True)
            if 0 <= total <= highest
        ],
        "log_odds_at_zero": intercept,
        "log_odds_per_point": per_point,
    }


def _heights(scales: list[Scale]) -> list[float]:
    marks = [mark["points"] for scale in scales for run in scale["runs"] for mark in run]
    return marks + [scale["if_missing"] for scale in scales if scale["if_missing"] is not None]


def _scales(equation: Equation, group: list[int], slope: float) -> Iterator[Scale]:
    """With calibrated log odds in place of points."""
    inputs, total = equation["inputs"], equation["sum"]
    quantities = total["quantities"]
    own = [p for p in total["products"] if quantities[p["of"][0]]["input"] in group]
    along = max(group, key=lambda index: len(inputs[index]["levels"] or range(_GRID * 10)))
    entry, others = inputs[along], [index for index in group if index != along]
    steps = [q["knots"] for q in quantities if q["input"] == along and _is_steps(q.get("pieces"))]

    for setting in product(*(_marked(inputs[index], 3).items() for index in others)):

        def heights(
            at: list[float] | Floats, setting: tuple[tuple[str, float], ...] = setting
        ) -> Floats:
            values = np.tile([each["typical"] for each in inputs], (len(at), 1))
            values[:, others], values[:, along] = [value for _, value in setting], at
            return slope * added(own, filled(quantities, measured(quantities, values)))

        if entry["levels"] or steps:
            marked = _bands(steps[0]) if steps else _marked(entry, _TICKS)
            runs = [_marks(list(marked), heights(list(marked.values())))]
        else:
            ticks = list(_marked(entry, _TICKS).values())
            at = np.union1d(np.linspace(ticks[0], ticks[-1], _GRID), ticks)
            runs = _runs(at, np.isin(at, ticks), heights(at))
        # After imputation, a missing value's points depend on the other inputs.
        has_own = not entry["required"] and total["fill_slopes"] is None and entry["usual"] is None
        given = (
            f"{inputs[i]['name']} {label}" for i, (label, _) in zip(others, setting, strict=True)
        )
        yield {
            "name": entry["name"] + (f" ({entry['unit']})" if entry["unit"] else ""),
            "given": ", ".join(given),
            "runs": runs,
            "named": bool(entry["levels"] or steps),
            "if_missing": float(heights([np.nan])[0]) if has_own else None,
        }


def _is_steps(pieces: list[list[float]] | None) -> bool:
    return pieces is not None and all(len(piece) == 1 for piece in pieces)


def _bands(cuts: list[float]) -> dict[str, float]:
    """A value in each band, by the band's label."""
    between = {f"{low:g} to < {high:g}": low for low, high in pairwise(cuts)}
    return {f"< {cuts[0]:g}": cuts[0] - abs(cuts[0]) - 1, **between, f"≥ {cuts[-1]:g}": cuts[-1]}


def _marked(entry: Input, count: int) -> dict[str, float]:
    """The levels, or about `count` values over the training range: its ends, and round ones."""
    if entry["levels"]:
        return {level["label"]: level["code"] for level in entry["levels"]}
    low, high = entry["low"], entry["high"]
    if entry["codes"] or low == high:
        return {f"{value:g}": value for value in entry["codes"] or [low]}
    sizes = 10 ** np.floor(np.log10((high - low) / count)) * np.array([1, 2, 5, 10])
    step = sizes[np.argmin(np.abs(np.log(sizes * count / (high - low))))]
    inner = step * np.arange(np.ceil(low / step + 0.3), np.floor(high / step - 0.3) + 1)
    digits = 2 - int(np.floor(np.log10(step)))
    ends = (
        float(f"{end:.3g}") if abs(end) < step else round(end, digits - 1) for end in (low, high)
    )
    values = sorted({*ends, *inner.round(digits).tolist()})
    return {f"{value + 0:g}": value for value in values}


def _marks(labels: list[str], heights: Floats) -> list[Mark]:
    return [Mark(label=label, points=h) for label, h in zip(labels, heights.tolist(), strict=True)]


def _runs(at: Floats, is_tick: Bools, heights: Floats) -> list[list[Mark]]:
    moving = np.flatnonzero(np.abs(np.diff(heights)) > 1e-12)
    rising = np.diff(heights)[moving] > 0
    turns = moving[1:][rising[1:] != rising[:-1]].tolist()
    runs = []
    for start, stop in zip([0, *turns], [*turns, len(at) - 1], strict=True):
        kept = np.union1d([start, stop], start + np.flatnonzero(is_tick[start:stop]))
        labels = [f"{at[i] + 0:g}" if is_tick[i] else f"{float(f'{at[i]:.3g}'):g}" for i in kept]
        runs.append(_marks(labels, heights[kept]))
    return _without_level_runs(runs, float(np.ptp(heights)))


def _without_level_runs(runs: list[list[Mark]], span: float) -> list[list[Mark]]:
    """A run too short to draw becomes a range of values, at the end of its neighbour."""
    kept = runs[:1]
    for run in runs[1:]:
        before = kept[-1]
        if np.ptp([mark["points"] for mark in run]) < _LEVEL_SHARE * span:
            before[-1]["label"] = _range_label(before[-1], run[-1])
        elif np.ptp([mark["points"] for mark in before]) < _LEVEL_SHARE * span:
            run[0]["label"], kept[-1] = _range_label(before[0], run[0]), run
        else:
            kept.append(run)
    return kept


def _range_label(first: Mark, last: Mark) -> str:
    return f"{first['label'].partition(' to ')[0]} to {last['label'].rpartition(' to ')[2]}"
