"""`icurisk draft-mapping`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icurisk.commands.declaration import MAPPING, NOTATION, Argument, command, output
from icurisk.errors import UsageError

if TYPE_CHECKING:
    from icurisk.commands.call import Call, PathLike, Result


@command(
    Argument(
        "data",
        "FOLDER",
        "Holds a stays table and an events table.",
        in_python="Or a dict of the frames `stays` and `events`.",
    ),
    output("FILE.toml", "Default: mapping.toml in the folder.", required=False),
    options=(*NOTATION, *MAPPING),
)
def draft_mapping(
    call: Call, data: PathLike | Mapping[str, Any], *, out: PathLike | None = None
) -> Result:
    """Draft the mapping.toml of your own export.

    `result["mapping"]` is the text. An existing file is never replaced, since it may hold your
    edits.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=20, layout="export", out="export")
    >>> result = icurisk.draft_mapping("export", out="draft.toml")
    >>> "[events]" in result["mapping"]
    True
    """
    from icurisk.commands.result import Result
    from icurisk.files import write_text
    from icurisk.sources.export.draft import draft_of
    from icurisk.sources.export.layout import MAPPING_FILE, open_export

    source = data if isinstance(data, Mapping) else Path(data)
    export = open_export(source)
    call.refuse_unused_notation(export.name, export.files)
    if out is None and isinstance(source, Path):
        out = export.mapping_file or source / MAPPING_FILE
    if out is not None and Path(out).exists():
        raise UsageError(f"{out} exists, and is kept. Give another name with --out, or remove it.")
    draft = draft_of(export, call.spec)
    if out is not None:
        write_text(draft.text, out)
    summary = [f"Variables: {draft.mapped:,} found in the dictionary, {draft.others:,} not."]
    notices = [f"Lines to review before use, marked CHECK: {draft.checks}."] * bool(draft.checks)
    return Result(summary, notices, {"mapping": draft.text}, written=[] if out is None else [out])
