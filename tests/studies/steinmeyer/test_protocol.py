import shutil

import numpy as np
import pytest

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.steinmeyer.preparation import candidate_columns
from icurisk.models.network.setting import Setting
from icurisk.models.recipes import get_recipe
from icurisk.models.training import training_data
from icurisk.report.html import render
from icurisk.report.studies.steinmeyer import steinmeyer_page
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec, load_spec
from icurisk.studies.steinmeyer import read_sets, reproduce_steinmeyer, trials
from icurisk.studies.steinmeyer.published import PUBLISHED
from icurisk.validation.grid.experiment import Fold, scaled_fold
from icurisk.validation.splits import Split

QUICK = {"depth": 1, "width": 8, "members": 1, "learning_rate": 0.01, "drop_rate": 0}
SPEC = load_spec(settings=QUICK, repeats=2, folds=2, jobs=2)


@pytest.fixture(scope="module")
def three_sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets") / "challenge"
    icurisk.simulate(stays=300, out=folder, sets="a,b,c", archive=True)
    return folder


@pytest.fixture
def _small_corners(monkeypatch):
    monkeypatch.setattr(trials, "_CORNERS", {"depth": (1,), "width": (8,), "drop_rate": (0, 0.1)})


@pytest.mark.usefixtures("_small_corners")
def test_three_sets_give_both_published_rows_and_what_the_paper_left_out(three_sets):
    results = reproduce_steinmeyer(read_sets(three_sets, SPEC), SPEC)
    cases = [(row["case"], row["training_stays"], row["test_stays"]) for row in results["results"]]
    assert cases == [("A to C", 300, 300), ("A + B to C", 600, 300)]
    assert [row["published"]["accuracy"] for row in results["results"]] == [0.726, 0.748]
    assert results["results"][1]["metrics"]["auroc"]["estimate"] > 0.6
    assert results["grid"]["experiments"] == 6 * 4

    units = {row["unit"]: row["metrics"] for row in results["chen_and_yang"]["units"]}
    assert units["log-sigmoid"]["sensitivity"]["high"] == 0 < units["sigmoid"]["sensitivity"]["low"]
    mrmr = results["rankings"]["mrmr"]
    assert min(mrmr["scores"][: mrmr["kept"]]) >= -0.005 > mrmr["scores"][mrmr["kept"]]

    at_half = results["thresholds"]["f1"]["threshold"].index(0.5)
    sensitivity = results["results"][0]["metrics"]["sensitivity"]["estimate"]
    assert results["thresholds"]["f1"]["sensitivity"][at_half] == pytest.approx(sensitivity)
    assert len(results["samplers"]) == 8

    page = steinmeyer_page(results)
    assert page.simulated
    assert "not the paper's protocol" in " ".join(page.notices)
    assert "figures/scores-chi2.svg" in render(page)[1]
    assert "tests on set B" not in " ".join(page.notices)
    assert "tests on set B" in " ".join(steinmeyer_page(results | {"test_set": "b"}).notices)


@pytest.mark.usefixtures("_small_corners")
def test_mimic_gives_the_four_rows_and_those_without_the_leak(tmp_path):
    icurisk.simulate(stays=400, layout="mimic-iii", out=tmp_path / "mimic")
    results = reproduce_steinmeyer(read_sets(tmp_path / "mimic", SPEC), SPEC)
    rows = results["results"]
    assert [row["published"] and row["published"]["accuracy"] for row in rows] == [
        *(0.778, 0.811, 0.801, 0.819),
        *(None, None),
    ]
    assert rows[3]["candidates"] - rows[1]["candidates"] == len(results["engineered"]) == 27
    assert rows[3]["metrics"]["auroc"] != rows[5]["metrics"]["auroc"]
    assert rows[0]["test_stays"] / results["flow"]["stays"] == pytest.approx(1 / 3, abs=0.03)
    assert sum(row["published_order"] is not None for row in results["engineered"]) == 12
    assert len(results["statistics"]) == 10
    ranks = {row["name"]: row["rank"] for row in results["challenge_top"]}
    names = results["rankings"]["chi2"]["features"]
    assert names[ranks["GCS_last"] - 1] == "GCS_last"
    assert next(name for name in names if name.startswith("BUN_")) == names[ranks["BUN"] - 1]
    assert "leak the outcome" in render(steinmeyer_page(results))[0]


def test_sets_are_found_in_a_folder_or_a_list_and_a_missing_one_is_named(
    three_sets, simulated_sets
):
    assert list(read_sets(three_sets, SPEC, "B")) == ["a", "b"]
    assert list(read_sets([three_sets / f"set-{n}.tar.gz" for n in "ca"], SPEC)) == ["a", "c"]
    with pytest.raises(InputError, match=r"set-c is missing\. Use --test-set b"):
        read_sets(simulated_sets, SPEC)
    with pytest.raises(UsageError, match="must be b or c"):
        read_sets(three_sets, SPEC, "a")
    with pytest.raises(UsageError, match="needs MIMIC, or a folder"):
        read_sets(read_cohort(three_sets / "set-a.tar.gz", SPEC), SPEC)


def test_a_set_without_outcomes_is_named(three_sets, tmp_path):
    shutil.copytree(three_sets, tmp_path / "sets", ignore=shutil.ignore_patterns("Outcomes-c.txt"))
    with pytest.raises(InputError, match=r"Outcomes-c\.txt"):
        reproduce_steinmeyer(read_sets(tmp_path / "sets", SPEC), SPEC)


def test_selection_inside_the_fold_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    values, died = (rng.random((600, 3000)) < 0.2).astype(float), np.arange(600) % 2
    protocol = trials.Protocol(Setting(**QUICK), range(1), Spec())
    honest = Fold(values[:300], died[:300], values[300:], died[300:])
    assert protocol.scores(honest)["auroc"]["estimate"] == pytest.approx(0.5, abs=0.08)
    leaky = honest.of_columns(Setting().selection().fit(values, died).selected_)
    assert protocol.scores(leaky)["auroc"]["estimate"] > 0.6


def test_the_papers_protocol_from_a_to_b_is_near_its_figures(set_a, real_data):
    set_b = read_cohort(real_data / "physionet2012" / "set-b.tar.gz", Spec())
    data = training_data(read_cohort([set_a, set_b], Spec()), get_recipe("network"), Spec())
    fold = scaled_fold(data, Split(np.arange(4000), np.arange(4000, 8000)), seed=0)
    scores = trials.Protocol.of("steinmeyer", Spec(repeats=3)).scores(fold)
    for name in ("accuracy", "sensitivity", "balanced_accuracy"):
        assert scores[name]["estimate"] == pytest.approx(
            PUBLISHED.results["a_to_c"][name], abs=0.04
        )

    names = [column.name for column in candidate_columns(data.features.columns)]
    top = trials.ranking(Setting().selection(), fold, names)["features"][:20]
    assert top == PUBLISHED.lists["own_challenge_top"]
