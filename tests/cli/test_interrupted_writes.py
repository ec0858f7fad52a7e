"""Ctrl-C, a kill or a full disk during any write leaves the earlier output whole."""

import os
from itertools import product

import pytest
from running import icurisk_command, icurisk_process

import icurisk

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# Each strikes once the new content is written and before it replaces the old.
SIGNAL = "import os, signal; os.fsync = lambda _: signal.raise_signal(signal.{})"
FAULTS = {
    "ctrl-c": SIGNAL.format("SIGINT"),
    "kill": SIGNAL.format("SIGKILL"),
    "full disk": "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))",
}
WRITES = {
    "csv": "score saps2 {data} --out {out}/scores.csv",
    "parquet": "score saps2 {data} --out {out}/scores.parquet",
    "model": "train {data} --outcome died --model saps2 --out {out}/model",
    "report": "evaluate {data} --outcome died --risk risk --out {out}",
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    from icurisk.sources.simulation import simulate_registry

    folder = tmp_path_factory.mktemp("tables")
    for seed in (0, 1):
        table, risk = simulate_registry(300, seed)
        table.with_columns(risk=risk).write_csv(folder / f"{seed}.csv")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("write", "fault"), [*product(WRITES, FAULTS), ("csv", "terminate")])
def test_the_earlier_output_survives(tables, tmp_path, write, fault):
    def arguments(seed):
        return [w.format(data=tables / f"{seed}.csv", out=tmp_path) for w in WRITES[write].split()]

    assert icurisk_command(*arguments(0)).exit_code == 0
    earlier = contents(tmp_path)
    done = icurisk_process(*arguments(1), before=FAULTS.get(fault, SIGNAL.format("SIGTERM")))
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    after = contents(tmp_path)
    if fault == "kill":
        after = {path: content for path, content in after.items() if path.suffix != ".partial"}
    assert after == earlier
    if fault == "kill":
        assert icurisk_command(*arguments(0)).exit_code == 0
        assert contents(tmp_path) == earlier
    if fault == "full disk":
        assert "cannot be written" in done.stderr


def test_a_new_report_removes_only_the_earlier_reports_attachments(tables, tmp_path):
    given = {"outcome": "died", "risk": "risk", "out": tmp_path}
    icurisk.evaluate(tables / "0.csv", incumbent="saps2", **given)
    (tmp_path / "figures" / "mine.svg").write_text("mine")
    earlier = set(contents(tmp_path))
    icurisk.evaluate(tables / "0.csv", **given)
    assert set(contents(tmp_path)) < earlier
    assert (tmp_path / "figures" / "mine.svg").exists()


def test_the_locale_and_time_zone_change_nothing(tables, tmp_path):
    places = {
        "here": {"TZ": "UTC"},
        "there": {
            "TZ": "Pacific/Chatham",
            "LC_ALL": "C",
            "PYTHONUTF8": "0",
            "PYTHONCOERCECLOCALE": "0",
        },
    }
    for name, environment in places.items():
        done = icurisk_process(
            *("audit", tables / "0.csv", "--outcome", "died", "--risk", "risk", "--site", "site"),
            *("--date", "date", "--out", tmp_path / name),
            environment=environment,
        )
        assert done.returncode == 0, done.stderr
    assert sorted(contents(tmp_path / "here").values()) == sorted(
        contents(tmp_path / "there").values()
    )
