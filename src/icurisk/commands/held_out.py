"""The file of held-out risks, which `train` and `compare` share."""

from dataclasses import replace
from pathlib import Path

lazy import polars as pl

from icurisk.commands.declaration import Argument
from icurisk.errors import UsageError
lazy from icurisk.commands.call import PathLike, Result
lazy from icurisk.files import check_table_name, write_table

HELD_OUT = Argument(
    "held_out",
    "FILE",
    "Also write each held-out risk with its fold to this .csv or .parquet file.",
    is_output=True,
    in_python="They are always in `result.held_out`.",
)


def check_held_out(file: PathLike | None, report: PathLike | bool | None) -> None:

    check_table_name(file)
    if file is None or report is None or isinstance(report, bool):
        return
    if Path(file).resolve().is_relative_to(Path(report).resolve()):
        raise UsageError(
            f"{file} is inside the report's folder, which is made to be shared, and held-out risks "
            "hold the ids of stays. Give --held-out a file outside it."
        )


def with_held_out(result: Result, risks: pl.DataFrame, file: PathLike | None) -> Result:

    if file is not None:
        write_table(risks, file)
    return replace(result, held_out=risks, written=[*result.written, *filter(None, [file])])
