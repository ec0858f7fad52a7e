"""`icurisk fetch`."""

from __future__ import annotations

from pathlib import Path

from icurisk.commands.declaration import Argument, command
from icurisk.errors import UsageError, suggestion
lazy from icurisk.commands.call import Call, PathLike, Result
lazy from icurisk.sources.fetch import download, downloads


@command(
    Argument("name", "NAME", "physionet2012, mimic-iii-demo, mimic-iv-demo or eicu-demo.", str),
    Argument("to", "DIR", "Default: a folder named after the data set.", is_output=True),
    Argument("mirror", "URL", "A mirror to download from instead.", str),
)
def fetch(
    call: Call, name: str, *, to: PathLike | None = None, mirror: str | None = None
) -> Result:
    """Download an open data set from PhysioNet.

    `mirror` stands in for https://physionet.org/files. Files that are there already are checked
    and kept.

    Examples
    --------
    >>> icurisk.fetch("physionet2012", to="data")["folder"]  # doctest: +SKIP
    'data'
    """

    if name not in downloads():
        raise UsageError(f"There is no data set '{name}'. {suggestion(name, downloads())}")
    source, folder = downloads()[name], Path(name if to is None else to)
    present = download(source, folder, mirror)
    kept = sum(present.values())
    summary = [
        f"{name}: {len(present) - kept} files downloaded and {kept} already there; "
        "all match their checksums.",
        f"Terms: {source.terms}",
    ]
    data = {"folder": str(folder), "files": list(present)}
    return Result(summary, data=data, written=[folder] * (kept < len(present)))
