"""Records of the PhysioNet/CinC Challenge 2012: a folder, an archive or a single file."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from icurisk.errors import InputError
from icurisk.sources.archives import archive_stem, read_members
from icurisk.sources.challenge.outcomes import outcomes_file, read_outcomes
from icurisk.sources.challenge.records import DESCRIPTORS, HEADER, parse_records
from icurisk.sources.cohort import EVENTS, ICU_TYPES, Cohort, conform, make_stays
from icurisk.sources.source import CHALLENGE

_RECORD_NAME = re.compile(r"(?:^|/)\d+\.txt$", re.IGNORECASE)
_UNKNOWN = -1


def is_challenge(path: Path) -> bool:
    if path.is_dir():
        return any(_RECORD_NAME.search(child.name) for child in path.iterdir())
    if archive_stem(path) is not None:
        return True
    with path.open("rb") as file:
        top = file.read(1024)
    return HEADER.search(top) is not None or re.search(rb"0:00\W+RecordID", top) is not None


def read_challenge(path: Path) -> Cohort:
    """Read the records, and their outcomes if an `Outcomes-*.txt` lies beside them."""
    if path.is_dir():
        files = [child for child in path.iterdir() if _RECORD_NAME.search(child.name)]
        records = {file.name: file.read_bytes() for file in files}
    elif archive_stem(path) is not None:
        files, records = [path], read_members(path, _RECORD_NAME)
    else:
        files, records = [path], {path.name: path.read_bytes()}
    if not records:
        raise InputError(f"{path}: holds no challenge records, such as set-a/132539.txt.")
    names = sorted(records)
    places = [str(path) if [name] == [path.name] else f"{path}: {name}" for name in names]
    rows = parse_records([records[name] for name in names], places)
    stays = _stays(rows, places)
    events, unread = _events(rows)
    outcomes = outcomes_file(path)
    if outcomes is not None:
        files.append(outcomes)
        stays = stays.join(read_outcomes(outcomes), on="stay_id", how="left", maintain_order="left")
    return Cohort(
        name=path.resolve().name,
        source=CHALLENGE,
        stays=make_stays(stays),
        event_store=events,
        unread=unread,
        files=tuple(files),
    )


def _stays(rows: pl.DataFrame, places: list[str]) -> pl.DataFrame:
    """Descriptors are found by name: other rows may stand among them, and old copies lack one."""
    described = rows.filter(pl.col("variable").is_in(DESCRIPTORS), pl.col("value") != _UNKNOWN)
    values = {}
    for name in DESCRIPTORS:
        found = described.filter(pl.col("variable") == name).unique(["stay", "value"])
        if found["stay"].is_duplicated().any():
            place = places[found.filter(pl.col("stay").is_duplicated())["stay"].sort()[0]]
            raise InputError(f"{place}: gives {name} twice. A file holds one stay.")
        values[name] = np.full(len(places), np.nan)
        values[name][found["stay"].to_numpy()] = found["value"].to_numpy()
    ids = values["RecordID"]
    nameless = np.flatnonzero(~(np.abs(ids) < 2**53) | (ids != np.round(ids)))
    if len(nameless):
        raise InputError(f"{places[nameless[0]]}: has no RecordID line with a whole number.")
    stays = pl.DataFrame(values, nan_to_null=True).select(
        stay_id=pl.col("RecordID").cast(pl.Int64).cast(pl.String),
        age="Age",
        sex=pl.col("Gender").replace_strict({0.0: "female", 1.0: "male"}, default=None),
        icu_type=pl.col("ICUType").replace_strict([1.0, 2.0, 3.0, 4.0], ICU_TYPES, default=None),
        hours_observed=CHALLENGE.hours_held,
    )
    repeated = (~stays["stay_id"].is_first_distinct()).arg_true()
    if len(repeated):
        raise InputError(f"{places[repeated[0]]}: another record has the same RecordID.")
    return stays


def _events(rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, int]]:
    nameless = rows["variable"].is_null()
    series = ~nameless & ~rows["variable"].is_in(DESCRIPTORS)
    unknown = series & (rows["value"] == _UNKNOWN)
    counts = {"rows without a parameter name": nameless, "values given as -1 (unknown)": unknown}
    unread = {reason: int(marks.sum()) for reason, marks in counts.items() if marks.any()}
    return conform(rows.filter(series & ~unknown), EVENTS), unread
