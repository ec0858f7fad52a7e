"""A new source needs only a `Source` and a `Reader`, as docs/architecture.md says."""

import ast
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError
from icurisk.sources import reading
from icurisk.sources.simulation import simulate_cohort
from icurisk.sources.source import EXPORT, SOURCES

PACKAGE = Path(icurisk.__file__).parent
# One copies the label into results. The other looks up the labels that old model files hold.
LABEL_READERS = {"feature_sets/flow.py", "models/storage/format_1.py"}


def asks_which_source(node):
    match node:
        case ast.Attribute(attr="layout") | ast.Subscript(slice=ast.Constant("layout")):
            return True
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant("layout"), *_]):
            return True
        case ast.ImportFrom(module="icurisk.sources.source"):
            return any(alias.name != "Source" for alias in node.names)
    return False


@pytest.mark.parametrize(
    "code", ["c.source.layout", "f['layout']", "from icurisk.sources.source import TABLE"]
)
def test_the_search_finds_a_question_about_the_source(code):
    assert any(map(asks_which_source, ast.walk(ast.parse(code))))


def test_nothing_outside_the_readers_asks_which_source_it_has():
    asking = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if any(map(asks_which_source, ast.walk(ast.parse(path.read_bytes()))))
    }
    assert {name for name in asking if not name.startswith("sources/")} == LABEL_READERS


def test_a_new_reader_is_one_entry(tmp_path, monkeypatch):
    source = replace(EXPORT, layout="ward-files", description="a folder of ward files")
    assert source.layout not in SOURCES
    cohort = replace(simulate_cohort(300, layout="export").cohort, source=source)
    reader = reading.Reader(
        "ward files", lambda tables: (tables.path / "ward").exists(), lambda *_: cohort
    )
    monkeypatch.setattr(reading, "READERS", (*reading.READERS, reader))
    data, model = tmp_path / "data", tmp_path / "model.icurisk"
    data.mkdir()
    with pytest.raises(InputError, match="or ward files"):
        icurisk.features(data)

    (data / "ward").touch()
    icurisk.train(data, model="logistic", set="saps2", out=model)
    assert icurisk.predict(model, data).table.select(pl.col("risk").count()).item() > 250
    icurisk.evaluate(data, model=model, out=tmp_path / "report")
    assert source.description in (tmp_path / "report" / "report.html").read_text("utf-8")
