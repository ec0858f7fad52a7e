import gzip
import random
import re
from contextlib import suppress

import pytest

from icurisk.errors import InputError
from icurisk.sources.reading import read_cohort
from icurisk.sources.warehouse import blocks
from icurisk.spec import Spec


def read(mimic):
    return read_cohort(mimic.folder, Spec(), 48)


def unpack(mimic, table, edit=lambda text: text):
    """Replace a written table by its plain text, edited."""
    packed = mimic.path(table)
    packed.with_suffix("").write_bytes(edit(gzip.decompress(packed.read_bytes())))
    packed.unlink()


@pytest.fixture
def charted(iii):
    for hours in range(40):
        iii.chart(hours, 211, 60 + hours, f'a "quote", a \\ and a\nline end {hours}')
        iii.chart(hours, 212, None, 'rhythm\n1,100,211,2150-03-01 11:00:00,"7",7,0')
    iii.write()
    return iii


@pytest.mark.parametrize("large_from", [0, 2**30])
@pytest.mark.parametrize("block_bytes", [7, 61, 500])
def test_quoted_line_ends_survive_any_block_size(charted, monkeypatch, block_bytes, large_from):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(blocks, "LARGE_BYTES", large_from)
    assert read(charted).events["value"].to_list() == list(range(60, 100))


def test_a_table_as_pandas_or_windows_saves_it_again(charted):
    def resaved(text):
        text = re.sub(rb"(-\d\d) (\d\d:)", rb"\1T\2", text.lower())
        return b"\xef\xbb\xbf" + text.replace(b",100,", b",100.0,").replace(b"\n", b"\r\n")

    unpack(charted, "chartevents", resaved)
    assert read(charted).events["value"].to_list() == list(range(60, 100))


@pytest.mark.parametrize("table", ["icustays", "labevents", "inputevents"])
def test_a_missing_table_is_named(mimic, table):
    mimic.write()
    mimic.path(table).unlink()
    with pytest.raises(InputError, match=f"(?i)lacks the MIMIC table {table}"):
        read(mimic)


@pytest.mark.parametrize(
    ("table", "edit", "message"),
    [
        ("chartevents", lambda t: t.replace(b"VALUENUM", b"X"), "CHARTEVENTS.* no column valuenum"),
        ("chartevents", lambda t: t[:-3], "CHARTEVENTS.csv: is cut short"),
        ("chartevents", lambda t: t[: t.rindex(b"rhythm") + 7], "CHARTEVENTS.csv: is cut short"),
        (
            "chartevents",
            lambda t: t.replace(b",212,", b",x,"),
            "CHARTEVENTS.csv, column itemid: 'x'",
        ),
        ("chartevents", lambda t: t + b"x" * 2**26, "CHARTEVENTS.csv: .* a row of over 1 MB"),
        ("icustays", lambda t: t.replace(b"2150-03-01", b"1/3/2150"), "intime: '1/3/2150 10:00"),
        ("icustays", lambda t: t + t.splitlines(True)[1], "icustay_id 100 occurs twice"),
        ("icustays", lambda t: t.splitlines(True)[0], "ICUSTAYS.csv: holds no stays"),
        ("admissions", lambda t: t.replace(b"1,10,", b"1,11,"), "ADMISSIONS.csv: lacks hadm_id 10"),
        ("labevents", lambda t: b"", "LABEVENTS.csv: has no column"),
    ],
)
def test_a_faulty_table_is_named(charted, table, edit, message):
    unpack(charted, table, edit)
    with pytest.raises(InputError, match=message):
        read(charted)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.995])
def test_a_gzip_file_cut_short_is_named(charted, share):
    path = charted.path("chartevents")
    whole = path.read_bytes()
    path.write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match=r"CHARTEVENTS\.csv\.gz: is cut short"):
        read(charted)


def test_damage_gives_a_cohort_or_a_clear_error(mimic):
    mimic.chart(1, 223835, 50)
    mimic.chart(1, 184, 4)
    mimic.lab(1, 50821, 90, specimen_id=1)
    mimic.lab(1, 50800, None, "ART", specimen_id=1)
    mimic.add("inputevents", starttime=1, endtime=3, itemid=221906, rate=1, rateuom="mcg/min")
    mimic.add("diagnoses_icd", icd9_code="042", icd_code="042")
    rng = random.Random(mimic.version)
    oddities = [b"", b'"', b"-1", b"1e308", b"nan", b"inf", b"\xff", b"\n", b",", b"9" * 30, b"0"]
    oddities += [b"0001-01-01 00:00:00", b"9999-12-31 23:59:59", b"2150-02-30 00:00:00"]
    tables = [table for table, rows in mimic.rows.items() if rows]
    mimic.write()
    cohorts = []
    for _ in range(30):
        path = mimic.path(rng.choice(tables))
        whole = path.read_bytes()
        header, body = gzip.decompress(whole).split(b"\n", 1)
        cells = body.split(b",")
        cells[rng.randrange(len(cells))] = rng.choice(oddities)
        path.write_bytes(gzip.compress(header + b"\n" + b",".join(cells)))
        with suppress(InputError):
            cohorts.append(read(mimic))
        path.write_bytes(whole)
    assert 0 < len(cohorts) < 30
    for cohort in cohorts:
        events = cohort.events.select("hours", "value")
        assert all(column.is_finite().fill_null(False).all() for column in events)


def test_the_faults_of_tables_that_are_read_side_by_side_are_all_named(charted):
    for table in ("chartevents", "outputevents"):
        unpack(charted, table, lambda text: text + b"1,2")
    with pytest.raises(InputError, match=r"(?is)2 faults.*outputevents.*chartevents"):
        read(charted)
