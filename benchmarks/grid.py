"""The grid search on challenge set A, from the folder that ICURISK_DATA names.

`grid` sets its cost against bare training, and two cores against one. `grid:halving:FILE` replays
halving on the `experiments.jsonl` of a whole run. `grid:shuffled` cross-validates every model on
shuffled outcomes.
"""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import seconds
from icurisk.models.network.architecture import SoftmaxPerceptron
from icurisk.models.network.losses import soft_f1
from icurisk.models.network.sampling import resampled
from icurisk.models.network.setting import Setting
from icurisk.models.recipes import MODELS, get_recipe
from icurisk.models.training import training_data
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec
from icurisk.validation.grid.definition import Grid
from icurisk.validation.grid.experiment import scaled_fold, selected_folds
from icurisk.validation.grid.search import halved, ranked, search
from icurisk.validation.grid.store import STORE, read_store
from icurisk.validation.grid.workers import local_workers
from icurisk.validation.performance import performance
from icurisk.validation.resampling import held_out_risks
from icurisk.validation.splits import plan_splits

# Cheaper on average than the paper's grid, so that overhead weighs more here than there.
AXES = {"depth": (2, 6), "width": (20, 100), "sampling": ("under", "over", "smote")}
SAMPLE = Grid(Setting(), AXES, folds=5, repeats=1)


def set_a():
    return read_cohort(Path(os.environ["ICURISK_DATA"]) / "physionet2012" / "set-a.tar.gz", Spec())


def bare_seconds(fold, grid):
    """Only the trainer's calls, for one split of the grid."""
    from icurisk.models.network.trainer import train

    total, rng = 0.0, np.random.default_rng(0)
    for setting in grid.settings:
        values, died = resampled(fold.train, fold.train_died, setting.sampling, rng)
        network = SoftmaxPerceptron((setting.width,) * setting.depth, 0.05)
        schedule = setting.ensemble(0).schedule(len(died))
        train(network, soft_f1, values, died, replace(schedule, steps=1), rng)
        start = time.perf_counter()
        for _ in range(setting.members):
            train(network, soft_f1, values, died, schedule, rng)
        total += time.perf_counter() - start
    return total


def grid_seconds(data, jobs):
    """Preparing folds, sampling, training, scoring and storing, on workers that have started."""
    search(data, replace(SAMPLE, base=Setting(members=1, epochs=1)), Spec(jobs=jobs))
    with tempfile.TemporaryDirectory() as folder:
        return seconds(lambda: search(data, SAMPLE, Spec(jobs=jobs), Path(folder) / STORE), 1)


def speed():
    data = training_data(set_a(), get_recipe("network"), Spec())
    one = grid_seconds(data, 1)
    bare = 0.0
    with local_workers(1) as workers:
        for split in plan_splits(data, Spec(folds=SAMPLE.folds)).splits:
            (fold,) = selected_folds(scaled_fold(data, split, 0), SAMPLE.settings).values()
            bare += workers.executor.submit(bare_seconds, fold, SAMPLE).result()
    two = grid_seconds(data, 2)
    return [
        {
            "experiments": len(SAMPLE.settings) * SAMPLE.splits,
            "bare training, s": bare,
            "one core, s": one,
            "overhead, %": 100 * (one / bare - 1),
            "two cores, s": two,
            "speed-up": one / two,
        }
    ]


def halving(*path):
    """Regret is the lag of the pick's mean over all splits behind the best such mean."""
    header, results, _ = read_store(Path(":".join(path)))
    described = header["grid"]
    axes = {name: tuple(values) for name, values in described["axes"].items()}
    grid = Grid(Setting(**described["fixed"]), axes, described["folds"], described["repeats"])
    scores, cost = (
        np.array(
            [[results[n, s][name] for s in range(grid.splits)] for n in range(len(grid.settings))]
        )
        for name in (grid.rank_by, "cpu_seconds")
    )
    regrets = scores.mean(axis=1).max() - scores.mean(axis=1)
    replays = []
    for first in range(grid.splits):
        order = np.roll(np.arange(grid.splits), -first).tolist()
        done = halved(
            grid, lambda keys, order=order: {(n, s): results[n, order[s]] for n, s in keys}
        )
        regret = regrets[ranked(done, grid.rank_by)[0]]
        work = sum(cost[n, order[s]] for n, s in done) / cost.sum()
        replays.append((len(done) / cost.size, work, regret, 1 + (regrets < regret).sum()))
    names = ("share of experiments", "share of CPU time", "regret", "rank of the pick")
    cases = {
        "as run": replays[0],
        "median over the split that comes first": np.median(replays, axis=0),
        "worst of those": np.max(replays, axis=0),
        "a setting drawn at random": (0, 0, regrets.mean(), (len(regrets) + 1) / 2),
    }
    return [
        {"case": case, **dict(zip(names, map(float, values), strict=True))}
        for case, values in cases.items()
    ]


def shuffled():
    cohort = set_a()
    stays = cohort.stays
    outcomes = ("died", "death_hours", "hospital_days", "survival_days")
    moved = stays.select(pl.col(*outcomes))[np.random.default_rng(0).permutation(stays.height)]
    cohort, rows = replace(cohort, stays=stays.with_columns(moved)), []
    for name in MODELS:
        recipe = get_recipe(name)
        if name == "saps2":  # The published equation learns nothing, and needs all its items.
            continue
        data = training_data(cohort, recipe, Spec())
        held_out = held_out_risks(recipe, data, Spec())
        rows.append(
            {"model": name, **performance(data.died[held_out.rows], held_out.risks)["auroc"]}
        )
    return rows


def run(part="speed", *arguments):
    return {"speed": speed, "halving": halving, "shuffled": shuffled}[part](*arguments)
