"""Simulated cohorts as MIMIC-III's gzipped tables, half from CareVue and half from MetaVision."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from isal import igzip

from icurisk.clinical.dictionary import Conversion, variables
from icurisk.clinical.mimic_items import Ids, mimic_items
from icurisk.sources.cohort import Cohort
from icurisk.sources.elapsed import time_after

# A sixth of the real chart rows hold an item that is read. The rest only cost time.
UNUSED_ROWS_PER_USED = 5

_COLUMNS = {
    "PATIENTS": "subject_id gender dob dod expire_flag",
    "ADMISSIONS": "subject_id hadm_id admittime dischtime deathtime admission_type "
    "hospital_expire_flag",
    "ICUSTAYS": "subject_id hadm_id icustay_id dbsource first_careunit intime outtime los",
    "SERVICES": "subject_id hadm_id transfertime curr_service",
    "DIAGNOSES_ICD": "subject_id hadm_id seq_num icd9_code",
    "D_LABITEMS": "itemid label",
    "CHARTEVENTS": "subject_id hadm_id icustay_id itemid charttime storetime cgid value valuenum "
    "valueuom warning error resultstatus stopped",
    "LABEVENTS": "subject_id hadm_id itemid charttime value valuenum valueuom flag",
    "OUTPUTEVENTS": "subject_id hadm_id icustay_id charttime itemid value valueuom iserror",
    "INPUTEVENTS_CV": "subject_id hadm_id icustay_id charttime itemid rate rateuom",
    "INPUTEVENTS_MV": "subject_id hadm_id icustay_id starttime endtime itemid rate rateuom "
    "patientweight statusdescription",
    "PROCEDUREEVENTS_MV": "subject_id hadm_id icustay_id starttime itemid statusdescription",
}
_FIRST_METAVISION_ITEM = 220_000
_FIRST_UNUSED_ITEM = 300_000
_SLICE_ROWS = 100_000
_OLDEST_SHOWN = 89
_VALUE = pl.col("value")


def write_mimic_iii(cohorts: Iterable[Cohort], folder: Path) -> None:
    """Write a batch at a time. A patient's stays must lie in one batch."""
    with ExitStack() as stack:
        files: dict[str, IO[bytes]] = {}
        for table, columns in _COLUMNS.items():
            stored = stack.enter_context((folder / f"{table}.csv.gz").open("wb"))
            # Without a time in the header, one seed gives the same bytes.
            packed = igzip.IGzipFile("", "wb", 1, stored, mtime=0)  # type: ignore[no-untyped-call]
            files[table] = stack.enter_context(packed)  # type: ignore[arg-type]
            files[table].write(f"ROW_ID,{columns.upper().replace(' ', ',')}\n".encode())
        written = dict.fromkeys(_COLUMNS, 0)
        for table, rows in _tables(cohorts):
            present = (
                name if name in rows else pl.lit(None).alias(name)
                for name in _COLUMNS[table].split()
            )
            numbered = rows.select(present).with_row_index("row_id", written[table] + 1)
            text = numbered.write_csv(include_header=False, datetime_format="%Y-%m-%d %H:%M:%S")
            files[table].write(text.encode())
            written[table] += rows.height


def _tables(cohorts: Iterable[Cohort]) -> Iterator[tuple[str, pl.DataFrame]]:
    labs = [(ids[0], variables()[name].label) for name, ids in mimic_items().labs.items()]
    yield "D_LABITEMS", pl.DataFrame(labs, ["itemid", "label"], orient="row")
    for cohort in cohorts:
        stays = _stays(cohort.stays)
        admissions = stays.unique("hadm_id", keep="first", maintain_order=True)
        yield "ICUSTAYS", stays
        yield "ADMISSIONS", admissions
        yield "SERVICES", admissions
        yield "PATIENTS", stays.unique("subject_id", keep="first", maintain_order=True)
        if cohort.diagnoses is not None:
            coded = cohort.diagnoses.filter("current").rename({"code": "icd9_code"})
            coded = coded.join(admissions, on="stay", maintain_order="left")
            yield (
                "DIAGNOSES_ICD",
                coded.with_columns(seq_num=pl.int_range(1, pl.len() + 1).over("hadm_id")),
            )
        clocks = stays.select("stay", "subject_id", "hadm_id", "icustay_id", "intime", "dbsource")
        for events in cohort.events.sort("stay", "hours", maintain_order=True).iter_slices(
            _SLICE_ROWS
        ):
            rows = events.join(clocks, on="stay", maintain_order="left")
            rows = rows.with_columns(charttime=time_after(pl.col("hours"), "intime"))
            yield "CHARTEVENTS", _with_unused_items(_charted(rows))
            yield "LABEVENTS", _labs(rows)
            urine = rows.filter(variable="Urine")
            yield (
                "OUTPUTEVENTS",
                urine.with_columns(
                    itemid=_item(mimic_items().outputs["Urine"]), valueuom=pl.lit("mL")
                ),
            )


def _stays(stays: pl.DataFrame) -> pl.DataFrame:
    # Of two units of one type, MIMIC-III has the first.
    units = {kind: unit for unit, kind in reversed(mimic_items().stays.icu_types.items())}
    admitted = time_after(-pl.col("hours_before_icu"))
    ever_hidden = pl.col("age").max().over("patient_id") >= _OLDEST_SHOWN + 1
    born = time_after(-pl.col("age") * 365.25 * 24)
    return stays.with_row_index("stay").select(
        "stay",
        subject_id="patient_id",
        hadm_id="admission_id",
        icustay_id="stay_id",
        gender=pl.col("sex").replace({"female": "F", "male": "M"}),
        dob=pl.when(ever_hidden)
        .then(admitted.dt.offset_by("-300y"))
        .otherwise(born)
        .dt.truncate("1d"),
        dod=time_after(pl.col("survival_days") * 24).dt.truncate("1d"),
        expire_flag=pl.col("survival_days").is_not_null().cast(pl.Int8),
        admittime=admitted,
        transfertime=admitted,
        dischtime=time_after(pl.col("hospital_days") * 24),
        deathtime=time_after(pl.col("death_hours")),
        admission_type=pl.when(pl.col("admission_type") == "scheduled surgical")
        .then(pl.lit("ELECTIVE"))
        .otherwise(pl.lit("EMERGENCY")),
        curr_service=pl.when(pl.col("admission_type") == "medical")
        .then(pl.lit("MED"))
        .otherwise(pl.lit("SURG")),
        hospital_expire_flag=pl.col("died").cast(pl.Int8),
        dbsource=pl.when(pl.col("patient_id").cast(pl.Int64) % 2 == 0)
        .then(pl.lit("carevue"))
        .otherwise(pl.lit("metavision")),
        first_careunit=pl.col("icu_type").replace(units),
        intime="admitted_at",
        outtime=time_after(pl.col("hours_observed")),
        los=(pl.col("hours_observed") / 24).round(4),
    )


def _item(ids: Ids) -> pl.Expr:
    """The first of these items that the stay's charting system has."""
    carevue = next(item for item in ids if item < _FIRST_METAVISION_ITEM)
    metavision = next(item for item in ids if item >= _FIRST_METAVISION_ITEM)
    return pl.when(pl.col("dbsource") == "carevue").then(carevue).otherwise(metavision)


def _charted(rows: pl.DataFrame) -> pl.DataFrame:
    items = mimic_items()
    motor = (_VALUE - 2).clip(1, 6)
    eyes = (_VALUE - motor - 1).clip(1, 4)
    percent = pl.when(pl.col("dbsource") == "metavision").then(100).otherwise(1)
    # Each variable goes in its last unit that both systems have: °F and inches, as most real rows.
    forms: dict[str, tuple[Ids, Conversion]] = {
        name: (ids, conversion)
        for name, conversion, ids in items.charted()
        if min(ids) < _FIRST_METAVISION_ITEM <= max(ids)
    }
    entries = [
        (name, ids, unit.undo(_VALUE * percent if name == "FiO2" else _VALUE))
        for name, (ids, unit) in forms.items()
    ]
    entries += [
        ("MechVent", items.signs[0].items, _VALUE),
        ("GCS", items.gcs["GCSEyes"], eyes),
        ("GCS", items.gcs["GCSMotor"], motor),
        ("GCS", items.gcs["GCSVerbal"], _VALUE - motor - eyes),
    ]
    charted = pl.concat(
        rows.filter(variable=name).with_columns(itemid=_item(ids), value=value.round(10))
        for name, ids, value in entries
    )
    return charted.sort("stay", "hours", maintain_order=True).with_columns(
        valuenum=_VALUE, storetime=pl.col("charttime").dt.offset_by("20m"), cgid=10001, error=0
    )


def _with_unused_items(rows: pl.DataFrame) -> pl.DataFrame:
    row, copy = np.divmod(
        np.arange(rows.height * (UNUSED_ROWS_PER_USED + 1)), UNUSED_ROWS_PER_USED + 1
    )
    unused = pl.Series(_FIRST_UNUSED_ITEM + copy + row % 97 * UNUSED_ROWS_PER_USED)
    # Times are formatted once, since that costs more than all the rest of a row.
    formatted = rows.with_columns(
        pl.col("charttime", "storetime").dt.to_string("%Y-%m-%d %H:%M:%S")
    )
    return formatted[row].with_columns(
        itemid=pl.when(pl.Series(copy == 0)).then("itemid").otherwise(unused)
    )


def _labs(rows: pl.DataFrame) -> pl.DataFrame:
    items = mimic_items()
    known = pl.DataFrame(
        [
            (name, ids[0], variables()[name].unit, *(variables()[name].normal or (None, None)))
            for name, ids in items.labs.items()
            if name not in items.chart
        ],
        {"variable": pl.Categorical, "itemid": int, "valueuom": str, "low": float, "high": float},
        orient="row",
    )
    results = rows.join(known, on="variable", maintain_order="left").with_columns(
        value=_VALUE.cast(pl.String),
        valuenum=_VALUE,
        flag=pl.when(~_VALUE.is_between("low", "high")).then(pl.lit("abnormal")),
    )
    specimens = (
        results.filter(pl.col("variable").is_in(items.gases.variables))
        .select("subject_id", "hadm_id", "charttime")
        .unique(maintain_order=True)
        .with_columns(itemid=items.gases.specimen_items[0], value=pl.lit(items.gases.arterial[0]))
    )
    return pl.concat([results, specimens], how="diagonal_relaxed")
