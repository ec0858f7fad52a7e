"""Records of the PhysioNet/CinC Challenge 2012: a folder, an archive or a single file."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import find_variable
from icurisk.errors import InputError
from icurisk.sources.archives import archive_stem, read_members
from icurisk.sources.cohort import EVENTS, ICU_TYPES, Cohort, conform, make_stays

RECORD_HOURS = 48.0

_RECORD_NAME = re.compile(r"(?:^|/)\d+\.txt$", re.IGNORECASE)
_HEADER = re.compile(rb"^(?:\xef\xbb\xbf)?\W*time\W+parameter\W+value[^\w\n]*$\n?", re.I | re.M)
_DESCRIPTORS = ("RecordID", "Age", "Gender", "ICUType")
_UNKNOWN = -1


def is_challenge(path: Path) -> bool:
    if path.is_dir():
        return any(_RECORD_NAME.search(child.name) for child in path.iterdir())
    if archive_stem(path) is not None:
        return True
    with path.open("rb") as file:
        return _HEADER.search(file.read(1024)) is not None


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
    rows = _parse([records[name] for name in names], places)
    stays = _stays(rows, places)
    events, unread = _events(rows)
    outcomes = _outcomes_file(path)
    if outcomes is not None:
        files.append(outcomes)
        stays = stays.join(_outcomes(outcomes), on="stay_id", how="left", maintain_order="left")
    return Cohort(
        name=path.resolve().name,
        layout="physionet2012",
        stays=make_stays(stays),
        events=events,
        unread=unread,
        hours_held=RECORD_HOURS,
        files=tuple(files),
    )


def _parse(records: list[bytes], places: list[str]) -> pl.DataFrame:
    """All records in one parse, which is many times faster than a parse for each."""
    bodies, first_lines = [], []
    for record, place in zip(records, places, strict=True):
        header = _HEADER.search(record)
        if header is None:
            raise InputError(f"{place}: lacks the header line Time,Parameter,Value.")
        bodies.append(record[header.end() :].rstrip() + b"\n")
        first_lines.append(record.count(b"\n", 0, header.end()) + 1)
    lengths = [body.count(b"\n") for body in bodies]
    # Few times and names are distinct, so each is interpreted once, as a category.
    schema = {"time": pl.Categorical, "name": pl.Categorical, "text": pl.String, "more": pl.String}
    rows = pl.read_csv(
        b"time,name,text,more\n" + b"".join(bodies),
        schema=schema,
        quote_char=None,
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    )
    stay = np.repeat(np.arange(len(records), dtype=np.uint32), lengths)
    rows = rows.with_columns(
        stay=stay,
        hours=_each_distinct(rows["time"], _hours, pl.Float64),
        variable=_each_distinct(rows["name"], _variable, pl.Categorical),
        value=pl.col("text").str.strip_chars(' "').cast(pl.Float64, strict=False),
    )
    blank = pl.all_horizontal(pl.col("time", "name", "text").is_null())
    sound = pl.col("hours").is_not_null() & pl.col("value").is_finite() & pl.col("more").is_null()
    faulty = rows.select(~blank & ~sound.fill_null(False)).to_series().arg_true()
    if len(faulty):
        record = stay[faulty[0]]
        offset = faulty[0] - sum(lengths[:record])
        line = bodies[record].split(b"\n")[offset].decode(errors="replace").strip()
        raise InputError(
            f"{places[record]}, line {first_lines[record] + offset}: {line[:60]!r} is not of the "
            "form HH:MM,Parameter,number. Mend or remove the line."
        )
    return rows.select("stay", "hours", "variable", "value").drop_nulls("value")


def _each_distinct(
    texts: pl.Series, interpret: Callable[[str], object], kind: type[pl.DataType]
) -> pl.Series:
    distinct = texts.unique().drop_nulls()
    meanings = pl.Series([interpret(text.strip(' "')) for text in distinct], dtype=kind)
    return texts.to_physical().replace_strict(distinct.to_physical(), meanings, default=None)


def _hours(time: str) -> float | None:
    parts = re.fullmatch(r"(\d{1,4}):([0-5]\d)(?::00)?", time)
    return (int(parts[1]) * 60 + int(parts[2])) / 60 if parts else None


def _variable(name: str) -> str | None:
    descriptors = {descriptor.casefold(): descriptor for descriptor in _DESCRIPTORS}
    return descriptors.get(name.casefold()) or find_variable(name) or name or None


def _stays(rows: pl.DataFrame, places: list[str]) -> pl.DataFrame:
    """Descriptors are found by name: other rows may stand among them, and old copies lack one."""
    described = rows.filter(pl.col("variable").is_in(_DESCRIPTORS), pl.col("value") != _UNKNOWN)
    values = {}
    for name in _DESCRIPTORS:
        found = described.filter(pl.col("variable") == name).unique(["stay", "value"])
        if found["stay"].is_duplicated().any():
            place = places[found.filter(pl.col("stay").is_duplicated())["stay"].sort()[0]]
            raise InputError(f"{place}: gives {name} twice. A file holds one stay.")
        values[name] = np.full(len(places), np.nan)
        values[name][found["stay"].to_numpy()] = found["value"].to_numpy()
    nameless = np.flatnonzero(~(np.abs(values["RecordID"]) < 2**53))
    if len(nameless):
        raise InputError(f"{places[nameless[0]]}: has no RecordID line.")
    stays = pl.DataFrame(values, nan_to_null=True).select(
        stay_id=pl.col("RecordID").cast(pl.Int64).cast(pl.String),
        age="Age",
        sex=pl.col("Gender").replace_strict({0.0: "female", 1.0: "male"}, default=None),
        icu_type=pl.col("ICUType").replace_strict([1.0, 2.0, 3.0, 4.0], ICU_TYPES, default=None),
        hours_observed=RECORD_HOURS,
    )
    repeated = (~stays["stay_id"].is_first_distinct()).arg_true()
    if len(repeated):
        raise InputError(f"{places[repeated[0]]}: another record has the same RecordID.")
    return stays


def _events(rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, int]]:
    nameless = rows["variable"].is_null()
    series = ~nameless & ~rows["variable"].is_in(_DESCRIPTORS)
    unknown = series & (rows["value"] == _UNKNOWN)
    counts = {"rows without a parameter name": nameless, "values given as -1 (unknown)": unknown}
    unread = {reason: int(marks.sum()) for reason, marks in counts.items() if marks.any()}
    return conform(rows.filter(series & ~unknown), EVENTS), unread


def _outcomes_file(path: Path) -> Path | None:
    """`Outcomes-a.txt` for `set-a`, beside the set or inside its folder."""
    place = path.resolve()
    if not place.is_dir() and archive_stem(place) is None:
        place = place.parent
    wanted = f"outcomes-{(archive_stem(place) or place.name).rsplit('-', 1)[-1]}.txt".casefold()
    folders = [place.parent, place] if place.is_dir() else [place.parent]
    beside = (file for folder in folders for file in folder.glob("[Oo][Uu][Tt]*"))
    return next((file for file in beside if file.name.casefold() == wanted), None)


def _outcomes(path: Path) -> pl.DataFrame:
    table = pl.read_csv(path, infer_schema=False)
    days = lambda n: pl.when(pl.col(n).cast(pl.Float64) >= 2).then(pl.col(n).cast(pl.Float64))
    return table.select(
        stay_id="RecordID",
        died=pl.col("In-hospital_death") == "1",
        hospital_days=days("Length_of_stay"),
        survival_days=days("Survival"),
    )
