"""Stata, SPSS and SAS tables, and files that are no table."""

import gzip
import pickle
import zipfile
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from icurisk import InputError
from icurisk.sources.table import read_table
from icurisk.sources.table.dates import read_dates
from icurisk.sources.table.loading import read_sheet
from icurisk.spec import Spec, load_spec

STAYS = pd.DataFrame(
    {
        "stay_id": [11.0, 12.0, 13.0, 14.0],
        "status": [1.0, 2.0, 1.0, 9.0],
        "unit": [1.0, 2.0, 3.0, 3.0],
        "sex": [1.0, 2.0, 2.0, 1.0],
        "GCS": [3.0, 14.0, 15.0, 99.0],
        "vent": [0.0, 1.0, 0.0, 1.0],
        "admitted": pd.to_datetime(["2024-02-01 14:30"] * 4),
    }
)
LABELS = {
    "status": {1: "Alive", 2: "Dead", 9: "Unknown"},
    "unit": {1: "General", 2: "General", 3: "Süd"},
    "sex": {1: "male", 2: "female"},
    "GCS": {3: "deep coma", 99: "not measured"},
    "vent": {0: "yes", 1: "no"},
}
OPTIONS = {"outcome": "status", "site": "unit", "date": "admitted", "predictors": "GCS,sex"}


@pytest.fixture(params=["sav", "zsav", "dta"])
def labelled(request, tmp_path):
    path = tmp_path / f"stays.{request.param}"
    if request.param == "dta":
        pyreadstat.write_dta(STAYS, path, variable_value_labels=LABELS)
    else:
        pyreadstat.write_sav(
            STAYS, path, variable_value_labels=LABELS, compress=request.param == "zsav"
        )
    return path


@pytest.mark.parametrize("died", [None, 2, "dead"])
def test_labels_name_categories_and_only_annotate_a_scale(labelled, died):
    cohort = read_table(
        labelled, load_spec(died=died, variables={"vent": {"variable": "MechVent"}}, **OPTIONS)
    )
    assert cohort.stays.select("stay_id", "died", "site", "sex").rows() == [
        ("11", False, "General (1)", "male"),
        ("12", True, "General (2)", "female"),
        ("13", False, "Süd", "female"),
        ("14", None, "Süd", "male"),
    ]
    assert cohort.stays["admitted_at"][0] == datetime(2024, 2, 1, 14, 30)
    assert cohort.columns["GCS"].to_list() == [3, 14, 15, None]
    assert cohort.columns["sex"].to_list() == ["male", "female", "female", "male"]
    assert cohort.clinical["vent"].to_list() == [1, 0, 1, 0]


def test_declared_missing_codes_are_missing(tmp_path):
    frame = pd.DataFrame({"x": [1.5, -1.0, 950.0]})
    ranges = {"x": [-1, {"lo": 900, "hi": 999}]}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", missing_ranges=ranges)
    tagged = pd.DataFrame({"x": [1.5, "a", "b"]})
    pyreadstat.write_dta(tagged, tmp_path / "a.dta", missing_user_values={"x": ["a", "b"]})
    pyreadstat.write_xport(pd.DataFrame({"x": [1.5, None, None], "y": 1}), tmp_path / "a.xpt")
    for path in tmp_path.iterdir():
        assert read_table(path, load_spec(predictors="x")).columns["x"].to_list() == [
            1.5,
            None,
            None,
        ]


@pytest.mark.parametrize("version", [114, 118])
def test_statas_short_floats_keep_their_decimals(tmp_path, version):
    pd.DataFrame({"pH": np.float32([7.33])}).to_stata(tmp_path / "a.dta", version=version)
    assert read_table(tmp_path / "a.dta", load_spec(predictors="pH")).columns["pH"].item() == 7.33


def test_a_file_cut_short_is_refused(tmp_path):
    frame = pd.DataFrame({"x": np.arange(500) / 7})
    for write in (pyreadstat.write_sav, pyreadstat.write_dta):
        write(frame, path := tmp_path / "cut")
        path.write_bytes(path.read_bytes()[:-1003])
        with pytest.raises(InputError, match="cut short"):
            read_table(path, load_spec(predictors="x"))


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"%PDF-1.7\n\xe2\xe3", "a PDF document"),
        (gzip.compress(b"X\n\x00\x00\x00\x03\xff"), "an R data file"),
        (pickle.dumps([1]), "a Python pickle"),
        (gzip.compress(b"$FL2@(#)"), "a gzipped SPSS table"),
        (bytes(range(256)), "a binary file"),
    ],
    ids=range(5),
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, kind):
    (tmp_path / "stays.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"this is {kind}"):
        read_table(tmp_path / "stays.csv", load_spec())


def test_a_zip_is_not_called_a_damaged_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "stays.ods", "w") as archive:
        archive.writestr("content.xml", "<office/>")
    with pytest.raises(InputError, match="this is an OpenDocument file"):
        read_table(tmp_path / "stays.ods", load_spec())


@pytest.mark.parametrize(
    ("suffix", "display", "number", "meant"),
    [
        ("dta", "%tdDD/NN/CCYY", 21915, datetime(2020, 1, 1)),
        ("dta", "%tcDDmonCCYY_HH:MM", 21915.5 * 86_400_000, datetime(2020, 1, 1, 12)),
        ("dta", "%tm", 721, datetime(2020, 2, 1)),
        ("xpt", "MONYY7.", 21915, datetime(2020, 1, 1)),
        ("xpt", "DATETIME20.", 21915.5 * 86_400, datetime(2020, 1, 1, 12)),
        ("sav", "MOYR8", 13_797_216_000, datetime(2020, 1, 1)),
        ("sav", "TIME8", 30 * 3600, timedelta(hours=30)),
        ("dta", "%9.0g", 21915, "'21915' is not a date"),
        ("sav", "DATETIME17", 1e15, "impossible date"),
    ],
)
def test_dates_follow_their_display_format(tmp_path, suffix, display, number, meant):
    path = tmp_path / f"stays.{suffix}"
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    write(pd.DataFrame({"at": [float(number)]}), path, variable_format={"at": display})
    if isinstance(meant, str):
        with pytest.raises(InputError, match=meant):
            read_dates(read_sheet(path, Spec()).column("at"))
    else:
        assert read_sheet(path, Spec()).column("at").values.item() == meant


@pytest.mark.parametrize(("suffix", "lost"), [("dta", 40), ("xpt", 7), ("xpt", 80)])
def test_a_file_that_lacks_only_its_labels_or_last_rows_is_refused(tmp_path, suffix, lost):
    path, rows = tmp_path / f"stays.{suffix}", pd.DataFrame(np.ones((20, 3)), columns=[*"abc"])
    if suffix == "dta":
        pyreadstat.write_dta(rows, path, variable_value_labels={"a": {1: "Alive"}})
    else:
        pyreadstat.write_xport(rows, path)
    assert read_sheet(path, Spec()).height == 20
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match="cut short"):
        read_sheet(path, Spec())
