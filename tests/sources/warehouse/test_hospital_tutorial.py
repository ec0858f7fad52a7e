"""The hospital tutorial's commands on a real PostgreSQL, with fewer stays and a quicker model."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest
from running import icurisk_command

pytestmark = pytest.mark.usefixtures("figures_not_saved")

TUTORIALS = Path(__file__).parents[3] / "docs" / "tutorials"


def test_the_hospital_tutorial(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in server.items():
        monkeypatch.setenv(f"PG{name.upper()}", str(value))
    shutil.copy(TUTORIALS / "practice.sql", ".")
    page = (TUTORIALS / "hospital.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    script = script.replace("--stays 1500", "--stays 400")
    script = script.replace("icurisk train", "icurisk train --setting effort=0.02")
    for program, *arguments in map(shlex.split, script.splitlines()):
        if program == "icurisk":
            done = icurisk_command(*arguments)
            assert done.exit_code == 0, (arguments, done.stderr)
        else:
            subprocess.run([program, *arguments], check=True)
    results = json.loads(Path("validation/results.json").read_text(encoding="utf-8"))
    assert results["incumbent"]
    assert results["by_hour"]["alerts"]
    ward = Path("ward.html").read_text(encoding="utf-8")
    assert all(str(stay) in ward for stay in pl.read_csv("today/stays.csv")["stay_id"])
    assert (pl.read_csv("course.csv")["hour"].drop_nulls() % 6 == 0).all()
