"""Outputs: written whole or not at all, and only over an earlier output of the same kind."""

from icurisk.files.protection import (
    MODEL_DOCUMENT,
    is_model_file,
    is_page,
    protect_inputs,
    protect_other_files,
)
from icurisk.files.staging import PathLike, atomic, remove, together
from icurisk.files.writing import (
    check_page_name,
    check_table_name,
    csv_text,
    write_table,
    write_text,
)

__all__ = [
    "MODEL_DOCUMENT",
    "PathLike",
    "atomic",
    "check_page_name",
    "check_table_name",
    "csv_text",
    "is_model_file",
    "is_page",
    "protect_inputs",
    "protect_other_files",
    "remove",
    "together",
    "write_table",
    "write_text",
]
