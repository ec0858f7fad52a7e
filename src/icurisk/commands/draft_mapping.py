"""`icurisk draft-mapping`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from icurisk.commands.inputs import SpecSource, settle
from icurisk.commands.result import Result
from icurisk.errors import UsageError
from icurisk.files import PathLike, write_text
from icurisk.sources.export.draft import draft_of
from icurisk.sources.export.layout import MAPPING_FILE, open_export


def draft_mapping(
    data: PathLike | Mapping[str, Any],
    *,
    out: PathLike | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """Draft the mapping of an export from its two tables. `result["mapping"]` is the text.

    For a folder it is written to `mapping.toml` there, unless `out` says otherwise. An existing
    file is never replaced, since it may hold the user's edits.
    """
    settled = settle("draft_mapping", spec, options)
    source = data if isinstance(data, Mapping) else Path(data)
    export = open_export(source)
    if out is None and isinstance(source, Path):
        out = export.mapping_file or source / MAPPING_FILE
    if out is not None and Path(out).exists():
        raise UsageError(f"{out} exists, and is kept. Give another name with --out, or remove it.")
    draft = draft_of(export, settled)
    if out is not None:
        write_text(draft.text, out)
    summary = [f"Variables: {draft.mapped:,} found in the dictionary, {draft.others:,} not."]
    notices = [f"Lines to settle before use, marked CHECK: {draft.checks}."] * bool(draft.checks)
    return Result(summary, notices, {"mapping": draft.text}, written=[] if out is None else [out])
