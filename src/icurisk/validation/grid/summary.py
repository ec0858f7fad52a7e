"""A search's results as plain data: the ranking, the box plots' figures and the verdicts."""

from typing import Any

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.validation.grid.conclusions import grid_conclusions
from icurisk.validation.grid.definition import Grid, given_values
from icurisk.validation.grid.experiment import METRICS, RECORDED
from icurisk.validation.grid.noise import all_at_once, over_splits
from icurisk.validation.grid.search import Search, ranked


def experiment_table(done: Search) -> pl.DataFrame:
    """A row for each experiment, with its setting's values on the axes."""
    grid = done.grid
    rows = [
        {"setting": number, "split": split}
        | {axis: str(getattr(grid.settings[number], axis)) for axis in grid.axes}
        | {name: scores[name] for name in RECORDED}
        for (number, split), scores in sorted(done.results.items())
    ]
    return pl.DataFrame(rows, schema_overrides=dict.fromkeys(METRICS, pl.Float64))


def summarise(done: Search) -> dict[str, Any]:
    grid, table = done.grid, experiment_table(done)
    order = ranked(done.results, grid.rank_by)
    # Halving gives later splits only to good settings, which would flatter their boxes.
    shared = table.filter(pl.len().over("split") == len(grid.settings))
    return {
        "grid": grid.described() | {"rank_by": grid.rank_by},
        "settings": len(grid.settings),
        "experiments": table.height,
        "full_experiments": len(grid.settings) * grid.splits,
        "resumed": done.resumed,
        "networks": sum(grid.settings[number].members for number, _ in done.results),
        "cpu_seconds": float(table["cpu_seconds"].sum()),
        "best": given_values(grid.settings[order[0]]),
        "ranking": _ranking(grid, table, order),
        "shared_splits": shared["split"].n_unique(),
        "boxes": {name: _boxes(grid, shared, name) for name in (grid.rank_by, "auroc")},
        "conclusions": grid_conclusions(grid, shared),
    }


def _ranking(grid: Grid, table: pl.DataFrame, order: list[int]) -> list[dict[str, Any]]:
    """`gap` is each setting's lag behind the best on the same splits."""
    by_setting = (
        table.group_by("setting")
        .agg(pl.col(*METRICS).mean(), scores=pl.col(grid.rank_by))
        .rows_by_key("setting", named=True, unique=True)
    )
    best, *others = series = [np.array(by_setting[number]["scores"]) for number in order]
    # The best was picked from them all, so the intervals must allow for every comparison.
    gaps = all_at_once([best[: len(scores)] - scores for scores in others], grid.folds)
    return [
        {
            "setting": {axis: getattr(grid.settings[number], axis) for axis in grid.axes},
            "splits": len(scores),
            "score": over_splits(scores, grid.folds),
            "gap": gap,
            "within_noise": None if gap is None or gap["low"] is None else gap["low"] <= 0,
            "means": {name: by_setting[number][name] for name in METRICS},
        }
        for number, scores, gap in zip(order, series, [None, *gaps], strict=True)
    ]


def _boxes(grid: Grid, table: pl.DataFrame, metric: str) -> dict[str, list[dict[str, Any]]]:
    return {
        axis: [
            {"value": value} | _box(table.filter(pl.col(axis) == str(value))[metric].to_numpy())
            for value in values
        ]
        for axis, values in grid.axes.items()
    }


def _box(scores: Floats) -> dict[str, Any]:
    """Tukey's: whiskers end at the last score within one and a half boxes of the box."""
    lower, median, upper = np.quantile(scores, (0.25, 0.5, 0.75)).tolist()
    reach = 1.5 * (upper - lower)
    near = (scores >= lower - reach) & (scores <= upper + reach)
    return {
        "count": len(scores),
        "mean": float(scores.mean()),
        "quartiles": [lower, median, upper],
        "whiskers": [float(scores[near].min()), float(scores[near].max())],
        "outliers": np.unique(scores[~near].round(3)).tolist(),
    }
