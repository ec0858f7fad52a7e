"""The ward page, in a real browser."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from running import icurisk_process
from units import EXPORTED, NOW, export, stay

import icurisk

MARKUP = "<b id=injected>" + "x" * 40
CRASH = [(117, "Lactate", 14), (117, "GCS", 3)]
UNIT = export(
    stay("steady", 30),
    stay("crashing", 120, changes=CRASH),
    stay(MARKUP, 60, charted=50),
    stay("unheard", 90, charted=20),
    stay("gone", 70, ended=True, ago=2),
)


@pytest.fixture(scope="module")
def written(hourly_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("ward") / "ward.html"
    return icurisk.ward(hourly_model, UNIT, spec=EXPORTED, out=path)


@pytest.fixture
def opened(browser):
    context = browser.new_context(offline=True, timezone_id="UTC")
    problems = []

    def open_at(path, time, width=1280):
        page = context.new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.set_viewport_size({"width": width, "height": 800})
        page.clock.install(time=time.replace(tzinfo=UTC))
        page.goto(Path(path).as_uri())
        return page

    yield open_at
    context.close()
    assert problems == []


def test_it_lists_the_stays_that_go_on_with_the_risks_of_predict(hourly_model, written):
    risks = dict(hourly_model.predict(UNIT, spec=EXPORTED).select("stay_id", "risk").rows())
    found = {each["stay_id"]: each for each in written["stays"]}
    assert set(found) == {"crashing", "steady", MARKUP, "unheard"}
    assert [*found][::3] == ["crashing", "unheard"]
    assert all(each["risk"] == pytest.approx(risks[name]) for name, each in found.items())
    assert {feed["age_hours"] for feed in found[MARKUP]["feeds"]} == {10}
    alone = icurisk.explain(hourly_model, UNIT, stay="crashing", spec=EXPORTED)
    in_ward = found["crashing"]["explanation"]["variables"]
    assert [e["points"] for e in in_ward] == pytest.approx(
        [e["points"] for e in alone["variables"]]
    )


@pytest.mark.parametrize("width", [1280, 375])
def test_a_stay_opens_an_explanation_that_adds_up(written, opened, width):
    page = opened(written.written[0], NOW, width)
    assert "not a medical device" in page.inner_text("header")
    assert page.locator("#injected").count() == 0
    first = page.locator("details").first
    assert "Lactate 14\u00a0mmol/L" in first.locator("summary").inner_text()
    assert not first.locator(".reasons").is_visible()
    for summary in page.locator("summary").all():
        summary.click()
    assert first.locator(".course").bounding_box()["width"] > 300
    assert "1.2 → 14" in first.locator(".changes").inner_text()

    def numbers(selector):
        texts = first.locator(selector).all_inner_texts()
        return [float(text.replace("−", "-").strip("\u00a0%")) for text in texts]

    usual, risk = numbers(".end .number")
    assert usual + sum(numbers(".variable .points")) == pytest.approx(risk)
    assert usual + sum(numbers(".system .points")) == pytest.approx(risk)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    spilling = "cells => cells.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText)"
    assert page.locator(".reasons .number, .risk").evaluate_all(spilling) == []
    late = [text.split() for text in page.locator(".old .late").all_inner_texts()]
    assert late == [["10", "h", "old"], ["vital", "signs", "10", "h"]]
    assert "No readings for over 24 hours" in page.locator("details").last.inner_text()


def test_it_says_how_old_it_is_when_left_open_or_opened_later(written, opened):
    page = opened(written.written[0], NOW + timedelta(minutes=20))
    assert page.inner_text("#data-age").strip() == "(20 min ago)"
    assert page.locator("#stale").is_hidden()
    page.locator("summary").first.click()
    page.clock.fast_forward("03:00:00")
    assert page.inner_text("#stale") == "Out of date: these risks are 3 hours old."
    assert page.locator("details[open]").count() == 1
    made = datetime.fromisoformat(written["made_at"]).astimezone(UTC)
    later = opened(written.written[0], made + timedelta(days=3, hours=1))
    assert later.inner_text("#made-age").strip() == "(3 days ago)"
    assert later.locator("#stale").is_visible()


@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.parametrize("rows", [1, 0])
def test_an_empty_ward_says_so(hourly_model, opened, tmp_path, width, rows):
    data = {
        name: table if rows else table.clear()
        for name, table in export(stay("gone", 5, ended=True)).items()
    }
    found = icurisk.ward(hourly_model, data, spec=EXPORTED, out=tmp_path / "ward.html")
    assert found["stays"] == []
    page = opened(tmp_path / "ward.html", NOW, width)
    assert "No stay is in the unit." in page.inner_text("main")
    assert "not a medical device" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_command_loads_no_library_that_only_training_or_reports_need(hourly_model, tmp_path):
    icurisk.save_model(hourly_model, tmp_path / "model.icurisk")
    icurisk.simulate(stays=5, layout="ward", out=tmp_path / "today")
    slow = "{'matplotlib', 'lightgbm', 'jax', 'pandas', 'sklearn'}"
    run = icurisk_process(
        *("ward", tmp_path / "model.icurisk", tmp_path / "today", "--out", tmp_path / "ward.html"),
        after=f"import sys; print('loaded', {slow} & set(sys.modules))",
    )
    assert "Stays in the unit: 5." in run.stdout, run.stderr
    assert "loaded set()" in run.stdout
