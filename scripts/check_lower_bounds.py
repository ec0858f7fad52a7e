"""Install the lowest versions that pyproject.toml allows, and run a quick part of the tests."""

import tomllib

from check import ROOT, environment, run

# Every command's example, every stored format, and the readers and samplers that lean on a library.
QUICK_TESTS = (
    "tests/commands/test_public.py",
    "tests/models/test_format_1.py",
    "tests/models/test_format_2.py",
    "tests/models/network/test_network_ensemble.py",
    "tests/sources/table",
    "tests/sources/engine",
)
TEST_TOOLS = ("pandas", "pyarrow", "pytest", "pytest-xdist", "xlsxwriter")

if __name__ == "__main__":
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lowest = [requirement.replace(">=", "==") for requirement in project["dependencies"]]
    tools = environment(".venv-lowest")
    run(tools / "python", "-m", "pip", "install", "--quiet", *lowest, *TEST_TOOLS, "-e", ".")
    run(tools / "pytest", "--numprocesses=2", "--quiet", *QUICK_TESTS)
