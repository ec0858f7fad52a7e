"""Steinmeyer and Wiese's conclusions, each tested wherever a grid has the axes for it."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.validation.grid.definition import Grid, Value
from icurisk.validation.grid.intervals import mean_over_splits, simultaneous_intervals
from icurisk.validation.statistics.estimates import Estimate, estimate

NEGLIGIBLE = 0.01
"""A difference in the score that has no practical importance."""

Verdict = Literal["held", "did not hold", "not confirmed"]


class Conclusion(TypedDict):
    claim: str
    measure: str
    """The quantity that tests the claim. `effect` is its value."""
    effect: Estimate
    verdict: Verdict


def grid_conclusions(grid: Grid, table: pl.DataFrame) -> list[Conclusion]:
    """From an `experiment_table` in which every setting has every split, by the paper's score."""
    if "none" not in grid.axes.get("sampling", ()):
        return list(_of_architectures(grid, table))
    unsampled = pl.col("sampling") == "none"
    sensitivities = table.filter(unsampled)["sensitivity"].to_list()
    return [*_of_architectures(grid, table.filter(~unsampled)), only_survivors(sensitivities)]


def only_survivors(sensitivities: Sequence[float]) -> Conclusion:
    return {
        "claim": "Without sampling, only survivors are predicted",
        "measure": "Mean sensitivity without sampling",
        "effect": estimate(float(np.mean(sensitivities))),
        "verdict": "held" if np.mean(sensitivities) < NEGLIGIBLE else "did not hold",
    }


def _of_architectures(grid: Grid, table: pl.DataFrame) -> Iterator[Conclusion]:
    def by_split(measure: pl.Expr, **levels: Value) -> Floats:
        chosen = table.filter(**{axis: str(level) for axis, level in levels.items()})
        means = chosen.with_columns(value=measure).group_by("split").agg(pl.col("value").mean())
        return means.sort("split")["value"].to_numpy()

    def directed(claim: str, measure: str, values: Floats) -> Conclusion:
        effect = mean_over_splits(values, grid.folds)
        return {"claim": claim, "measure": measure, "effect": effect, "verdict": _positive(effect)}

    score = pl.col("minimum_score")
    deviation = (score - score.mean()).abs()
    sizes = {a: (min(v), max(v)) for a, v in grid.axes.items() if a in ("depth", "width")}
    if len(sizes) == 2:
        (shallow, deep), (narrow, wide) = sizes["depth"], sizes["width"]
        gains = [
            by_split(score, depth=depth, width=wide) - by_split(score, depth=depth, width=narrow)
            for depth in (shallow, deep)
        ]
        measure = f"Gain from {narrow} to {wide} units at depth {deep}, minus that at {shallow}"
        yield directed("Depth needs width", measure, gains[1] - gains[0])
    for axis, (least, most) in sizes.items():
        yield directed(
            f"{'Deeper' if axis == 'depth' else 'Wider'} networks are less stable",
            f"Mean absolute deviation at {axis} {most}, minus that at {least}",
            by_split(deviation, **{axis: most}) - by_split(deviation, **{axis: least}),
        )
    if "drop_rate" in grid.axes:
        least, *others = sorted(grid.axes["drop_rate"])
        changes = [by_split(score, drop_rate=r) - by_split(score, drop_rate=least) for r in others]
        most_changed = int(np.abs(np.mean(changes, axis=1)).argmax())
        rate, effect = (
            others[most_changed],
            simultaneous_intervals(changes, grid.folds)[most_changed],
        )
        yield {
            "claim": "The drop rate does nothing",
            "measure": f"Score at {rate:g}, the rate that differs most, minus that at {least:g}",
            "effect": effect,
            "verdict": _negligible(effect),
        }
    samplers = [name for name in grid.axes.get("sampling", ()) if name != "none"]
    if "under" in samplers and len(samplers) > 1:
        others_deviations = (
            by_split(deviation, sampling=name) for name in samplers if name != "under"
        )
        yield directed(
            "Under-sampling is the most consistent",
            "Mean absolute deviation of the most stable other sampler, minus that of "
            "under-sampling",
            min(others_deviations, key=lambda values: values.mean())
            - by_split(deviation, sampling="under"),
        )


def _positive(effect: Estimate) -> Verdict:
    low, high = effect["low"], effect["high"]
    if low is None or high is None or low <= 0 <= high:
        return "not confirmed"
    return "held" if low > 0 else "did not hold"


def _negligible(effect: Estimate) -> Verdict:
    low, high = effect["low"], effect["high"]
    if low is None or high is None:
        return "not confirmed"
    if low > -NEGLIGIBLE and high < NEGLIGIBLE:
        return "held"
    return "not confirmed" if low <= 0 <= high else "did not hold"
