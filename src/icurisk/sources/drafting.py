"""The first draft of a source's mapping, before there is a cohort."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icurisk.sources.export.draft import Draft, draft_of
from icurisk.sources.export.layout import MAPPING_FILE, Export, open_export
from icurisk.sources.warehouse import Tables, open_tables
from icurisk.spec import ReadingOptions


@dataclass(frozen=True)
class Drafter:
    name: str
    files: tuple[Path, ...]
    usual_file: Path | None
    """Where the mapping is found without being named, if there is such a place."""
    export: Export

    def draft(self, options: ReadingOptions) -> Draft:
        return draft_of(self.export, options)


def open_drafter(
    data: str | os.PathLike[str] | Mapping[str, Any], options: ReadingOptions
) -> Drafter:
    source = data if isinstance(data, Mapping) else open_tables(data, options.jobs)
    export = open_export(source, options)
    folder = source.path if isinstance(source, Tables) else None
    usual = export.mapping_file or (folder and folder / MAPPING_FILE)
    return Drafter(export.name, export.files, usual, export)
