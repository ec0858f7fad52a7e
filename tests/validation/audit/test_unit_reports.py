import re
from base64 import b64decode
from html import escape

import numpy as np
import polars as pl
import pytest

import icurisk
from benchmarks.registry import admissions
from icurisk.errors import UsageError
from icurisk.report.audit.unit import unit_page, unit_paths
from icurisk.report.html import render
from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec
from icurisk.validation.audit.expected import expected_by_column
from icurisk.validation.audit.small_counts import SMALLEST_COUNT
from icurisk.validation.audit.summary import audit_admissions
from icurisk.validation.audit.units import unit_summaries

OPTIONS = {"risk": "risk", "outcome": "died", "site": "unit", "date": "admitted", "los": "days"}
NAMES = ["<script>Ashby</script>", "../../Bexley", "=Crewe()", "Derwent $x$ & Söhne"]
WORDS = ["Ashby", "Bexley", "Crewe", "Derwent"]


def registry(count=1500, units=5, seed=0):
    return admissions(count, units, seed).head(count).drop("admission")


def summaries(table):
    spec = load_spec(**OPTIONS)
    rows, _ = expected_by_column(read_cohort(table, spec), spec)
    return unit_summaries(rows, audit_admissions(rows))


def html_of(unit):
    return render(unit_page(unit, "death in hospital", simulated=True))[0]


def with_figures(html):
    image = r"base64,([\w+/=]+)"
    return re.sub(image, lambda found: b64decode(found[1]).decode(), html)


def test_each_file_names_its_own_unit_as_text_and_no_other(tmp_path):
    table = registry(units=4).with_columns(
        pl.col("unit").replace([f"ICU {n:03}" for n in range(4)], NAMES)
    )
    source, out = tmp_path / "Ashby and Bexley.csv", tmp_path / "out"
    table.write_csv(source)
    paths = icurisk.audit(source, **OPTIONS, unit_reports=True, out=out)["unit_reports"]
    assert sorted(tmp_path.rglob("report-*")) == sorted((out / "units").iterdir())
    for name, word in zip(NAMES, WORDS, strict=True):
        text = with_figures((out / paths[name]).read_text(encoding="utf-8"))
        assert "other units</text>" in text
        assert f"Unit report: {escape(name)}" in text
        assert [each for each in WORDS if each.lower() in text.lower()] == [word]
        assert "<script" not in text
    icurisk.audit(table.head(100), risk="risk", outcome="died", out=out)
    assert not list(tmp_path.rglob("report-*"))


def test_a_summary_does_not_depend_on_the_names_or_order_of_the_peers():
    table = registry()
    renamed = table.with_columns(pl.col("unit").replace({"ICU 000": "Z", "ICU 004": "A"}))
    before, after = (
        {unit.name: unit for unit in summaries(t)}["ICU 002"] for t in (table, renamed)
    )
    assert html_of(before) == html_of(after)


def test_a_small_count_of_deaths_leaves_no_trace_in_the_units_file():
    table, there = registry(), pl.col("unit") == "ICU 000"

    def report(deaths):
        died = pl.when(there).then(there.cum_sum() <= deaths).otherwise(pl.col("died") == 1)
        return summaries(table.with_columns(died=died))

    none, four, five = (report(deaths) for deaths in (0, 4, 5))
    assert html_of(none[0]) == html_of(four[0])
    assert five[0].outcome.deaths == 5
    assert [len(units[1].peers.shrunk_smrs) for units in (four, five)] == [3, 4]


@pytest.mark.parametrize("seed", range(6))
def test_no_count_is_small_and_none_is_left_over_from_a_total(seed):
    rng = np.random.default_rng(seed)
    table = registry(rng.choice([150, 900, 4000]), 9, seed)
    table = table.with_columns(
        pl.when(pl.Series(rng.random(table.height) > rng.choice([0.01, 0.06])))
        .then(name)
        .alias(name)
        for name in ("Age", "admitted", "risk", "days")
    )
    checked = 0
    for unit in summaries(table):
        counts = [unit.admissions, unit.left_out, *(item.admissions for item in unit.missing)]
        for shares in unit.case_mix.values():
            counts += [share.admissions for share in shares]
            assert sum(share.admissions for share in shares) == unit.admissions
        if unit.course:
            deaths, sizes = (
                np.array([p[k] for p in unit.course]) for k in ("deaths", "admissions")
            )
            counts += [*deaths, *(sizes - deaths)]
            assert (deaths.sum(), sizes.sum()) == (unit.outcome.deaths, unit.admissions)
        shown = [count for count in counts if count is not None]
        assert all(count >= SMALLEST_COUNT for count in shown)
        checked += len(shown)
    assert checked > 10


def test_too_few_peers_to_hide_among_are_not_shown():
    for unit in summaries(registry(units=3)):
        assert (unit.peers, unit.use, unit.outcome.at_common_level) == (None, None, None)
        assert {share.peers for share in (*unit.missing, *unit.case_mix["Age"])} == {None}


def test_file_names_are_safe_and_distinct():
    names = ["A/B", "A B", "a-b", "CON", "..", "", "北京", "x" * 999, "x" * 998, "a\0\u202e:*"]
    paths = list(unit_paths(names).values())
    assert len({path.casefold() for path in paths}) == len(names)
    assert all(re.fullmatch(r"units/report-[\w-]{1,70}\.html", path) for path in paths)


def test_unit_reports_need_units_and_a_folder(tmp_path):
    options = {"risk": "risk", "outcome": "died", "unit_reports": True}
    with pytest.raises(UsageError, match="without a folder"):
        icurisk.audit(registry(200), **options, site="unit")
    with pytest.raises(UsageError, match="needs the units"):
        icurisk.audit(registry(200), **options, out=tmp_path)
