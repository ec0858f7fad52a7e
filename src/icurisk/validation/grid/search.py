"""Running a grid's experiments, all of them or by successive halving."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from hashlib import sha256
from math import ceil
from pathlib import Path
from statistics import fmean

import numpy as np

from icurisk.cluster import current_cluster
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.network.sampling import check_enough
from icurisk.models.network.setting import Setting
from icurisk.progress import progress
from icurisk.spec import RunOptions, ValidationOptions
from icurisk.validation.grid.definition import Grid
from icurisk.validation.grid.experiment import (
    Fold,
    ScoreName,
    Scores,
    run_experiment,
    scaled_fold,
    selected_folds,
    selection_key,
)
from icurisk.validation.grid.store import Identity, Key, Store
from icurisk.validation.grid.workers import Workers, cluster_workers, local_workers
from icurisk.validation.splits import Split, plan_splits

Results = Mapping[Key, Scores]

# The share of the splits that a setting has seen after each round. One setting in three goes on.
_ROUNDS = (0.05, 0.1, 0.2, 0.5, 1.0)
_KEPT = 1 / 3


@dataclass(frozen=True)
class Search:
    grid: Grid
    results: Results
    resumed: int
    """How many of the results an earlier run had stored."""


def search(
    data: Dataset,
    grid: Grid,
    options: RunOptions,
    path: Path | None = None,
    halving: bool = False,
) -> Search:
    """Run the experiments that the store at `path` does not hold yet."""
    splits = plan_splits(
        data, ValidationOptions(folds=grid.folds, repeats=grid.repeats, seed=options.seed)
    ).splits
    died = data.died
    for sampling in {setting.sampling for setting in grid.settings}:
        for split in splits:
            check_enough(died[split.train], sampling)
    identity: Identity = {
        "grid": grid.described(),
        "seed": options.seed,
        "data": _fingerprint(data, splits),
    }
    store = Store(path, identity)
    earlier, cluster = set(store.results), current_cluster()

    def results_of(keys: Sequence[Key]) -> Results:
        missing = [key for key in keys if key not in store.results]
        if missing:
            total, left = (sum(_cost(grid.settings[s]) for s, _ in ks) for ks in (keys, missing))
            with (
                cluster_workers(cluster) if cluster else local_workers(options.jobs) as workers,
                progress(f"{len(keys):,} experiments", total, total - left) as advance,
            ):
                tasks = _tasks(data, grid, splits, missing, options.seed, workers)
                for key, scores in _completed(tasks, workers):
                    store.add(key, scores)
                    advance(_cost(grid.settings[key[0]]))
        return {key: store.results[key] for key in keys}

    every = range(len(grid.settings))
    results = halved(grid, results_of) if halving else results_of(_keys(every, grid.splits))
    return Search(grid, results, len(earlier & set(results)))


def halved(grid: Grid, results_of: Callable[[Sequence[Key]], Results]) -> Results:
    """Try every setting on a few splits, and the best third of those on more splits, and so on."""
    remaining: Sequence[int] = range(len(grid.settings))
    results: dict[Key, Scores] = {}
    for splits in sorted({ceil(share * grid.splits) for share in _ROUNDS}):
        latest = results_of(_keys(remaining, splits))
        results |= latest
        remaining = ranked(latest, grid.rank_by)[: max(2, ceil(len(remaining) * _KEPT))]
    return results


def ranked(results: Results, metric: ScoreName) -> list[int]:
    """Settings from best to worst: by how many splits they lasted, then by their mean score."""
    scores = defaultdict(list)
    for (setting, _), found in sorted(results.items()):
        scores[setting].append((found[metric] or 0.0, found["auroc"] or 0.0))

    def sort_key(setting: int) -> tuple[float, ...]:
        # A vote on one fold takes few values, so the AUROC breaks the many ties.
        return len(scores[setting]), *map(fmean, zip(*scores[setting], strict=True))

    return sorted(scores, key=sort_key, reverse=True)


def _keys(settings: Iterable[int], splits: int) -> list[Key]:
    return [(setting, split) for setting in settings for split in range(splits)]


def _cost(setting: Setting) -> float:
    """Roughly in proportion to an experiment's time, to estimate the time left."""
    return setting.members * (setting.depth * 1000 + (setting.depth - 1) * setting.width**2)


def _fingerprint(data: Dataset, splits: Sequence[Split]) -> str:
    # Single precision hides last-digit differences between machines.
    values = np.nan_to_num(data.features.values, nan=np.inf).astype("<f4") + 0
    digest = sha256(values.tobytes())
    for numbers in (data.died, *(split.test for split in splits)):
        digest.update(numbers.astype("<i8").tobytes())
    return digest.hexdigest()


def _tasks(
    data: Dataset,
    grid: Grid,
    splits: Sequence[Split],
    keys: Sequence[Key],
    seed: int,
    workers: Workers,
) -> Iterator[tuple[Key, tuple[Fold, Setting, int]]]:
    """Split by split, so that each is prepared once and few are in memory at a time."""
    by_split: dict[int, dict[int, Setting]] = defaultdict(dict)
    for setting, split in keys:
        by_split[split][setting] = grid.settings[setting]
    for split, settings in sorted(by_split.items()):
        folds = selected_folds(scaled_fold(data, splits[split], seed), settings.values())
        shared = {selection: workers.share(fold) for selection, fold in folds.items()}
        # All settings share a split's seed, which reduces the noise in their differences.
        split_seed = int(np.random.default_rng([seed, split]).integers(2**31))
        # The longest go first, so that no core waits long for the last.
        for number in sorted(settings, key=lambda n: -_cost(grid.settings[n])):
            chosen = settings[number]
            yield (number, split), (shared[selection_key(chosen)], chosen, split_seed)


def _completed(
    tasks: Iterator[tuple[Key, tuple[Fold, Setting, int]]], workers: Workers
) -> Iterator[tuple[Key, Scores]]:
    running: dict[Future[Scores], Key] = {}

    def finished(timeout: float | None) -> Iterator[tuple[Key, Scores]]:
        for future in wait(running, timeout, FIRST_COMPLETED).done:
            yield running.pop(future), future.result()

    for key, arguments in tasks:
        running[workers.executor.submit(run_experiment, *arguments)] = key
        yield from finished(None if len(running) >= workers.queue else 0)
    while running:
        yield from finished(None)
