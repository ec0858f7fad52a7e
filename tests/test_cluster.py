"""`--scheduler` changes where partitions and folds run, and no result."""

import pytest
from polars.testing import assert_frame_equal

import icurisk
from icurisk import parallel
from icurisk.errors import UsageError
from icurisk.sources.engine import runs

pytestmark = pytest.mark.usefixtures("figures_not_saved")


def test_partitions_and_folds_run_on_the_cluster_with_the_same_results(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(runs, "PARTITION_EVENTS", 50_000)
    data = tmp_path / "export"
    icurisk.simulate(stays=250, layout="export", out=data)
    options = {"cache": tmp_path / "cache", "set": "steinmeyer"}

    def run(**more):
        table = icurisk.features(data, **options, **more).table
        found = icurisk.train(
            data, model="logistic", folds=2, report=tmp_path / "report", **options, **more
        )
        return table, found.data

    table, results = run()
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **settings) as cluster:
        remote_table, remote_results = run(scheduler=cluster.scheduler_address)
        tasks = cluster.scheduler.task_prefixes[parallel._on_worker.__name__.strip("_")]
        # Three partitions for each of the two commands, and two folds.
        assert tasks.state_counts["memory"] >= 8
    assert_frame_equal(remote_table, table, check_exact=True)
    assert remote_results == results


def test_a_spec_cannot_name_a_scheduler():
    with pytest.raises(UsageError, match="no option 'scheduler'"):
        icurisk.features("anything", spec={"scheduler": "tcp://127.0.0.1:1"})
