"""From a file or a frame to a `Sheet`."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
lazy from narwhals.dependencies import is_pandas_like_dataframe

from icurisk.errors import InputError, UsageError
from icurisk.sources.table.delimited import read_delimited
from icurisk.sources.table.file_kinds import PARQUET, STATISTICAL, WORKBOOK, file_kind
from icurisk.sources.table.numbers import decimal_marks
from icurisk.sources.table.sheet import (
    Sheet,
    Wanted,
    checked_header,
    numbered_rows,
    wanted_positions,
)
from icurisk.spec import ReadingOptions
lazy from icurisk.sources.table.statistical import read_statistical
lazy from icurisk.sources.table.workbook import read_workbook

TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".csv.gz",
    ".tsv.gz",
    ".xlsx",
    ".parquet",
    ".dta",
    ".sav",
    ".zsav",
    ".sas7bdat",
    ".xpt",
)

_SAMPLE_ROWS = 1000


def read_sheet(
    source: Any,
    options: ReadingOptions,
    wanted: Wanted | None = None,
    name: str | None = None,
    numeric: Wanted | None = None,
) -> Sheet:
    """The wanted columns (default: all) of a path or frame. `name` is for messages.

    `numeric` only saves time. It names columns whose spelling does not matter, should they hold
    nothing but numbers: never ids or codes, where 007 is not 7.
    """
    if isinstance(source, Sheet):
        return source
    wanted = cache(wanted or bool)
    if isinstance(source, str | os.PathLike):
        sheet = _read_file(Path(source), name or Path(source).name, options, wanted, numeric)
    elif isinstance(source, pl.DataFrame | pl.LazyFrame):
        sheet = _from_polars(source.lazy(), name or "the frame", wanted)
    elif _is_pandas(source):
        sheet = _from_pandas(source, name or "the frame", wanted)
    else:
        raise UsageError(
            f"Data of type {type(source).__name__} cannot be read. "
            "Give a path, or a Polars or pandas DataFrame."
        )
    if sheet.notation.separator is not None:
        return sheet
    loaded = {position: _plain(values) for position, values in sheet.loaded.items()}
    marks = decimal_marks(v.head(_SAMPLE_ROWS) for v in loaded.values() if v.dtype == pl.String)
    notation = replace(
        sheet.notation, decimal=options.decimal, date_order=options.date_order, decimal_marks=marks
    )
    return replace(sheet, loaded=loaded, notation=notation)


def _is_pandas(source: object) -> bool:

    return is_pandas_like_dataframe(source)


def _read_file(
    path: Path, name: str, options: ReadingOptions, wanted: Wanted, numeric: Wanted | None
) -> Sheet:
    try:
        kind = file_kind(path)
        if kind == PARQUET:
            return _read_parquet(path, name, wanted)
        if kind == WORKBOOK:
            return read_workbook(path, name, options.sheet, wanted)
        if kind in STATISTICAL:
            return read_statistical(path, name, kind, wanted, options.given().get("encoding"))
        if kind is not None:
            raise InputError(
                f"{name}: this is {kind}, which icurisk does not read as a table. Save the table "
                "as CSV, xlsx without a password, Parquet, or a Stata, SPSS or SAS file."
            )
        return read_delimited(path, name, options, wanted, numeric)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}.") from error


def _read_parquet(path: Path, name: str, wanted: Wanted) -> Sheet:
    try:
        return _from_polars(pl.scan_parquet(path.resolve(), glob=False), name, wanted)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{name}: the Parquet file is cut short or damaged. Copy it again."
        ) from error


def _from_polars(frame: pl.LazyFrame, name: str, wanted: Wanted) -> Sheet:
    header = checked_header(name, frame.collect_schema().names())
    positions = wanted_positions(header, wanted)
    cells = frame.select(pl.nth(positions)).collect()
    loaded = dict(zip(positions, cells, strict=True))
    return Sheet(name, header, loaded, numbered_rows(1, cells.height))


def _from_pandas(frame: Any, name: str, wanted: Wanted) -> Sheet:
    indexes = [level for level in frame.index.names if level and level not in frame.columns]
    if indexes:
        frame = frame.reset_index(indexes).set_axis(frame.index)
    header = checked_header(name, [str(column) for column in frame.columns])
    loaded = {
        position: _pandas_column(frame.iloc[:, position])
        for position in wanted_positions(header, wanted)
    }
    own_index = frame.index.nlevels == 1 and frame.index.is_unique and not frame.index.hasnans
    index = _pandas_column(frame.index.to_series()) if own_index else None
    return Sheet(name, header, loaded, numbered_rows(1, len(frame)), index=index)


def _pandas_column(column: Any) -> pl.Series:
    """By way of NumPy, since Polars' own conversion needs PyArrow."""
    if column.dtype.kind == "M" and column.dt.tz is not None:
        return _pandas_column(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if column.dtype.kind in "Mm":
        return pl.Series(column.dt.as_unit("us").to_numpy(f"{column.dtype.kind}8[us]"))
    if column.dtype.kind in "biuf":
        kind = getattr(column.dtype, "numpy_dtype", None) or column.to_numpy().dtype
        values = pl.Series(column.to_numpy(kind, na_value=kind.type(0)))
    else:
        values = pl.Series(list(map(str, column.tolist())), dtype=pl.String)
    return values.set(pl.Series(column.isna().to_numpy()), None)


def _plain(values: pl.Series) -> pl.Series:
    if values.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return values.cast(pl.String)
    if values.dtype == pl.Float32:
        # Widened directly, a pH of 7.33 would become 7.3299999 and cross a score's cut-off.
        return values.cast(pl.String).cast(pl.Float64)
    return values
