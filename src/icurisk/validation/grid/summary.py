"""A search's results: the ranking, the statistics of the box plots, and the verdicts."""

from typing import TypedDict

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.feature_sets.flow import Flow
from icurisk.validation.grid.conclusions import Conclusion, grid_conclusions
from icurisk.validation.grid.definition import Grid, GridDescription, Value, given_values
from icurisk.validation.grid.experiment import METRICS, RECORDED, Scores
from icurisk.validation.grid.intervals import mean_over_splits, simultaneous_intervals
from icurisk.validation.grid.search import Search, ranked
from icurisk.validation.statistics.estimates import Estimate
from icurisk.validation.statistics.metrics import Metric


class RankedSetting(TypedDict):
    setting: dict[str, Value]
    splits: int
    score: Estimate
    gap: Estimate | None
    """The best setting's score minus this one's, paired by split."""
    within_noise: bool | None
    means: Scores


class Box(TypedDict):
    value: Value
    count: int
    mean: float
    quartiles: list[float]
    whiskers: list[float]
    outliers: list[float]


class SearchSummary(TypedDict):
    grid: GridDescription
    settings: int
    experiments: int
    full_experiments: int
    resumed: int
    networks: int
    cpu_seconds: float
    best: dict[str, Value]
    ranking: list[RankedSetting]
    shared_splits: int
    boxes: dict[Metric, dict[str, list[Box]]]
    """By metric, then by axis."""
    conclusions: list[Conclusion]


class GridResults(SearchSummary):
    """What `grid` returns, and writes to results.json."""

    flow: Flow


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


def summarise(done: Search) -> SearchSummary:
    grid, table = done.grid, experiment_table(done)
    order = ranked(done.results, grid.rank_by)
    # Halving gives later splits only to good settings, which would bias their boxes upwards.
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


def _ranking(grid: Grid, table: pl.DataFrame, order: list[int]) -> list[RankedSetting]:
    by_setting = (
        table.group_by("setting")
        .agg(pl.col(*METRICS).mean(), scores=pl.col(grid.rank_by))
        .rows_by_key("setting", named=True, unique=True)
    )
    best, *others = series = [np.array(by_setting[number]["scores"]) for number in order]
    # The best was picked from them all, so the intervals must allow for every comparison.
    gaps = simultaneous_intervals([best[: len(scores)] - scores for scores in others], grid.folds)
    return [
        {
            "setting": {axis: getattr(grid.settings[number], axis) for axis in grid.axes},
            "splits": len(scores),
            "score": mean_over_splits(scores, grid.folds, lowest=0),
            "gap": gap,
            "within_noise": None if gap is None or gap["low"] is None else gap["low"] <= 0,
            "means": {name: by_setting[number][name] for name in METRICS},
        }
        for number, scores, gap in zip(order, series, [None, *gaps], strict=True)
    ]


def _boxes(grid: Grid, table: pl.DataFrame, metric: str) -> dict[str, list[Box]]:
    return {
        axis: [
            _box(value, table.filter(pl.col(axis) == str(value))[metric].to_numpy())
            for value in values
        ]
        for axis, values in grid.axes.items()
    }


def _box(value: Value, scores: Floats) -> Box:
    """Tukey's: whiskers end at the last score within 1.5 interquartile ranges of the box."""
    lower, median, upper = np.quantile(scores, (0.25, 0.5, 0.75)).tolist()
    reach = 1.5 * (upper - lower)
    near = (scores >= lower - reach) & (scores <= upper + reach)
    return {
        "value": value,
        "count": len(scores),
        "mean": float(scores.mean()),
        "quartiles": [lower, median, upper],
        "whiskers": [float(scores[near].min()), float(scores[near].max())],
        "outliers": np.unique(scores[~near].round(3)).tolist(),
    }
