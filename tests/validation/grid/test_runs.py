import json
import os
import signal
import socket

import joblib
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from running import icurisk_command

import icurisk
from benchmarks.grid import halving
from icurisk.errors import InputError
from icurisk.sources.simulation import simulate_registry
from icurisk.validation.grid import search
from icurisk.validation.grid.store import STORE, Store

STAYS = simulate_registry(400, seed=0)[0]
OPTIONS = {"outcome": "died", "predictors": "Age,GCS,HR,SysABP,Temp"}
GRID = {
    "sampling": ["under", "smote", "none"],
    "selector": ["chi2", "mrmr"],
    "depth": 1,
    "width": 8,
    "features": 3,
    "members": 1,
    "learning_rate": 0.01,
    "folds": 3,
    "repeats": 2,
}


def run(out=None, data=STAYS, grid=GRID, **options):
    return icurisk.grid(data, out=out, grid=grid, **OPTIONS | options)


def scores(result):
    return result.table.drop("cpu_seconds")


def stored_keys(folder):
    lines = (folder / STORE).read_text().splitlines()[1:]
    return [(record["setting"], record["split"]) for record in map(json.loads, lines)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("grid")


@pytest.fixture(scope="module")
def whole(folder):
    return run(folder, jobs=2)


@pytest.fixture
def copy(whole, folder, tmp_path):
    """A folder that holds the whole run's store."""
    (tmp_path / STORE).write_bytes((folder / STORE).read_bytes())
    return tmp_path


def test_every_experiment_runs_once_and_is_reported(whole, folder):
    assert sorted(stored_keys(folder)) == [(n, split) for n in range(6) for split in range(6)]
    assert whole.table["auroc"].mean() > 0.6
    assert whole["ranking"][0]["score"]["estimate"] == pytest.approx(
        whole.table.group_by("setting").agg(pl.col("minimum_score").mean())["minimum_score"].max()
    )
    assert (folder / "figures" / "boxes-minimum-score.svg").exists()


def test_train_takes_the_winning_setting(whole, folder):
    model = icurisk.train(STAYS, spec=folder / "best.toml").model
    steps = model.blend.learners_["network"].named_steps
    trained = {"sampling": steps["networks"].sampling, "selector": steps["select"].method}
    assert trained == whole["ranking"][0]["setting"]
    assert (steps["networks"].width, len(steps["select"].selected_)) == (8, 3)


def test_the_written_files_repeat_the_run_from_the_command_line(whole, folder, copy):
    STAYS.write_parquet(copy / "stays.parquet")
    repeat = ("--spec", folder / "study.toml", "--grid", folder / "searched.toml")
    done = icurisk_command("grid", copy / "stays.parquet", "--out", copy, *repeat)
    assert done.exit_code == 0, done.stderr
    results = json.loads((copy / "results.json").read_text())
    assert (results["resumed"], results["best"]) == (36, whole["best"])


def test_a_run_cut_inside_a_line_resumes_with_nothing_lost_or_repeated(whole, copy, monkeypatch):
    lines = (copy / STORE).read_bytes().splitlines(keepends=True)
    (copy / STORE).write_bytes(b"".join(lines[:15]) + lines[15][:40])
    prepared, prepare = [], search.scaled_fold
    monkeypatch.setattr(search, "scaled_fold", lambda *a: prepared.append(a) or prepare(*a))
    resumed = run(copy, jobs=2)
    assert resumed["resumed"] == 14
    assert (copy / STORE).read_bytes().startswith(b"".join(lines[:15]))
    assert len(stored_keys(copy)) == len(set(stored_keys(copy))) == 36
    assert len(prepared) == len({split for _, split in stored_keys(copy)[14:]})
    assert_frame_equal(scores(resumed), scores(whole), check_exact=True)


def test_halving_runs_a_part_of_the_same_experiments(whole):
    halved = run(halving=True, jobs=2)
    assert halved["experiments"] == 6 + 2 * 5
    same = scores(whole).join(halved.table, on=["setting", "split"], how="semi")
    assert_frame_equal(scores(halved), same, check_exact=True, check_row_order=False)


def test_the_benchmark_replays_halving_on_a_whole_store(whole, folder):
    as_run = halving(str(folder / STORE))[0]
    assert as_run["share of experiments"] == pytest.approx(16 / 36)
    pick = whole["ranking"][int(as_run["rank of the pick"]) - 1]["score"]["estimate"]
    assert as_run["regret"] == pytest.approx(whole["ranking"][0]["score"]["estimate"] - pick)


def test_a_store_without_results_gives_way_to_another_search(tmp_path):
    for seed in (0, 1):
        Store(tmp_path / STORE, {"grid": {}, "seed": seed, "data": ""})
    assert json.loads((tmp_path / STORE).read_text())["seed"] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": STAYS.with_columns(pl.col("Age") + 1)}, "on other data"),
        ({"data": STAYS.with_columns(pl.col("died").reverse())}, "on other data"),
        ({"grid": GRID | {"members": 2}}, "under other settings"),
        ({"grid": GRID | {"repeats": 3}}, "under other settings"),
        ({"settings": {"epochs": 5}}, "under other settings"),
        ({"seed": 1}, "under another seed"),
    ],
)
def test_it_refuses_to_resume_another_search(copy, change, message):
    before = (copy / STORE).read_bytes()
    with pytest.raises(InputError, match=message):
        run(copy, **change)
    assert (copy / STORE).read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'{"format": 1', b'{"format": 2', "version of icurisk"),
        (b'{"format"', b"format", "line 1: damaged"),
        (b'"split"', b'"splat"', "line 2: damaged.*Delete that line"),
        (b'"auroc"', b'"area"', "line 2: damaged"),
    ],
)
def test_a_damaged_or_newer_store_is_named(copy, old, new, message):
    (copy / STORE).write_bytes((copy / STORE).read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        run(copy)


def test_too_few_deaths_stop_it_before_any_work(tmp_path):
    few = STAYS.with_columns(died=pl.int_range(pl.len()) % 100 == 0)
    with pytest.raises(InputError, match=r"10 folds need.*there are 4 and 396"):
        run(tmp_path, few, GRID | {"folds": 10})
    with pytest.raises(InputError, match="SMOTE needs at least 6 deaths"):
        run(tmp_path, STAYS.with_columns(died=pl.int_range(pl.len()) % 50 == 0))
    assert not list(tmp_path.iterdir())


def test_its_own_outputs_never_replace_an_input(copy):
    (copy / "best.toml").write_text("seed = 0")
    with pytest.raises(InputError, match="also an input"):
        run(copy, spec=copy / "best.toml")


def test_a_cluster_that_loses_a_worker_gives_the_same_results(whole, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        victim, add = cluster.workers[0].pid, Store.add

        def add_and_kill(store, key, found):
            add(store, key, found)
            if len(store.results) == 4:
                os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))

        monkeypatch.setattr(Store, "add", add_and_kill)
        result = run(tmp_path, scheduler=cluster.scheduler_address)
        assert cluster.workers[0].pid != victim
    assert len(stored_keys(tmp_path)) == 36
    assert_frame_equal(scores(result), scores(whole), check_exact=True)


def test_an_address_without_a_scheduler_is_a_clear_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("icurisk.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            run(scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


def test_joblib_still_works_after_a_search():
    run(grid=GRID | {"sampling": "none", "selector": "chi2"}, jobs=2)
    assert joblib.Parallel(2)(joblib.delayed(abs)(-n) for n in range(3)) == [0, 1, 2]
