import gzip
import os

import polars as pl
import pytest

from icurisk.sources import mimic as reader
from icurisk.sources.mimic import cache
from icurisk.spec import Spec


@pytest.fixture
def kept(iv, tmp_path, monkeypatch):
    """Reads the same database again and again, and counts the extractions."""
    iv.chart(1, 211, 80)
    iv.chart(60, 211, 90)
    iv.chart(2, 211, None)
    iv.write()
    extract = reader.extract

    def counted(*arguments):
        read.extractions += 1
        return extract(*arguments)

    def read(hours=48, **options):
        return reader.read_mimic(iv.folder, Spec(**{"cache": str(read.root)} | options), hours)

    read.extractions, read.root = 0, tmp_path / "kept [1]"
    monkeypatch.setattr(reader, "extract", counted)
    return read


def test_the_second_read_is_the_first_again(kept, capsys):
    first = kept()
    assert str(kept.root) in capsys.readouterr().err
    second = kept(24)
    assert kept.extractions == 1
    for name, value in vars(first).items():
        other = getattr(second, name)
        assert value.equals(other) if isinstance(value, pl.DataFrame) else value == other
    assert first.events.schema == second.events.schema
    assert kept(72).events.height == 2


def test_an_edit_that_keeps_size_and_date_is_seen_and_the_stale_entry_removed(kept, iv):
    plain = iv.path("chartevents").with_suffix("")
    text = gzip.decompress(iv.path("chartevents").read_bytes()) + b"\n" * 5000
    for rate in (80, 81):
        plain.write_bytes(text.replace(b",80,80", b",%d,%d" % (rate, rate)))
        os.utime(plain, ns=(0, 0))
        assert kept().events["value"].item() == rate
    assert len(list(kept.root.rglob("events.parquet"))) == 1


def test_a_changed_mapping_is_seen(kept, tmp_path, monkeypatch):
    package = tmp_path / "package"
    package.mkdir()
    monkeypatch.setattr(cache, "files", lambda _: package)
    for mapping in ("HR = [211]", "HR = [211]", "HR = [212]"):
        (package / "mimic.toml").write_text(mapping)
        monkeypatch.setattr(cache, "_EXTRACTION_VERSION", cache._code_digest())
        kept()
    assert kept.extractions == 2


def test_a_damaged_entry_is_made_again(kept):
    events = kept().events
    events.with_columns(value=1.0).write_parquet(next(kept.root.rglob("events.parquet")))
    assert kept().events.equals(events)
    next(kept.root.rglob("contents.json")).write_text("[]")
    assert kept().events.equals(events)
    kept()
    assert kept.extractions == 3


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_only_the_owner_can_read_it(kept):
    kept()
    assert not any(path.stat().st_mode & 0o077 for path in [kept.root, *kept.root.rglob("*")])


def test_it_is_done_without_where_it_cannot_be_written(kept, capsys):
    kept.root.write_text("a file, not a folder")
    assert kept().events.height == 1
    assert "cannot be kept" in capsys.readouterr().err


def test_an_interrupted_write_leaves_nothing(kept, monkeypatch):
    def interrupt(_path):
        raise KeyboardInterrupt

    monkeypatch.setattr(cache, "_checksum", interrupt)
    with pytest.raises(KeyboardInterrupt):
        kept()
    assert not list(kept.root.rglob("*.parquet"))


def test_the_default_folder_is_the_variables_or_else_in_the_home(kept, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "ICURISK_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "place"))
    kept(cache=None)
    assert list(tmp_path.glob("place/mimic-*-48h"))
    monkeypatch.delenv("ICURISK_CACHE")
    kept(cache=None)
    assert list(tmp_path.glob("place/icurisk-cache/mimic-*-48h"))
