"""The manual's recipe for adding a score, followed to the letter."""

import math
import re
from pathlib import Path

import polars as pl
import pytest

import icurisk
from icurisk.clinical import dictionary
from icurisk.scores import catalogue
from icurisk.scores.points_table import points_table

MANUAL = (Path(__file__).parents[2] / "docs/adding-a-score.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]

STAYS = pl.DataFrame(
    {"stay_id": ["a", "b"], "age": [60, 40], "AIDS": [1, 0], "metastases": [1, 0]}
).with_columns(hours_observed=30)
EVENTS = pl.DataFrame(
    [
        ("a", -0.5, "Temp", 34.0, "°C"),
        ("a", 2.0, "Temp", 37.0, "°C"),
        ("a", 0.5, "PaO2", 50.0, "mmHg"),
        ("b", 0.0, "Temp", 34.0, "°C"),
        ("b", 1.0, "Temp", 37.0, "°C"),
        ("b", 0.5, "PaO2", 50.0, "mmHg"),
        ("b", 0.5, "MechVent", 1.0, None),
    ],
    ["stay_id", "hours", "variable", "value", "unit"],
    orient="row",
)


@pytest.fixture
def score_file(tmp_path, monkeypatch):
    """A file in a folder that stands in for the package's own."""
    installed = dictionary.files

    def files(package):
        return tmp_path if package == "icurisk.scores" else installed(package)

    for module in (catalogue, dictionary):
        monkeypatch.setattr(module, "files", files)
    (tmp_path / catalogue.FOLDER).mkdir()
    path = tmp_path / catalogue.FOLDER / "example.toml"
    path.write_text(EXAMPLE, encoding="utf-8")
    yield path
    points_table.cache_clear()


def test_a_new_file_is_a_score(score_file):
    assert catalogue.score_names() == [score_file.stem]
    table = icurisk.score("Example", {"stays": STAYS, "events": EVENTS}).table
    assert table.select("score", "^.*_points$").rows() == [(39, 7, 5, 11), (16, 0, None, 0)]
    logits = [-32 + 7 * math.log(39 + 20), -6 + 0.1 * 39 + 0.02 * 60 + 1e-5 * 10**3]
    risks = [1 / (1 + math.exp(-logit)) for logit in logits]
    assert table.select("risk", "risk_local").row(0) == pytest.approx(risks)


def test_a_sum_without_one_of_its_parts_is_partial(score_file):
    result = icurisk.score(score_file.stem, {"stays": STAYS.drop("AIDS"), "events": EVENTS})
    assert result["flow"]["partial"] == ["diseases"]
    assert result.table.select("risk", "risk_local").null_count().row(0) == (2, 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("highest = 39", "highest = 36", "add up to 39"),
        ('"Temp"', '"Tmp"', "not in the dictionary"),
        ("{ diseases =", "{ disease =", "no such items"),
        ("log_offset", "offset", "offset"),
    ],
)
def test_a_faulty_file_is_refused(score_file, old, new, message):
    score_file.write_text(EXAMPLE.replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        points_table(score_file.stem)
