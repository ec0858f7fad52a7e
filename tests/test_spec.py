import pytest

from icurisk.commands.inputs import settle
from icurisk.commands.options import ACCEPTED
from icurisk.errors import InputError, UsageError
from icurisk.spec import Spec, load_spec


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


def test_an_option_without_effect_is_refused():
    assert "folds" not in ACCEPTED["predict"]
    with pytest.raises(UsageError, match="no effect on predict"):
        settle("predict", None, {"folds": 3})
