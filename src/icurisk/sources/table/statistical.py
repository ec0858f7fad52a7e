"""A Stata, SPSS or SAS table, with its value labels and missing codes."""

import re
from collections import Counter
from collections.abc import Mapping
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import polars as pl
import pyreadstat

from icurisk.errors import InputError
from icurisk.sources.table.cells import Notation
from icurisk.sources.table.file_kinds import SAS, SAS_TRANSPORT, SPSS, STATA
from icurisk.sources.table.package_dates import with_dates
from icurisk.sources.table.sheet import (
    Sheet,
    Wanted,
    checked_header,
    numbered_rows,
    wanted_positions,
)

_READERS: dict[str, Any] = {
    STATA: pyreadstat.read_dta,
    SPSS: pyreadstat.read_sav,
    SAS: pyreadstat.read_sas7bdat,
    SAS_TRANSPORT: pyreadstat.read_xport,
}
_RECORD = 80
_MEANS_MISSING = re.compile(
    r"(?i)missing|unknown|n/?a|no data|not (?:known|measured|recorded|available|done|applicable)"
)


def read_statistical(
    path: Path, name: str, kind: str, wanted: Wanted, encoding: str | None
) -> Sheet:
    """Codes that the file declares as missing are missing. `encoding` overrides the file's own."""
    read = _READERS[kind]
    try:
        about = read(path, metadataonly=True, encoding=encoding, output_format="dict")[1]
        header = checked_header(name, about.column_names)
        names = {at: about.column_names[at] for at in wanted_positions(header, wanted)}
        # pyreadstat knows only some formats of dates, and cuts a duration to its time of day.
        frame, _ = read(
            path,
            usecols=list(names.values()),
            encoding=encoding,
            output_format="polars",
            disable_datetime_conversion=True,
        )
        formats = about.original_variable_types
        frame = frame.with_columns(with_dates(each, kind, formats[each.name]) for each in frame)
        label_sets = about.value_labels | (_sas_formats(path) if kind == SAS else {})
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        UnicodeError,
        OverflowError,
        # A damaged list of variables gives these.
        TypeError,
        IndexError,
    ) as error:
        raise InputError(
            f"{name}: this {kind} cannot be read ({error}). If it was cut short, copy it again. If "
            "its text is in another encoding, name that with --encoding."
        ) from error
    width = sum(about.variable_storage_width.values())
    if about.number_rows not in (None, frame.height) or not _ends_whole(path, kind, width):
        raise InputError(f"{name}: this {kind} is cut short. Copy it again.")
    loaded, labels = {}, {}
    for position, column in names.items():
        values = frame[column]
        if about.readstat_variable_types[column] == "float" and values.dtype.is_float():
            values = values.cast(pl.Float32)
        own = label_sets.get(about.variable_to_label.get(column), {})
        loaded[position], labels[position] = _labelled(values, own)
    rows = numbered_rows(1, frame.height)
    return Sheet(name, header, loaded, rows, Notation(day_numbers=False), value_labels=labels)


def _ends_whole(path: Path, kind: str, row_bytes: int) -> bool:
    """Stata's labels come last, and a transport file does not say how many rows it has."""
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        if kind == STATA and content[:1] == b"<":
            return content[-_RECORD:].rstrip().endswith(b"</stata_dta>")
        if kind == SAS_TRANSPORT:
            start = content.find(b"HEADER RECORD*******OBS") + _RECORD
            padding = (len(content) - start) % max(row_bytes, 1)
            return len(content) % _RECORD == 0 and not content[len(content) - padding :].strip(
                b" \0"
            )
    return True


def _sas_formats(path: Path) -> dict[str, Any]:
    """SAS keeps labels in a catalogue beside the table."""
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    catalogue = next(filter(Path.is_file, beside), None)
    return (
        pyreadstat.read_sas7bcat(catalogue, output_format="dict")[1].value_labels
        if catalogue
        else {}
    )


def _labelled(values: pl.Series, labels: Mapping[Any, str]) -> tuple[pl.Series, dict[str, str]]:
    """The values, and their labels if all have one. Otherwise the labels only annotate a scale."""
    if not labels:
        return values, {}
    present = values.drop_nulls().unique().to_list()
    unknown = [code for code in present if _MEANS_MISSING.fullmatch(labels.get(code, "").strip())]
    if unknown:
        values = values.set(values.is_in(unknown).fill_null(False), None)
    if not all(labels.get(code, "").strip() for code in present):
        return values, {}
    uses = Counter(label.strip().casefold() for label in labels.values())
    by_code = {str(code).removesuffix(".0"): label.strip() for code, label in labels.items()}
    # Two units called General are still two.
    return values, {
        code: label if uses[label.casefold()] == 1 else f"{label} ({code})"
        for code, label in by_code.items()
    }
