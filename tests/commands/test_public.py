import doctest
import inspect
from operator import attrgetter

import pytest

import icurisk
from icurisk.commands.public import COMMANDS
from scripts.make_stubs import stubs

pytestmark = pytest.mark.usefixtures("figures_not_saved")

# The demo's one call is run by tests/cli/test_main_job.py.
WITH_EXAMPLES = [name for name in (*COMMANDS, "Result") if name != "demo"]
WITH_EXAMPLES += [f"RiskModel.{name}" for name in ("predict", "coefficients", "partial_functions")]


def test_the_stubs_are_up_to_date():
    for path, text in stubs().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/make_stubs.py"


def test_help_shows_every_keyword_with_its_meaning():
    parameters = inspect.signature(icurisk.train).parameters
    assert {"outcome", "predictors", "settings", "spec"} <= set(parameters)
    assert not {"call", "options", "risk"} & set(parameters)
    assert (
        "folds : int, optional\n    Folds of cross-validation. Default: 5." in icurisk.train.__doc__
    )


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = attrgetter(name)(icurisk).__doc__
    example = doctest.DocTestParser().get_doctest(text, {"icurisk": icurisk}, name, None, 0)
    assert example.examples
    assert doctest.DocTestRunner().run(example).failed == 0
