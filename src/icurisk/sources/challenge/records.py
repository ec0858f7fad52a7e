"""The lines of challenge records, parsed all at once: many times faster than file by file."""

import re

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import find_variable
from icurisk.errors import InputError

DESCRIPTORS = ("RecordID", "Age", "Gender", "ICUType")
HEADER = re.compile(
    rb'^[^\w\n]*time["\x20]*([,;\t])["\x20]*parameter[^\w\n]+value[^\w\n]*$\n?',
    re.IGNORECASE | re.MULTILINE,
)

_FIELDS = pl.Schema(
    {
        "hour": pl.UInt16(),
        "minute": pl.UInt8(),
        "name": pl.Categorical(),
        "value": pl.Float64(),
        "more": pl.String(),
    }
)
# What a spreadsheet adds: quotes, padding, empty last fields, and seconds on the time.
_SPREADSHEET_MARKS = re.compile(rb'"| +(?=[,\r\n])|(?<=[,\n]) +|^ +|(?<=:\d\d):00(?=[ ",])')


def parse_records(records: list[bytes], places: list[str]) -> pl.DataFrame:
    """`stay`, `hours`, `variable` and `value` of every line. `places` name records in errors."""
    bodies, first_lines = [], []
    for saved, place in zip(records, places, strict=True):
        record = saved if b"\n" in saved else saved.replace(b"\r", b"\n")
        header = HEADER.search(record)
        if header is None:
            raise InputError(f"{place}: lacks the header line Time,Parameter,Value.")
        bodies.append(_with_commas(record[header.end() :].rstrip(), header[1]) + b"\n")
        first_lines.append(record.count(b"\n", 0, header.end()) + 1)
    lengths = [body.count(b"\n") for body in bodies]
    text = b"".join([b"hour,minute,name,value,more\n", *bodies])
    rows = _fields(text)
    if _malformed(rows).any():
        text = _SPREADSHEET_MARKS.sub(b"", text)
        rows = _fields(text)
    stay = np.repeat(np.arange(len(records), dtype=np.uint32), lengths)
    malformed = _malformed(rows)
    if malformed.any():
        lines = text.split(b"\n")[1:]
        for row in malformed.arg_true():
            if lines[row].strip(b", \r"):
                line = first_lines[stay[row]] + row - sum(lengths[: stay[row]])
                shown = lines[row][:60].decode(errors="replace")
                raise InputError(
                    f"{places[stay[row]]}, line {line}: {shown!r} is not of the form "
                    "HH:MM,Parameter,number. Correct or remove the line."
                )
    minutes = (rows["hour"].cast(pl.Float64) * 60 + rows["minute"]).to_numpy()
    parsed = rows.select(
        stay=stay, hours=minutes / 60, variable=_variables(rows["name"]), value="value"
    )
    return parsed.filter(~malformed)


def _with_commas(body: bytes, separator: bytes) -> bytes:
    """Where the separator is another, a comma is the decimal mark, and a dot beside it unclear."""
    if separator == b",":
        return body
    dot = b"_" if b"," in body else b"."
    return body.translate(bytes.maketrans(b".," + separator, dot + b".,"))


def _fields(text: bytes) -> pl.DataFrame:
    """A row for each line, with null for a field that does not parse."""
    return pl.read_csv(
        text.replace(b":", b","),
        schema=_FIELDS,
        quote_char=None,
        ignore_errors=True,
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    )


def _malformed(rows: pl.DataFrame) -> pl.Series:
    timed = rows["hour"].is_not_null() & (rows["minute"] < 60)
    return ~(timed & rows["value"].is_finite() & rows["more"].is_null()).fill_null(False)


def _variables(names: pl.Series) -> pl.Series:
    """The dictionary's spelling of each name."""
    descriptors = {descriptor.casefold(): descriptor for descriptor in DESCRIPTORS}
    spelling = {
        name: descriptors.get(bare.casefold()) or find_variable(bare) or bare or None
        for name in names.unique().drop_nulls()
        for bare in [name.strip(' "')]
    }
    changed = {name: standard for name, standard in spelling.items() if standard != name}
    return names.cast(pl.String).replace(changed).cast(pl.Categorical) if changed else names
