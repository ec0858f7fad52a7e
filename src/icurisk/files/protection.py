"""An output replaces only an earlier output of its kind, and never an input."""

import csv
import os
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl

from icurisk.errors import UsageError
from icurisk.files.staging import PathLike

MODEL_DOCUMENT = "model.json"

_PAGE_MARK = b"Made with icurisk"
# Whether an output has these depends on the data and the options.
_OPTIONAL_COLUMNS = ("stay_id", "row", "hour")
# A table of features ends differently for each feature set. No table kept by hand is this wide.
_FEATURE_TABLE_WIDTH = 40
_LONGEST_HEADER = 2**20


def protect_inputs(outputs: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    """Refuse an output that is one of the inputs, through any link or spelling of its path."""
    sources = [each for each in inputs if isinstance(each, str | os.PathLike)]
    for output in filter(Path.exists, map(Path, filter(None, outputs))):
        if any(Path(source).exists() and output.samefile(source) for source in sources):
            raise UsageError(f"{output} is also an input. Choose another name for the output.")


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


def is_table_of(columns: list[str], path: Path) -> bool:
    """Whether the file starts and ends with these columns. One that a user added would end it."""
    old = [name for name in _columns_of(path) if name not in _OPTIONAL_COLUMNS]
    new = [name for name in columns if name not in _OPTIONAL_COLUMNS]
    return old[:2] == new[:2] and (old[-1:] == new[-1:] or len(old) > _FEATURE_TABLE_WIDTH)


def _columns_of(path: Path) -> list[str]:
    if path.suffix.lower() != ".csv":
        return list(pl.read_parquet_schema(path))
    with path.open(encoding="utf-8") as file:
        header = next(csv.reader([file.readline(_LONGEST_HEADER)]))
    return [name.lstrip("'") for name in header]  # The quote escaped a formula.
