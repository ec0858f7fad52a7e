import json
import shutil
import zipfile

import polars as pl
import pytest
from handmade import cohort_of
from running import icurisk_command, icurisk_process

import icurisk
from icurisk.commands.declaration import DECLARED
from icurisk.commands.public import COMMANDS
from icurisk.sources.simulation import simulate_registry

LOADED = "import sys; print('loaded', *{name.split('.')[0] for name in sys.modules})"
NO_NETWORK = """
import sys
def refuse(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(refuse)
"""


@pytest.fixture(scope="module")
def network(simulated_sets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    done = icurisk_command(
        *("train", simulated_sets / "set-a.tar.gz", "--model", "network", "--setting", "members=2"),
        *("--folds", 2, "--out", folder / "a.icurisk", "--report", folder / "train"),
    )
    assert done.exit_code == 0, done.stderr
    return folder / "a.icurisk"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_a_python_call(name):
    assert icurisk_command(name.replace("_", "-"), "--help").exit_code == 0
    assert getattr(icurisk, name).__doc__


def test_help_groups_every_command_by_job():
    text = icurisk_command("--help").output
    assert "Use a model:\n  predict " in text
    assert all(f"\n  {each.shell_name} " in text for each in DECLARED.values())


def test_help_loads_no_numerical_library():
    loaded = icurisk_process("--help", after=LOADED).stdout.split("loaded")[1].split()
    assert "typer" in loaded
    assert not {"numpy", "polars", "pydantic", "rich"} & set(loaded)


def test_predicting_needs_neither_jax_nor_the_network(network, simulated_sets, tmp_path):
    done = icurisk_process(
        *("predict", network, simulated_sets / "set-b.tar.gz", "--out", tmp_path / "risks.csv"),
        before=NO_NETWORK,
        after=LOADED,
    )
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout
    assert not {"jax", "matplotlib"} & set(done.stdout.split("loaded")[1].split())
    risks = pl.read_csv(tmp_path / "risks.csv")
    assert (risks.columns, risks.height) == (["stay_id", "risk", "prediction", "note", "hour"], 500)
    assert (risks["prediction"] == (risks["risk"] >= icurisk.load_model(network).threshold)).all()


def test_the_written_spec_repeats_the_run(network, simulated_sets, tmp_path):
    spec = network.parent / "train" / "study.toml"
    icurisk.train(simulated_sets / "set-a.tar.gz", spec=spec, out=tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == network.read_bytes()


@pytest.mark.parametrize(("letter", "overlaps"), [("a", True), ("b", False)])
def test_evaluating_on_training_stays_is_noticed(
    network, simulated_sets, tmp_path, letter, overlaps
):
    data = simulated_sets / f"set-{letter}.tar.gz"
    assert icurisk_command("evaluate", data, "--model", network, "--out", tmp_path).exit_code == 0
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["metrics"]["auroc"]["low"] < results["metrics"]["auroc"]["high"]
    assert results["overlap"]["overlaps"] == overlaps


def test_every_stay_gets_a_row_and_an_unscored_one_its_reason(logistic_file):
    stays = [{"hours_observed": 20.0}, {}, {"hours_observed": 20.0, "ongoing": True}]
    table = icurisk.predict(logistic_file, cohort_of([(1, 47, "HR", 80)], stays)).table
    assert table["risk"].is_null().to_list() == [True, False, True]
    assert table["prediction"].is_null().to_list() == [True, False, True]
    assert table["note"][0] == "left the ICU within 48 hours"
    assert table["note"][2] == "not yet observed for 48 hours"


def test_a_cohort_with_no_scorable_stay_still_gets_its_rows(logistic_file):
    table = icurisk.predict(logistic_file, cohort_of(stays=[{"hours_observed": 2.0}])).table
    assert table["risk"].to_list() == [None]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train cut/set-a.tar.gz", 1, "cut short"),
        ("train unlabelled/set-a.tar.gz", 1, "Outcomes-a.txt"),
        ("train survivors/set-a.tar.gz", 1, "0 deaths"),
        ("train absent", 1, "no such file"),
        ("train survivors/set-a.tar.gz --model netwrk", 2, "Did you mean 'network'"),
        ("train survivors/set-a.tar.gz --folds 3", 2, "--report"),
        ("predict cut/set-a.tar.gz survivors/set-a.tar.gz", 1, "not an icurisk model"),
    ],
)
def test_an_error_is_brief_and_leaves_earlier_output_whole(
    simulated_sets, tmp_path, monkeypatch, arguments, status, message
):
    monkeypatch.chdir(tmp_path)
    archive = (simulated_sets / "set-a.tar.gz").read_bytes()
    for name, content in {
        "cut": archive[:9999],
        "unlabelled": archive,
        "survivors": archive,
    }.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "set-a.tar.gz").write_bytes(content)
    outcomes = (simulated_sets / "Outcomes-a.txt").read_text().replace(",1\n", ",0\n")
    (tmp_path / "survivors" / "Outcomes-a.txt").write_text(outcomes)
    with zipfile.ZipFile(tmp_path / "out.csv", "w") as earlier_model:
        earlier_model.writestr("model.json", "earlier")
    earlier = (tmp_path / "out.csv").read_bytes()
    done = icurisk_command(*arguments.split(), "--out", "out.csv")
    assert done.exit_code == status
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert (tmp_path / "out.csv").read_bytes() == earlier


@pytest.mark.parametrize("name", ["set-a.tar.gz", "Outcomes-a.txt"])
def test_an_output_never_replaces_an_input(simulated_sets, tmp_path, name):
    folder = shutil.copytree(simulated_sets, tmp_path / "copy")
    done = icurisk_command("train", folder / "set-a.tar.gz", "--out", folder / ".." / "copy" / name)
    assert (done.exit_code, "also an input" in done.stderr) == (2, True)
    assert (folder / name).read_bytes() == (simulated_sets / name).read_bytes()


def test_the_demo_runs_offline_and_says_that_it_is_simulated(tmp_path):
    done = icurisk_process("demo", "--out", tmp_path, before=NO_NETWORK)
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout
    assert "icurisk fetch physionet2012" in done.stdout
    assert "Simulated data" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_papers_network_is_calibrated_from_set_a_to_set_b(set_a, real_data):
    model = icurisk.train(set_a, model="network").model
    result = icurisk.evaluate(real_data / "physionet2012" / "set-b.tar.gz", model=model)
    metrics = result["metrics"]
    # An empty record of set B equals one of set A, which is no overlap.
    assert (result["overlap"]["matched"], result["overlap"]["overlaps"]) == (1, False)
    assert [notice.rpartition(": ")[2] for notice in result.notices] == ["Gender (5)."]
    assert metrics["auroc"]["estimate"] >= 0.81
    assert 0.85 <= metrics["observed_expected"]["estimate"] <= 1.15
    assert 0.8 <= metrics["calibration_slope"]["estimate"] <= 1.25


def test_a_tables_units_do_not_carry_over_to_an_export(tmp_path):
    table = simulate_registry(300)[0]
    in_fahrenheit = table.with_columns(pl.col("Temp") * 1.8 + 32)
    units = {"Temp": {"variable": "Temp", "unit": "°F"}}
    models = [
        icurisk.train(table, model="gam", set="saps2", outcome="died").model,
        icurisk.train(
            in_fahrenheit, model="gam", set="saps2", outcome="died", variables=units
        ).model,
    ]
    icurisk.simulate(stays=60, layout="export", out=tmp_path / "export")
    celsius, fahrenheit = (icurisk.predict(m, tmp_path / "export").table["risk"] for m in models)
    assert celsius.count() > 40
    assert fahrenheit.to_list() == pytest.approx(celsius.to_list(), abs=1e-3)
