import pickle
from dataclasses import replace

import pytest

from icurisk.errors import InputError
from icurisk.spec import ReadingOptions, Spec, load_spec


def test_a_spec_comes_back_whole_from_its_file(tmp_path):
    spec = load_spec(
        predictors="age, Größe",
        died=2,
        settings={"gam": {"basis_size": 6}},
        variables={"T (°F)": {"variable": "Temp", "unit": "°F"}},
    )
    (tmp_path / "study.toml").write_text(spec.to_toml(), encoding="utf-8")
    assert load_spec(tmp_path / "study.toml") == spec
    assert (spec.predictors, spec.died) == (("age", "Größe"), "2")


def test_options_override_the_file_even_with_a_default_value(tmp_path):
    (tmp_path / "s.toml").write_text(
        "\ufeffseed = 4\ndate-order = 'dmy'\n[settings]\na = 1", "utf-8"
    )
    spec = load_spec(tmp_path / "s.toml", seed=0, settings={"b": 2})
    assert spec == Spec(date_order="dmy", settings={"a": 1, "b": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("predictor = 'a'", "Did you mean 'predictors'"),
        ("hours = -1", "'hours' cannot be -1"),
        ("hours = nan", "'hours' cannot be nan"),
        ("[variables.t]\nvariable = 'Temp'\nunits = 'F'", "variables.t.units.*no such key"),
        ("seed = ", "not valid TOML"),
    ],
)
def test_a_faulty_spec_names_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=rf"s\.toml.*{message}"):
        load_spec(tmp_path / "s.toml")


def test_an_option_that_equals_its_default_is_still_given():
    remembered = Spec(encoding="cp1252", decimal=",", folds=3)
    for given in (Spec(encoding="utf-8"), load_spec({"encoding": "utf-8"})):
        merged = pickle.loads(pickle.dumps(given)).over(remembered)
        assert merged.given() == {"encoding": "utf-8", "decimal": ",", "folds": 3}
    assert ReadingOptions().over(remembered).given() == {"encoding": "cp1252", "decimal": ","}


def test_a_copy_keeps_what_was_given():
    spec = Spec(seed=0, outcome="died")
    assert spec.updated(outcome=None, folds=5).given() == {"seed": 0, "folds": 5}
    with pytest.raises(TypeError, match="updated"):
        replace(spec, folds=5)
