"""Writing outputs: whole or not at all, never over an input, and with text that stays text."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import polars as pl

from icurisk.errors import InputError, UsageError

PathLike = str | os.PathLike[str]

_FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$"


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block ends without an error."""
    target = Path(path)
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror or error}.") from error


def write_text(text: str, path: PathLike) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def csv_text(frame: pl.DataFrame) -> str:
    """The frame as CSV in which no cell or header can run as a spreadsheet formula."""
    text = pl.col(pl.String, pl.Categorical).cast(pl.String)
    header = pl.DataFrame({"name": frame.columns}).select(_escape_formula(pl.col("name")))["name"]
    renamed = dict(zip(frame.columns, header, strict=True))
    return frame.with_columns(_escape_formula(text).name.keep()).rename(renamed).write_csv()


def _escape_formula(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(_FORMULA_START) & ~text.str.contains(_PLAIN_NUMBER)
    return pl.when(risky).then(text.str.replace("^", "'")).otherwise(text)


def check_table_name(path: PathLike | None) -> None:
    if path is not None and Path(path).suffix.lower() not in (".csv", ".parquet"):
        raise UsageError(f"{path}: the output's name must end in .csv or .parquet.")


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """Write CSV or Parquet, as the name says."""
    check_table_name(path)
    if Path(path).suffix.lower() == ".csv":
        write_text(csv_text(frame), path)
        return
    # Written to memory first, since Polars would turn a full disk into an error of its own.
    packed = BytesIO()
    frame.write_parquet(packed)
    with atomic(path) as partial:
        partial.write_bytes(packed.getbuffer())


def protect_inputs(outputs: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    """Refuse an output that is one of the inputs, through any link or spelling of its path."""
    existing = [Path(i) for i in inputs if isinstance(i, str | os.PathLike) and Path(i).exists()]
    for output in map(Path, filter(None, outputs)):
        if output.exists() and any(output.samefile(source) for source in existing):
            raise UsageError(f"{output} is also an input. Choose another name for the output.")
