import pytest
from running import icurisk_command

import icurisk
from icurisk import UsageError
from icurisk.sources.simulation import simulate_registry

COLUMNS = {"outcome": "died", "predictors": ["Age", "GCS"]}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    frame = simulate_registry(300)[0]
    frame.write_csv(folder / "stays.csv")
    frame.write_excel(folder / "stays.xlsx", worksheet="2024")
    for layout in ("physionet2012", "export"):
        icurisk.simulate(stays=5, layout=layout, out=folder / layout)
    files = {"csv": "stays.csv", "xlsx": "stays.xlsx", "export": "export"}
    files["challenge"] = "physionet2012/set-a"
    return {"frame": frame} | {kind: folder / name for kind, name in files.items()}


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        ("csv", "hours", 24),
        ("csv", "cache", "kept"),
        ("csv", "sheet", "2024"),
        ("csv", "events", {"stay": "id"}),
        ("xlsx", "encoding", "utf-8"),
        ("frame", "encoding", "cp1252"),
        ("challenge", "outcome", "died"),
        ("challenge", "decimal", ","),
        ("challenge", "predictors", "Age"),
        ("challenge", "confirm", "Age"),
        ("export", "predictors", "age"),
    ],
)
def test_an_option_that_the_data_cannot_use_is_refused(sources, kind, option, value):
    with pytest.raises(UsageError, match=f"^{option}= has no effect"):
        icurisk.features(sources[kind], **{option: value})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"risk": "r"}, "risk= has no effect on train"),
        ({"folds": 5}, "folds= has no effect without report=DIR"),
        ({"folds": 5, "split": "site", "report": True}, 'folds= has no effect with split="site"'),
        ({"model": "saps2", **COLUMNS}, "predictors= has no effect with the feature set"),
        ({"score": "GCS", **COLUMNS}, "score= has no effect with the feature set table"),
        ({"predictor": "Age"}, "Did you mean 'predictors'"),
    ],
)
def test_an_option_that_the_command_cannot_use_is_refused(sources, options, message):
    with pytest.raises(UsageError, match=message):
        icurisk.train(sources["frame"], **options)


def test_predict_takes_no_settings(sources):
    with pytest.raises(UsageError, match="settings= has no effect on predict"):
        icurisk.predict("a.icurisk", sources["frame"], settings={"depth": 2})


def test_a_spec_may_hold_options_for_other_commands_and_data(sources):
    spec = COLUMNS | {"folds": 3, "cache": "kept", "outcome": "overridden"}
    table = icurisk.features(sources["xlsx"], spec=spec, outcome="died", sheet="2024").table
    assert table.columns == ["stay_id", "patient_id", "died", "Age", "GCS"]


def test_an_explicit_default_overrides_a_mapping(tmp_path):
    icurisk.simulate(stays=5, layout="export", out=tmp_path)
    (mapping := tmp_path / "mapping.toml").touch()
    mapping.write_text('encoding = "utf-16"\n' + mapping.read_text("utf-8"), "utf-8")
    with pytest.raises(icurisk.InputError):
        icurisk.score("sofa", tmp_path)
    assert icurisk.score("sofa", tmp_path, encoding="utf-8").table.height == 5


def test_messages_name_flags_on_the_command_line_and_keywords_in_python(sources, tmp_path):
    flags = ("train", sources["csv"], "--predictors", "Age", "--model", "logistic")
    flags += ("--out", tmp_path / "m")
    assert "with --outcome." in icurisk_command(*flags).stderr
    assert "Add --report DIR" in icurisk_command(*flags, "--outcome", "died").stdout
    with pytest.raises(icurisk.InputError, match="with outcome="):
        icurisk.train(sources["csv"], predictors="Age")
    assert "Add report=DIR" in repr(icurisk.train(sources["csv"], model="logistic", **COLUMNS))


def test_a_comparison_is_a_mapping_with_a_row_for_each_model(sources):
    result = icurisk.compare(sources["frame"], models="logistic,gam", folds=2, repeats=1, **COLUMNS)
    assert "flow" in result
    assert result.get("absent") is None
    assert dict(result) == result.data
    for row in result.table.iter_rows(named=True):
        auroc = result["models"][row["model"]]["metrics"]["auroc"]
        assert (row["auroc"], row["auroc_low"]) == (auroc["estimate"], auroc["low"])
    assert result.table["model"].to_list() == ["logistic", "gam"]
