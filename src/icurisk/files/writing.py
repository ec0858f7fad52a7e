"""Writing text and tables. In a CSV file, text stays text."""

from functools import partial
from io import BytesIO
from pathlib import Path

import polars as pl

from icurisk.errors import UsageError
from icurisk.files.protection import is_page, is_table_of, protect_other_files
from icurisk.files.staging import PathLike, atomic

_PAGE_SUFFIXES = (".html", ".htm")
_FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$"


def check_table_name(path: PathLike | None) -> None:
    if path is not None and _suffix(path) not in (".csv", ".parquet"):
        raise UsageError(f"{path}: the output's name must end in .csv or .parquet.")


def check_page_name(path: PathLike | None) -> None:
    if path is not None and _suffix(path) not in _PAGE_SUFFIXES:
        raise UsageError(f"{path}: the output's name must end in .html.")


def write_text(text: str, path: PathLike) -> None:
    if _suffix(path) in _PAGE_SUFFIXES:
        protect_other_files(path, "page", is_page)
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """Write CSV or Parquet, as the name says."""
    check_table_name(path)
    protect_other_files(path, "table of this kind", partial(is_table_of, frame.columns))
    if _suffix(path) == ".csv":
        write_text(csv_text(frame), path)
        return
    # Written to memory first, since Polars would turn a full disk into an error of its own.
    packed = BytesIO()
    frame.write_parquet(packed)
    with atomic(path) as temporary:
        temporary.write_bytes(packed.getbuffer())


def csv_text(frame: pl.DataFrame) -> str:
    """The frame as CSV in which no cell or header can run as a spreadsheet formula."""
    text = pl.col(pl.String, pl.Categorical).cast(pl.String)
    header = pl.DataFrame({"name": frame.columns}).select(_escape_formula(pl.col("name")))["name"]
    renamed = dict(zip(frame.columns, header, strict=True))
    return frame.with_columns(_escape_formula(text).name.keep()).rename(renamed).write_csv()


def _escape_formula(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(_FORMULA_START) & ~text.str.contains(_PLAIN_NUMBER)
    return pl.when(risky).then(text.str.replace("^", "'")).otherwise(text)


def _suffix(path: PathLike) -> str:
    return Path(path).suffix.lower()
