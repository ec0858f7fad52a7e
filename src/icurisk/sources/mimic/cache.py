"""Extracted cohorts, kept as Parquet where the user can see and delete them.

An entry's name is a digest of all that went into it: the files, the mappings and the code. So a
stale entry is never found, and is removed when its successor is written.
"""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import polars as pl

from icurisk.errors import InputError
from icurisk.sources.cohort import Cohort
from icurisk.sources.mimic.database import Database
from icurisk.spec import ReadingOptions

_FRAMES = ("stays", "events", "diagnoses", "columns")
_EXTRACTION_PACKAGES = ("icurisk.clinical", "icurisk.sources", "icurisk.sources.mimic")
# A gzip file ends with the checksum of all its contents.
_TAIL_BYTES = 4096


def cached(
    source: Path,
    database: Database,
    hours: float,
    options: ReadingOptions,
    extract: Callable[[], Cohort],
) -> Cohort:
    """The cohort from the cache, or else from `extract`, which is then kept if it can be."""
    root = Path(options.cache or os.environ.get("ICURISK_CACHE") or "~/icurisk-cache").expanduser()
    place = root / f"{source.name[:60]}-{_digest([os.fsencode(source)])[:8]}-{hours:g}h"
    key = _key(database, hours)
    with suppress(OSError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError):
        return _load(place / key, source.name, database)
    cohort = extract()
    if _key(database, hours) != key:
        raise InputError(f"{source}: a file changed while it was being read. Run this again.")
    try:
        _store(cohort, place / key)
    except (OSError, pl.exceptions.PolarsError) as error:
        _say(f"The extracted cohort cannot be kept in {root} ({error}). Use --cache DIR.")
    else:
        _say(f"Kept the extracted cohort in {place}. It is patient data, and safe to delete.")
    return cohort


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def _code_digest() -> str:
    return _digest(
        file.read_bytes()
        for package in _EXTRACTION_PACKAGES
        for file in sorted(files(package).iterdir(), key=lambda file: file.name)
        if file.name.endswith((".py", ".toml"))
    )


# Taken on import, so that it describes the code that runs even if the package is then upgraded.
_EXTRACTION_VERSION = _code_digest()


def _key(database: Database, hours: float) -> str:
    settings = f"{float(hours)} {_EXTRACTION_VERSION} {pl.__version__}".encode()
    return _digest([settings, *map(_fingerprint, database.files)])[:20]


def _fingerprint(path: Path) -> bytes:
    """The time of the last change to the inode shows an edit that kept the size and the date."""
    try:
        status = path.stat()
        with path.open("rb") as file:
            file.seek(max(0, status.st_size - _TAIL_BYTES))
            tail = file.read()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    return ascii((path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, tail)).encode()


def _load(entry: Path, name: str, database: Database) -> Cohort:
    contents = json.loads((entry / "contents.json").read_bytes())

    def frame(table: str) -> pl.DataFrame:
        path = entry / f"{table}.parquet"
        if _checksum(path) != contents["checksums"][table]:
            raise ValueError(f"{path} has changed")
        return pl.read_parquet(path, glob=False, hive_partitioning=False)

    stays, events, diagnoses, columns = map(frame, _FRAMES)
    return Cohort(
        name=name,
        source=database.source,
        stays=stays,
        events=events,
        diagnoses=diagnoses,
        columns=columns,
        unread=contents["unread"],
    )


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _store(cohort: Cohort, entry: Path) -> None:
    """Write the entry whole or not at all, readable by its owner only."""
    for folder in (entry.parent.parent, entry.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Stale entries, and whatever a killed run left.
    for old in entry.parent.iterdir():
        shutil.rmtree(old, ignore_errors=True)
    partial = Path(tempfile.mkdtemp(prefix="partial-", dir=entry.parent))
    try:
        checksums = {}
        for frame in _FRAMES:
            path = partial / f"{frame}.parquet"
            with open(path, "wb", opener=_private) as file:
                getattr(cohort, frame).write_parquet(file, compression="lz4", statistics=False)
            checksums[frame] = _checksum(path)
        with open(partial / "contents.json", "w", encoding="utf-8", opener=_private) as text:
            json.dump({"unread": cohort.unread, "checksums": checksums}, text)
        partial.rename(entry)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
