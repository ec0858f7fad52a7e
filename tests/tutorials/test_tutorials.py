"""The tutorials' own commands, run as they are written."""

import json
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest
from running import icurisk_command

import icurisk

TUTORIALS = Path(__file__).parents[2] / "docs" / "tutorials"


def blocks(page, language):
    text = (TUTORIALS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(page):
    return [shlex.split(line)[1:] for block in blocks(page, "sh") for line in block.splitlines()]


def run(arguments):
    done = icurisk_command(*arguments)
    assert done.exit_code == 0, (arguments, done.stderr)


def results(folder):
    return json.loads(Path(folder, "results.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("figures_not_saved")
def test_the_registry_tutorial():
    shutil.copytree(TUTORIALS / "example", "example")
    Path("study.toml").write_text(blocks("registry.md", "toml")[0], encoding="utf-8")
    for arguments in commands("registry.md"):
        run(arguments)
    assert results("published")["metrics"]["observed_expected"]["high"] < 0.8
    assert results("custom")["metrics"]["observed_expected"]["estimate"] == pytest.approx(
        1, abs=0.02
    )
    assert results("audit")["flow"]["simulated"]
    worst = max(results("audit")["sites"], key=lambda site: site["smr"]["low"])
    assert worst["site"] == "Klinik 03"
    slowest = max(results("annual")["sites"], key=lambda site: site["sru"]["low"])
    assert (slowest["site"], slowest["los"]["verdict"]) == ("Klinik 05", "above 99.8")
    assert "Klinik 03" in Path("annual/units/report-klinik-03.html").read_text(encoding="utf-8")


def test_the_paper_tutorial():
    Path("study.toml").write_text(blocks("paper.md", "toml")[0], encoding="utf-8")
    for arguments in commands("paper.md"):
        run(arguments)
    assert results("description")["table_one"]["stays"] == results("paper")["stays"] == 800
    for name in ("figures/calibration.pdf", "figures/nomogram.png", "calculator.html"):
        assert Path("paper", name).stat().st_size > 1000
    assert "Standardised difference" in Path("paper/tables.html").read_text(encoding="utf-8")
    assert len(Path("held-out.csv").read_text(encoding="utf-8").splitlines()) == 801
    names = {}
    exec(blocks("paper.md", "python")[0], names)
    assert names["result"].table["model"].to_list() == ["rcs(Age, 4) + GCS", "forest"]


def test_the_research_tutorial(real_data):
    for arguments in commands("research.md"):
        if arguments[0] == "fetch":
            # Tests stay offline, and `fetch` has tests of its own against a local server.
            Path(arguments[-1]).symlink_to(real_data / arguments[1], target_is_directory=True)
        else:
            run([*arguments, *["--setting", "effort=0.02"] * (arguments[0] == "train")])
    flow = results("external")["flow"]
    assert (flow["read"], flow["stays"], flow["deaths"]) == (140, 74, 12)
    assert list(Path("external/figures").glob("*.svg"))
    assert "31316840" in Path("stay.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("figures_not_saved")
def test_the_research_tutorial_in_a_notebook(real_data, monkeypatch):
    monkeypatch.setattr(icurisk, "fetch", lambda name: Path(name).symlink_to(real_data / name))
    monkeypatch.setattr(icurisk, "train", partial(icurisk.train, settings={"effort": 0.02}))
    names = {}
    for block in blocks("research.md", "python"):
        exec(block, names)
    assert results("eicu")["incumbent"]
    assert set(names["risks"].drop_nulls("risk")["hour"]) == {24}


@pytest.mark.usefixtures("figures_not_saved")
def test_the_notebook_tutorial(capsys):
    names = {}
    for block in blocks("notebook.md", "python"):
        exec(block, names)
    assert "<table" in names["risks"]._repr_html_()
    assert "srcdoc" in names["report"]._repr_html_()
    aurocs = [float(line.split()[0]) for line in capsys.readouterr().out.splitlines()]
    assert len(aurocs) == 3
    assert min(aurocs) > 0.7
