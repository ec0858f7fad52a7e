"""Choosing the draft that suits a source, before there is a cohort."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from icurisk.sources.drafting.draft import Draft
from icurisk.sources.drafting.export import draft_of
from icurisk.sources.drafting.standard import standard_draft
from icurisk.sources.export.finding import open_export
from icurisk.sources.export.layout import MAPPING_FILE, mapping_file_of
from icurisk.sources.standards import STANDARDS
from icurisk.sources.warehouse import Tables, open_tables
from icurisk.spec import ReadingOptions


@dataclass(frozen=True)
class Drafter:
    name: str
    files: tuple[Path, ...]
    usual_file: Path | None
    """Where the mapping is found without being named, if there is such a place."""
    draft: Callable[[ReadingOptions], Draft]


def open_drafter(
    data: str | os.PathLike[str] | Mapping[str, Any], options: ReadingOptions
) -> Drafter:
    source = data if isinstance(data, Mapping) else open_tables(data, options.jobs)
    if isinstance(source, Tables) and not (options.stays.table or options.stays.query):
        for standard in STANDARDS:
            if standard.recognises(source):
                usual = mapping_file_of(source.path) or (source.path and source.path / MAPPING_FILE)
                return Drafter(source.name, (), usual, partial(standard_draft, standard, source))
    export = open_export(source, options, every_table=True)
    folder = source.path if isinstance(source, Tables) else None
    usual = export.mapping_file or (folder and folder / MAPPING_FILE)
    return Drafter(export.name, export.files, usual, partial(draft_of, export))
