"""The validation reports in a real browser."""

import csv
import re
from xml.etree import ElementTree

import polars as pl
import pytest
from registries import OPTIONS, registry

import icurisk

MARKUP = "<b id=injected>bold</b> & $x_1$"
FORMULA = "=1+2"
LONG = "an_unbroken_name_" * 6
REPORTS = ("train", "evaluate", "compare")


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """One report of each kind, from a table whose names are markup, formulas and too long."""
    folder = tmp_path_factory.mktemp("reports")
    table = (
        registry()
        .with_columns(pl.col("hospital").replace({"A": MARKUP, "B": FORMULA, "C": LONG}))
        .rename({"noise": MARKUP, "old_risk": FORMULA, "risk": LONG})
    )
    shared = {"site": "hospital", "incumbent": FORMULA}
    fitting = OPTIONS | shared | {"predictors": ["severity", MARKUP], "folds": 2}
    icurisk.train(table, model="gam", report=folder / "train", **fitting)
    icurisk.compare(table, models="gam,gam-cutoffs", out=folder / "compare", **fitting)
    icurisk.evaluate(table, risk=LONG, outcome="died", out=folder / "evaluate", **shared)
    return folder


@pytest.fixture(scope="module", params=REPORTS)
def page(browser, reports, request):
    context = browser.new_context(offline=True)
    opened = context.new_page()
    opened.goto((reports / request.param / "report.html").as_uri())
    yield opened
    context.close()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_never_scrolls_sideways_and_its_figures_load(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    widths = page.evaluate("[...document.images].map(i => i.naturalWidth && i.clientWidth)")
    assert len(widths) >= 5
    assert min(widths) > 300


def test_printing_cuts_nothing_off(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 673, "height": 1000})  # A4, less the margins.
    too_wide = page.evaluate(
        "[...document.querySelectorAll('table, img')]"
        ".filter(e => e.getBoundingClientRect().right > innerWidth + 1).map(e => e.innerText)"
    )
    pages = len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4")))
    page.emulate_media(media="screen")
    assert too_wide == []
    assert 3 <= pages <= 14


def test_markup_in_names_stays_text(page):
    assert page.locator("#injected").count() == 0
    assert MARKUP in page.inner_text("main")


@pytest.mark.parametrize("report", REPORTS)
def test_names_stay_text_in_figures_and_tables(reports, report):
    drawn = []
    for path in (reports / report / "figures").iterdir():
        figure = ElementTree.parse(path).getroot()
        assert figure.find(".//*[@id='injected']") is None
        drawn += figure.itertext()
    assert any(FORMULA in text for text in drawn)
    assert report == "compare" or any(MARKUP[:20] in text for text in drawn)
    cells = [
        cell
        for path in (reports / report / "tables").iterdir()
        for row in csv.reader(path.read_text(encoding="utf-8").splitlines())
        for cell in row
    ]
    assert f"'{FORMULA}" in cells
    assert not any(cell.startswith("=") for cell in cells)
