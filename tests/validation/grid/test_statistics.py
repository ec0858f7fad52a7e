import numpy as np
import pytest
from matplotlib.cbook import boxplot_stats
from scipy import stats

from icurisk.errors import InputError, UsageError
from icurisk.models.network.setting import Setting
from icurisk.validation.grid.definition import load_grid
from icurisk.validation.grid.experiment import RECORDED
from icurisk.validation.grid.intervals import mean_over_splits, simultaneous_intervals
from icurisk.validation.grid.search import Search, halved, ranked
from icurisk.validation.grid.summary import summarise


def grid_of(source=None, feature_set="steinmeyer"):
    return load_grid(source, feature_set, Setting())


def planted(grid, score):
    """Results whose scores are `score(setting, noise)` plus an effect of the split."""
    rng = np.random.default_rng(0)
    luck = rng.normal(0, 0.003, grid.splits)
    return {
        (number, split): dict.fromkeys(RECORDED, score(setting, rng.normal(0, 0.01)) + luck[split])
        for number, setting in enumerate(grid.settings)
        for split in range(grid.splits)
    }


def verdicts(grid, score):
    summary = summarise(Search(grid, planted(grid, score), 0))
    return [row["verdict"] for row in summary["conclusions"]]


def test_the_papers_grids_have_its_sizes():
    challenge, mimic = grid_of(), grid_of(feature_set="steinmeyer-mimic")
    assert (len(set(challenge.settings)), challenge.splits) == (336, 20)
    assert (len(set(mimic.settings)), mimic.splits) == (84, 20)


def test_a_grid_file_reads_the_same_however_it_is_typed_and_written_back(tmp_path):
    clean = grid_of({"depth": [1, 2], "drop_rate": 0, "sampling": ["smote", None], "folds": 3})
    typed = '\ufeffSampling = [" SMOTE", "none"]\r\n\r\ndrop-rate=0.0\r\nDepth = [1,2,2]\nfolds=3'
    for text in (typed, clean.to_toml()):
        (tmp_path / "grid.toml").write_bytes(text.encode())
        assert grid_of(tmp_path / "grid.toml") == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dept = [1]", "Did you mean 'depth'"),
        ("depth = []", "list for depth is empty"),
        ("depth = [1, 0]", "'depth' cannot be 0"),
        ("depth = [[1]]", "'depth' cannot be"),
        ('width = "20,40"', "'width' cannot be"),
        ("depth = [1]\nfolds = 1", "folds must be from 2"),
        ('depth = [1]\nrank_by = "brier"', "rank_by must be one of"),
        ("", "names no setting"),
        ("depth = [1, 2", "not valid TOML"),
        (f"width = {list(range(1, 300))}\nmembers = {list(range(1, 300))}", "more than the limit"),
    ],
    ids=range(10),
)
def test_a_wrong_grid_file_names_itself_and_the_cause(tmp_path, text, message):
    (tmp_path / "grid.toml").write_text(text)
    with pytest.raises((InputError, UsageError), match=rf"grid\.toml.*{message}"):
        grid_of(tmp_path / "grid.toml")


def test_an_interval_is_students_with_nadeau_and_bengios_variance():
    values = np.random.default_rng(0).normal(size=20)
    error = stats.sem(values) * np.sqrt(1 + 20 / 9)
    found = mean_over_splits(values, folds=10)
    assert (found["low"], found["high"]) == pytest.approx(
        stats.t.interval(0.95, 19, values.mean(), error)
    )
    assert mean_over_splits(values[:1], folds=10)["low"] is None


@pytest.mark.parametrize("splits", [4, 20])
def test_equal_settings_are_seldom_told_from_the_luckiest(splits):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        scores = rng.normal(size=(30, splits))
        best = scores.mean(axis=1).argmax()
        gaps = simultaneous_intervals(np.delete(scores[best] - scores, best, axis=0), folds=10)
        alarms += any(gap["low"] > 0 for gap in gaps)
    assert alarms <= 5


def test_the_ranking_tells_real_gaps_from_noise_and_the_boxes_are_tukeys():
    grid = grid_of({"depth": [1, 2, 3], "width": [20, 40], "folds": 4, "repeats": 1})
    results = planted(grid, lambda setting, noise: 0.7 - 0.2 * (setting.depth == 3) + noise)
    summary = summarise(Search(grid, results, 0))
    assert [row["within_noise"] for row in summary["ranking"]] == [None, *[True] * 3, False, False]
    wide = [r["auroc"] for (number, _), r in results.items() if grid.settings[number].width == 40]
    (expected,), box = boxplot_stats(wide), summary["boxes"]["auroc"]["width"][1]
    parts = [expected[name] for name in ("q1", "med", "q3", "whislo", "whishi")]
    assert box["quartiles"] + box["whiskers"] == pytest.approx(parts)


def test_halving_finds_a_near_best_setting_for_a_tenth_of_the_experiments():
    grid = grid_of()
    results = planted(grid, lambda s, noise: 0.75 - 0.01 * s.depth - s.drop_rate / 3 + noise)
    run = halved(grid, lambda keys: {key: results[key] for key in keys})
    winner = grid.settings[ranked(run, "minimum_score")[0]]
    assert len(run) <= len(results) / 10
    assert (winner.depth, winner.drop_rate < 0.1) == (1, True)
    summary = summarise(Search(grid, run, 0))
    assert summary["ranking"][0]["splits"] == 20
    assert summary["boxes"]["auroc"]["depth"][0]["count"] == 48


def test_each_verdict_follows_what_was_planted():
    samplers = {"sampling": ["under", "over", "none"], "folds": 50}
    grid = grid_of({"depth": [1, 7], "width": [20, 200], "drop_rate": [0, 0.1]} | samplers)

    def as_published(s, noise):
        spread = (
            (1 + (s.depth == 7)) * (1 + 3 * (s.width == 200)) * (3 - 2 * (s.sampling == "under"))
        )
        score = 0.7 - 0.03 * (s.depth == 7 and s.width == 20) + spread * noise / 4
        return 0 if s.sampling == "none" else score

    def opposite(s, noise):
        spread = (
            (1 + 2 * (s.depth == 1)) * (1 + 3 * (s.width == 20)) * (1 + 2 * (s.sampling == "under"))
        )
        return 0.7 + 0.05 * (s.depth == 7 and s.width == 20) - s.drop_rate / 2 + spread * noise

    assert verdicts(grid, as_published) == ["held"] * 6
    assert verdicts(grid, opposite) == ["did not hold"] * 6
    level = verdicts(grid, lambda _setting, noise: 0.7 + 10 * noise)
    assert level == ["not confirmed"] * 5 + ["did not hold"]


def test_intervals_of_two_splits_stay_within_what_is_possible():
    score = mean_over_splits(np.array([0.5, 0.9]), 2, lowest=0)
    (gap,) = simultaneous_intervals([np.array([-0.2, 0.3])], 2)
    assert (score["low"], score["high"], gap["low"], gap["high"]) == (0, 1, -1, 1)
