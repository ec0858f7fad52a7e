"""Writing outputs: whole or not at all, only over an earlier one, with text that stays text."""

import csv
import os
import re
import secrets
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

import polars as pl

from icurisk.errors import InputError, UsageError

PathLike = str | os.PathLike[str]

MODEL_DOCUMENT = "model.json"

_PARTIAL = re.compile(r"\..+\.(\d+)-[0-9a-f]{8}\.partial")
_PAGE_MARK = b"Made with icurisk"
# No table that a person keeps by hand starts like a table of features and is this wide.
_WIDE = 40
_FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$"


@contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which is removed at the end unless it was moved."""
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent)
        try:
            yield partial
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror or error}.") from error


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block ends without an error."""
    with staged(path) as partial:
        yield partial
        flush_to_disk(partial)
        partial.replace(path)


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())


def _remove_abandoned(folder: Path) -> None:
    """What a killed process left behind."""
    for path in folder.glob(".*.partial"):
        if (found := _PARTIAL.fullmatch(path.name)) and not _is_running(int(found[1])):
            with suppress(OSError):
                path.unlink()


def _is_running(process: int) -> bool:
    from psutil import pid_exists

    return process == os.getpid() or pid_exists(process)


def write_text(text: str, path: PathLike) -> None:
    if Path(path).suffix.lower() in (".html", ".htm"):
        protect_other_files(path, "page", is_page)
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


def check_page_name(path: PathLike | None) -> None:
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: the output's name must end in .html.")


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """Write CSV or Parquet, as the name says."""
    check_table_name(path)
    protect_other_files(path, "table of this kind", lambda old: _is_like(old, frame.columns))
    if Path(path).suffix.lower() == ".csv":
        write_text(csv_text(frame), path)
        return
    # Written to memory first, since Polars would turn a full disk into an error of its own.
    packed = BytesIO()
    frame.write_parquet(packed)
    with atomic(path) as partial:
        partial.write_bytes(packed.getbuffer())


def protect_other_files(path: PathLike, kind: str, is_earlier: Callable[[Path], bool]) -> None:
    """Refuse to replace a file, unless it is empty or an earlier output of the same kind."""
    old = Path(path)
    with suppress(OSError, ValueError, csv.Error, zipfile.BadZipFile, pl.exceptions.PolarsError):
        if not old.is_file() or not old.stat().st_size or is_earlier(old):
            return
    raise UsageError(
        f"{old} exists, and is not a {kind} that icurisk wrote. Choose another name for the "
        "output, or remove the file."
    )


def is_page(path: Path) -> bool:
    return _PAGE_MARK in path.read_bytes()


def is_model_file(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return MODEL_DOCUMENT in archive.namelist()


def _is_like(path: Path, columns: list[str]) -> bool:
    """Whether the table starts and ends with the same columns. One that a user added ends it."""
    if path.suffix.lower() == ".csv":
        with path.open(encoding="utf-8") as file:
            earlier = [name.lstrip("'") for name in next(csv.reader([file.readline(2**20)]))]
    else:
        earlier = list(pl.read_parquet_schema(path))
    old, new = (
        [name for name in names if name not in ("stay_id", "row", "hour")]
        for names in (earlier, columns)
    )
    return old[:2] == new[:2] and (old[-1:] == new[-1:] or len(old) > _WIDE)


def protect_inputs(outputs: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    """Refuse an output that is one of the inputs, through any link or spelling of its path."""
    existing = [Path(i) for i in inputs if isinstance(i, str | os.PathLike) and Path(i).exists()]
    for output in map(Path, filter(None, outputs)):
        if output.exists() and any(output.samefile(source) for source in existing):
            raise UsageError(f"{output} is also an input. Choose another name for the output.")
