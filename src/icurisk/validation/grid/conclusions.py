"""Steinmeyer and Wiese's conclusions, each tried wherever a grid has the axes for it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.validation.estimates import Estimate, estimate
from icurisk.validation.grid.definition import Grid
from icurisk.validation.grid.noise import all_at_once, over_splits

NEGLIGIBLE = 0.01
"""A difference in the score that would change nobody's choice."""

HELD, FAILED, UNDECIDED = "held", "did not hold", "not confirmed"

Conclusion = dict[str, Any]
"""A `claim`, the `measure` that tries it, that measure's `effect`, and the `verdict`."""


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
        "verdict": HELD if np.mean(sensitivities) < NEGLIGIBLE else FAILED,
    }


def _of_architectures(grid: Grid, table: pl.DataFrame) -> Iterator[Conclusion]:
    def by_split(measure: pl.Expr, **levels: Any) -> Floats:
        chosen = table.filter(**{axis: str(level) for axis, level in levels.items()})
        means = chosen.with_columns(value=measure).group_by("split").agg(pl.col("value").mean())
        return means.sort("split")["value"].to_numpy()

    def directed(claim: str, measure: str, values: Floats) -> Conclusion:
        effect = over_splits(values, grid.folds)
        return {"claim": claim, "measure": measure, "effect": effect, "verdict": _positive(effect)}

    score = pl.col("minimum_score")
    scatter = (score - score.mean()).abs()
    sizes = {a: (min(v), max(v)) for a, v in grid.axes.items() if a in ("depth", "width")}
    if len(sizes) == 2:
        (shallow, deep), (narrow, wide) = sizes["depth"], sizes["width"]
        gains = [
            by_split(score, depth=depth, width=wide) - by_split(score, depth=depth, width=narrow)
            for depth in (shallow, deep)
        ]
        measure = f"Gain from {narrow} to {wide} units at depth {deep}, less that at {shallow}"
        yield directed("Depth needs width", measure, gains[1] - gains[0])
    for axis, (least, most) in sizes.items():
        yield directed(
            f"{'Deeper' if axis == 'depth' else 'Wider'} networks are less stable",
            f"Scatter at {axis} {most}, less that at {least}",
            by_split(scatter, **{axis: most}) - by_split(scatter, **{axis: least}),
        )
    if "drop_rate" in grid.axes:
        least, *others = sorted(grid.axes["drop_rate"])
        changes = [by_split(score, drop_rate=r) - by_split(score, drop_rate=least) for r in others]
        most_changed = int(np.abs(np.mean(changes, axis=1)).argmax())
        rate, effect = others[most_changed], all_at_once(changes, grid.folds)[most_changed]
        yield {
            "claim": "The drop rate does nothing",
            "measure": f"Score at {rate:g}, the rate that differs most, less that at {least:g}",
            "effect": effect,
            "verdict": _negligible(effect),
        }
    samplers = [name for name in grid.axes.get("sampling", ()) if name != "none"]
    if "under" in samplers and len(samplers) > 1:
        rivals = (by_split(scatter, sampling=name) for name in samplers if name != "under")
        yield directed(
            "Under-sampling is the most consistent",
            "Scatter of the steadiest other sampler, less that of under-sampling",
            min(rivals, key=lambda values: values.mean()) - by_split(scatter, sampling="under"),
        )


def _positive(effect: Estimate) -> str:
    low, high = effect["low"], effect["high"]
    if low is None or high is None or low <= 0 <= high:
        return UNDECIDED
    return HELD if low > 0 else FAILED


def _negligible(effect: Estimate) -> str:
    low, high = effect["low"], effect["high"]
    if low is None or high is None:
        return UNDECIDED
    if low > -NEGLIGIBLE and high < NEGLIGIBLE:
        return HELD
    return UNDECIDED if low <= 0 <= high else FAILED
