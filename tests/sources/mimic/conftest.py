import csv
import gzip
import io
from datetime import datetime, timedelta

import polars as pl
import pytest

from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec

START = datetime(2150, 3, 1, 10)

HEADERS = {
    "patients": "subject_id gender dod dob anchor_age anchor_year",
    "admissions": "subject_id hadm_id admittime dischtime deathtime admission_type insurance "
    "hospital_expire_flag",
    "icustays": "subject_id hadm_id STAY first_careunit intime outtime",
    "services": "hadm_id transfertime curr_service",
    "diagnoses_icd": "hadm_id icd9_code icd_code icd_version",
    "d_labitems": "itemid label",
    "chartevents": "subject_id STAY itemid charttime value valuenum error",
    "labevents": "subject_id hadm_id specimen_id itemid charttime value valuenum flag comments",
    "outputevents": "STAY charttime itemid value iserror",
    "inputevents_cv": "STAY charttime itemid rate rateuom",
    "inputevents": "STAY starttime endtime itemid rate rateuom patientweight statusdescription",
    "procedureevents": "STAY starttime itemid statusdescription",
}
ONLY_IN = {
    "iii": {"dob", "icd9_code", "error", "iserror"},
    "iv": {"anchor_age", "anchor_year", "icd_code", "icd_version", "specimen_id", "comments"},
}
# Times are hours from START.
DEFAULTS = {
    "subject_id": 1,
    "hadm_id": 10,
    "STAY": 100,
    "gender": "F",
    "dob": "2090-01-01 00:00:00",
    "anchor_age": 58,
    "anchor_year": 2148,
    "admittime": -5,
    "dischtime": 200,
    "intime": 0,
    "outtime": 72,
    "admission_type": "EMERGENCY",
    "hospital_expire_flag": 0,
    "first_careunit": "MICU",
    "transfertime": -5,
    "curr_service": "MED",
    "icd_version": 9,
}


class Mimic:
    """A tiny database of either version, with one stay to begin with."""

    def __init__(self, folder, version):
        self.folder, self.version = folder, version
        self.rows = {table: [] for table in HEADERS}
        for table in ("patients", "admissions", "icustays", "services"):
            self.add(table)

    def add(self, table, **cells):
        self.rows[table].append(DEFAULTS | cells)

    def change(self, table, **cells):
        self.rows[table][0].update(cells)

    def chart(self, hours, itemid, number, text=None, table="chartevents", **cells):
        value = number if text is None else text
        self.add(table, charttime=hours, itemid=itemid, value=value, valuenum=number, **cells)

    def lab(self, *arguments, **cells):
        self.chart(*arguments, table="labevents", **cells)

    def path(self, table):
        if self.version == "iii":
            name = table + "_mv" * (table in ("inputevents", "procedureevents"))
            return self.folder / f"{name.upper()}.csv.gz"
        return self.folder / ("icu" if "STAY" in HEADERS[table] else "hosp") / f"{table}.csv.gz"

    def write(self):
        iii = self.version == "iii"
        for table, header in HEADERS.items():
            if iii or table != "inputevents_cv":
                names = [n for n in header.split() if n not in ONLY_IN["iv" if iii else "iii"]]
                text = io.StringIO()
                line = ",".join(names).replace("STAY", "icustay_id" if iii else "stay_id")
                text.write((line.upper() if iii else line) + "\n")
                rows = ([_cell(n, row.get(n)) for n in names] for row in self.rows[table])
                csv.writer(text, lineterminator="\n").writerows(rows)
                self.path(table).parent.mkdir(parents=True, exist_ok=True)
                self.path(table).write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))
        return self.folder

    def read(self, **options):
        self.cohort = read_cohort(self.write(), Spec(**options), 48)
        return self.cohort

    def values(self, variable, stay=0):
        """The (hours, value) pairs of the cohort that was read last."""
        rows = self.cohort.events.filter(pl.col("variable") == variable, stay=stay)
        return sorted(rows.select("hours", "value").rows())


def _cell(name, value):
    if name.endswith("time") and isinstance(value, int | float):
        return START + timedelta(hours=value)
    return value


@pytest.fixture(params=["iii", "iv"])
def mimic(request, tmp_path):
    return Mimic(tmp_path / "mimic", request.param)


@pytest.fixture
def iii(tmp_path):
    return Mimic(tmp_path / "mimic", "iii")


@pytest.fixture
def iv(tmp_path):
    return Mimic(tmp_path / "mimic", "iv")
