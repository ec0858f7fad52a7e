"""An output replaces only an earlier output of its kind."""

import os
import sys

import polars as pl
import pytest
from running import icurisk_command

import icurisk
from icurisk import InputError, UsageError
from icurisk.files import write_text
from icurisk.models.learners.openmp import load_lightgbm

STAYS = pl.DataFrame({"Age": [30, 50, 70, 90] * 10, "died": [0, 1, 0, 1, 1] * 8})


@pytest.mark.parametrize("content", ["stay_id,Age\n1,70\n", "row,score,risk,note,mine\n"])
def test_a_users_file_is_kept(tmp_path, content):
    mine, page = tmp_path / "b.csv", tmp_path / "b.html"
    mine.write_text(content)
    page.write_text(content)
    for write in (
        lambda: icurisk.train(STAYS, outcome="died", predictors="Age", model="logistic", out=mine),
        lambda: icurisk.score("saps2", STAYS, out=mine),
        lambda: write_text("<p>", page),
    ):
        with pytest.raises(UsageError, match=r"exists, and is not a .* that icurisk wrote"):
            write()
    assert mine.read_text() == page.read_text() == content


@pytest.mark.parametrize("name", ["s.csv", "s.parquet"])
def test_an_earlier_table_of_the_same_kind_is_replaced(tmp_path, name):
    icurisk.score("saps2", STAYS, out=tmp_path / name)
    earlier = (tmp_path / name).read_bytes()
    icurisk.score("oasis", STAYS, out=tmp_path / name)
    assert (tmp_path / name).read_bytes() != earlier


@pytest.mark.parametrize("name", ["study.toml", "results.json", "report.html"])
def test_a_report_keeps_the_users_files(tmp_path, name):
    (tmp_path / name).write_text("seed = 5\n")
    with pytest.raises(UsageError, match=f"{name} exists"):
        icurisk.evaluate(STAYS.with_columns(p=0.5), risk="p", outcome="died", out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["seed = 5\n"]


def test_no_memory_and_no_openmp_get_a_message(monkeypatch, tmp_path):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("icurisk.commands.call.read_cohort", exhausted)
    done = icurisk_command("score", "saps2", "in.csv", "--out", tmp_path / "out.csv")
    assert (done.exit_code, "memory ran out" in done.stderr) == (1, True)

    class WithoutLibrary:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [WithoutLibrary(), *sys.meta_path])
    with pytest.raises(InputError, match="brew install libomp"):
        load_lightgbm()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_an_output_that_is_written_again_stays_private(tmp_path):
    path = tmp_path / "notes.txt"
    path.touch(0o600)
    write_text("again", path)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("again", 0o600)
