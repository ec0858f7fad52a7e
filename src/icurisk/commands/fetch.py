"""`fetch`: download an open data set."""

from pathlib import Path

from icurisk.commands.result import Result
from icurisk.errors import UsageError, suggestion
from icurisk.files import PathLike
from icurisk.sources.fetch import download, downloads


def fetch(name: str, *, to: PathLike | None = None, mirror: str | None = None) -> Result:
    """Download `physionet2012`, `mimic-iii-demo` or `mimic-iv-demo` into the folder `to`.

    The folder is by default named after the data set. `mirror` stands in for
    https://physionet.org/files. Files that are there already are checked and kept.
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
