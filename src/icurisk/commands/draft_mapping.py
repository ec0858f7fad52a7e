"""`icurisk draft-mapping`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from icurisk.commands.declaration import MAPPING, NOTATION, Argument, command, output
from icurisk.errors import UsageError
lazy from icurisk.commands.call import Call, PathLike, Result
lazy from icurisk.files import write_text
lazy from icurisk.sources.drafting.drafter import open_drafter


@command(
    Argument(
        "data",
        "DATA",
        "A folder or a database: an export, OMOP, CLIF, MEDS or eICU.",
        str,
        in_python="Or a dict of the frames `stays` and `events`.",
    ),
    output("FILE.toml", "Default: mapping.toml in the folder.", required=False),
    options=(*NOTATION, *MAPPING),
)
def draft_mapping(
    call: Call, data: PathLike | Mapping[str, Any], *, out: PathLike | None = None
) -> Result:
    """Draft the mapping.toml of your own names and units.

    `result["mapping"]` is the text. An existing file is never replaced, since it may hold your
    edits.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=20, layout="export", out="export")
    >>> result = icurisk.draft_mapping("export", out="draft.toml")
    >>> "[events]" in result["mapping"]
    True
    """

    drafter = open_drafter(data, call.spec)
    call.refuse_unused_notation(drafter.name, drafter.files)
    out = out or drafter.usual_file
    if out is not None and Path(out).exists():
        raise UsageError(f"{out} exists, and is kept. Give another name with --out, or remove it.")
    draft = drafter.draft(call.spec)
    if out is not None:
        write_text(draft.text, out)
    summary = [f"Variables: {draft.mapped:,} found in the dictionary, {draft.others:,} not."]
    notices = [f"Lines to review before use, marked CHECK: {draft.checks}."] * bool(draft.checks)
    if out is None and isinstance(data, str | Path):
        summary = [draft.text, *summary]
    return Result(summary, notices, {"mapping": draft.text}, written=[] if out is None else [out])
