"""A kill at any step leaves all the old outputs or all the new."""

import os
import shutil
from itertools import count

import pytest

import icurisk
from icurisk.files import staging, together, write_text
from icurisk.report import writing
from icurisk.sources.simulation import simulate_registry
from icurisk.spec import load_spec

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links")


def write(root, run):
    with together():
        write_text(run, root / "models" / "model")
        writing.write_report(run, {"run": run}, load_spec(outcome=run), root / "report")
        write_text(run, root / "held-out.csv")


def seen(root):
    """What a reader finds."""
    files = {str(p.relative_to(root)): p for p in root.rglob("*") if p.is_file()}
    return {name: p.read_bytes() for name, p in files.items() if ".partial" not in name}


@pytest.fixture
def pages(monkeypatch):
    def render(run, _):
        return f"Made with icurisk {run}", {f"figures/{run}.svg": run, "tables/both.csv": run}

    monkeypatch.setattr(writing, "render", render)


def after_each_step(monkeypatch, look):
    """Call `look` wherever a SIGKILL could fall between two changes to the folders."""
    looking = []

    def watched(original):
        def step(*arguments, **keywords):
            original(*arguments, **keywords)
            if not looking:
                looking.append(True)
                look()
                looking.clear()

        return step

    for name in ("replace", "rename", "unlink", "rmdir", "link"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))


def test_a_kill_at_any_step_leaves_one_whole_run(tmp_path, monkeypatch, pages):
    root, numbers = tmp_path / "live", count()
    write(root, "old")
    (root / "report" / "figures" / "mine.svg").write_text("mine")
    old = seen(root)
    with monkeypatch.context() as patch:
        after_each_step(
            patch, lambda: shutil.copytree(root, tmp_path / f"{next(numbers):03}", symlinks=True)
        )
        write(root, "new")
    new, killed = seen(root), sorted(tmp_path.glob("[0-9]*"))
    assert new["report/figures/mine.svg"] == b"mine"
    assert "report/figures/old.svg" not in new
    assert {[old, new].index(seen(each)) for each in killed} == {0, 1}

    live = staging._is_running
    for each in killed:
        # The next run may write to only one of the folders, and must not damage the others.
        before = seen(each)
        monkeypatch.setattr(staging, "_is_running", lambda _: False)
        for folder in ("report", "models") if int(each.name) % 2 else ("models", "report"):
            write_text("other", each / folder / "other")
            (each / folder / "other").unlink()
            assert seen(each) == before
        monkeypatch.setattr(staging, "_is_running", live)
        write(each, "new")
        assert seen(each) == new
        assert not [p for p in each.rglob("*") if p.is_symlink() and ".partial" not in str(p)]


def test_a_file_system_without_links_still_gets_the_outputs(tmp_path, monkeypatch, pages):
    def refuse(*_, **__):
        raise PermissionError

    write(tmp_path / "plain", "new")
    monkeypatch.setattr(os, "symlink", refuse)
    for run in ("old", "new"):
        write(tmp_path / "stick", run)
    assert seen(tmp_path / "stick") == seen(tmp_path / "plain")
    assert not list(tmp_path.rglob("*.partial"))


def test_train_changes_its_three_outputs_at_once(tmp_path, monkeypatch, pages):
    monkeypatch.setattr(
        writing, "render", lambda page, _: (f"Made with icurisk {page.summary}", {})
    )
    outputs = {"out": tmp_path / "m", "report": tmp_path / "r", "held_out": tmp_path / "h.csv"}
    options = {"outcome": "died", "formula": "Age", "folds": 2, "repeats": 1, **outputs}
    icurisk.train(simulate_registry(200, 0)[0], **options)
    old, states = seen(tmp_path), []
    after_each_step(monkeypatch, lambda: states.append(seen(tmp_path)))
    icurisk.train(simulate_registry(200, 1)[0], **options)
    assert {[old, seen(tmp_path)].index(state) for state in states} == {0, 1}
