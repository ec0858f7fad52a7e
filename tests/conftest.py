import gc
import os
import shutil
from pathlib import Path

import pytest

# Resolved now, since tests change the working folder.
REAL_DATA = Path(os.environ["ICURISK_DATA"]).resolve() if os.environ.get("ICURISK_DATA") else None

# As the command does: the libraries' many lasting objects make a search for garbage slow.
gc.set_threshold(50_000)
# Two workers share the cores, so an idle thread must sleep rather than spin.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


@pytest.fixture(scope="session")
def real_data():
    """The folder of open data sets. Tests that use it skip where it is not given."""
    if REAL_DATA is None:
        pytest.skip("ICURISK_DATA is not set")
    return REAL_DATA


@pytest.fixture(scope="session")
def set_a(real_data):
    from icurisk.sources.challenge import read_challenge

    return read_challenge(real_data / "physionet2012" / "set-a.tar.gz")


@pytest.fixture(scope="session", autouse=True)
def _private_cohort_cache(tmp_path_factory):
    os.environ["ICURISK_CACHE"] = str(tmp_path_factory.mktemp("cohort-cache"))


@pytest.fixture(scope="session")
def simulated_sets(tmp_path_factory):
    """A folder with simulated challenge sets a and b, packed, of 500 stays each."""
    import icurisk

    folder = tmp_path_factory.mktemp("simulated") / "challenge"
    icurisk.simulate(stays=500, out=folder, sets="a,b", archive=True)
    return folder


@pytest.fixture(scope="session")
def logistic_file(simulated_sets, tmp_path_factory):
    """A quick model's file, trained on the simulated set a."""
    import icurisk

    path = tmp_path_factory.mktemp("model") / "logistic.icurisk"
    icurisk.train(simulated_sets / "set-a.tar.gz", model="logistic", set="steinmeyer", out=path)
    return path


@pytest.fixture(scope="session")
def hourly_model():
    """A quick default model for any hour, trained on a simulated export."""
    import icurisk
    from icurisk.sources.simulation import simulate_cohort

    cohort = simulate_cohort(700, seed=3, layout="export").cohort
    return icurisk.train(cohort, settings={"effort": 0.05}).model


@pytest.fixture
def figures_not_saved(monkeypatch):
    """Figures are drawn, but not laid out or saved. That is most of a report's time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
    if path is None:
        pytest.skip("chromium is not on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)
