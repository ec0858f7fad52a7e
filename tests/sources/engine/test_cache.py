import os

import pytest

from icurisk.errors import InputError
from icurisk.sources.engine import cache, loading, store
from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec

STAYS = "stay_id,admitted_at,age\na,2024-03-01 10:00,70\n"
EVENTS = (
    "stay_id,time,variable,value\na,2024-03-01 11:00,HR,80\na,2024-03-04 11:00,HR,90\nb,,HR,1\n"
)


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """Reads the same export again and again, and counts the passes over its events."""
    run = loading._Job.run

    def counted(*arguments):
        read.passes += 1
        return run(*arguments)

    def read(hours=48, **options):
        return read_cohort(read.data, load_spec(**{"cache": read.root} | options), hours)

    read.passes, read.root, read.data = 0, tmp_path / "kept [1]", tmp_path / "export"
    read.data.mkdir()
    (read.data / "stays.csv").write_text(STAYS)
    (read.data / "events.csv").write_text(EVENTS)
    monkeypatch.setattr(loading._Job, "run", counted)
    return read


def test_the_second_read_is_the_first_again(kept, capsys):
    first = kept()
    assert str(kept.root) in capsys.readouterr().err
    second = kept(24, jobs=1)
    assert second.events.equals(first.events)
    assert second.unread == first.unread == {"events of unknown stays": 1}
    assert second.stays["hours_observed"].item() == 73
    assert kept(96).events.height == 2
    assert kept.passes == 1


def test_an_edit_that_keeps_size_and_date_is_seen_and_the_stale_entry_removed(kept):
    path, cohorts = kept.data / "events.csv", []
    for rate in (80, 81):
        path.write_text(EVENTS.replace("80", str(rate)) + "\n" * 5000)
        os.utime(path, ns=(0, 0))
        cohorts.append(kept())
    # The first is still readable, though its entry has gone.
    assert [cohort.events["value"].item() for cohort in cohorts] == [80, 81]
    assert len(list(kept.root.iterdir())) == (1 if os.name == "posix" else 2)


def test_changed_stays_options_and_code_are_seen(kept, monkeypatch):
    kept()
    assert kept(variables={"HR": {"variable": "MAP"}}).events["variable"].item() == "MAP"
    assert kept(missing="80").events.is_empty()
    (kept.data / "stays.csv").write_text(STAYS.replace("10:00", "09:00"))
    assert kept().events["hours"].item() == 2
    monkeypatch.setattr(cache, "_CODE", "another version")
    kept()
    assert kept.passes == 5


def test_a_damaged_entry_is_never_used(kept):
    events = kept().events
    (entry,) = kept.root.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-20])
    assert kept().events.equals(events)
    entry.write_bytes(whole[:3] + bytes([whole[3] ^ 1]) + whole[4:])
    with pytest.raises(InputError, match="was damaged, and has been removed"):
        _ = kept().events
    assert kept().events.equals(events)


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_only_the_owner_can_read_it(kept):
    kept()
    assert not any(path.stat().st_mode & 0o077 for path in [kept.root, *kept.root.iterdir()])


def test_it_is_done_without_where_it_cannot_be_written(kept, capsys):
    kept.root.write_text("a file, not a folder")
    assert kept().events.height == 1
    assert "cannot be kept" in capsys.readouterr().err


def test_an_interrupted_write_leaves_nothing(kept, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(store.Store, "finish", interrupt)
    with pytest.raises(KeyboardInterrupt):
        kept()
    assert not list(kept.root.iterdir())


def test_the_entries_used_longest_ago_make_room_and_other_files_stay(kept, monkeypatch):
    kept(missing="1")
    (first,) = kept.root.iterdir()
    kept(missing="2")
    for entry in kept.root.iterdir():
        os.utime(entry, (1, 1))
    kept(missing="1")
    (kept.root / "notes.events").write_text("mine")
    monkeypatch.setattr(cache, "MAX_BYTES", 2.5 * first.stat().st_size)
    kept(missing="3")
    left = set(kept.root.iterdir())
    assert len(left) == 3
    assert {first, kept.root / "notes.events"} < left


def test_by_default_only_large_files_are_kept(kept, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "ICURISK_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "place"))
    kept(cache=None)
    assert not (tmp_path / "place").exists()
    monkeypatch.setattr(cache, "WORTH_KEEPING_BYTES", 10)
    kept(cache=None)
    assert list(tmp_path.glob("place/export-*.events"))
    monkeypatch.delenv("ICURISK_CACHE")
    kept(cache=None)
    assert list(tmp_path.glob("place/icurisk-cache/export-*.events"))
