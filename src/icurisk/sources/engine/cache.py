"""The partitions of large files, kept where the user can see and delete them.

An entry's name is a digest of all that went into it: the files, the stays, the options and the
code. So a stale entry is never found, and is removed when its successor is written.
"""

import hashlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import IO

import polars as pl

from icurisk.errors import InputError
from icurisk.sources.cohort import Cohort
from icurisk.sources.engine.store import Store
from icurisk.sources.engine.stream import Stream
from icurisk.sources.warehouse.blocks import text_size
from icurisk.spec import ReadingOptions

MAX_BYTES = 20 * 2**30
"""The entries that were used longest ago make room for a new one."""
WORTH_KEEPING_BYTES = 2**25

_ENTRY = re.compile(r".*-(?P<place>[0-9a-f]{8})-(?P<state>[0-9a-f]{16})-[0-9a-f]{16}\.events")
_PARTIAL = ".events.partial"
_ABANDONED_SECONDS = 3600
# A gzip file ends with the checksum of all its contents.
_TAIL_BYTES = 4096
# Any other option is part of the key. What these do to the stays is in the key through the stays.
_NO_EFFECT_ON_EVENTS = {
    *("seed", "jobs", "cache", "hours", "predictors", "categorical", "confirm"),
    *("subgroups", "incumbent", "risk", "risk_unit", "score", "outcome_name", "outcome", "died"),
    *("survived", "id", "patient", "admission", "site", "at", "order", "los"),
}


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


# Taken on import, so that it describes the code that runs even if the package is then upgraded.
_CODE = _digest(
    file.read_bytes()
    for package in ("clinical", "sources")
    for file in sorted((Path(__file__).parents[2] / package).rglob("*"))
    if file.suffix in (".py", ".toml")
)


def cache_folder(options: ReadingOptions) -> Path:
    return Path(options.cache or os.environ.get("ICURISK_CACHE") or "~/icurisk-cache").expanduser()


def scratch_file(options: ReadingOptions) -> IO[bytes]:
    """A file without a name, which even a killed run does not leave behind.

    The system's own folder comes second, because it is often held in memory.
    """
    try:
        cache_folder(options).mkdir(mode=0o700, parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=cache_folder(options))
    except OSError:
        return tempfile.TemporaryFile()


@dataclass(frozen=True)
class Entry:
    path: Path
    files: tuple[Path, ...]
    state: str

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        streams: Sequence[Stream],
        options: ReadingOptions,
        settings: object,
    ) -> Entry | None:
        """None for events that cannot be cached, or that are as quickly read again."""
        if not all(stream.files for stream in streams):
            return None
        own = {file for stream in streams for file in stream.files}
        if options.cache is None and sum(map(text_size, own)) < WORTH_KEEPING_BYTES:
            return None
        files = tuple(sorted({file.resolve() for file in (*own, *cohort.files)}))
        named = sorted({each.name for each in fields(ReadingOptions)} - _NO_EFFECT_ON_EVENTS)
        chosen = ascii([settings, cohort.source.layout, *(getattr(options, n) for n in named)])
        frames = (cohort.stays, cohort.events.cast({"variable": pl.String}))
        key = _digest([chosen.encode(), *(f.hash_rows().to_numpy().tobytes() for f in frames)])
        place, state = _digest(map(os.fsencode, files))[:8], _state(files)
        label = re.sub(r"[^\w-]", "_", cohort.name)[:40]
        name = f"{label}-{place}-{state}-{key[:16]}.events"
        return cls(cache_folder(options) / name, files, state)

    def load(self) -> Store | None:
        try:
            store = Store.opened(self.path)
        except OSError, ValueError:
            return None
        with suppress(OSError):
            self.path.touch()
        return store

    @contextmanager
    def writing(self) -> Iterator[Store | None]:
        """A store that becomes the entry, whole and private, if the block ends without error."""
        folder = self.path.parent
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, name = tempfile.mkstemp(_PARTIAL, dir=folder)
        except OSError as error:
            _say(f"The events cannot be kept in {folder} ({error.strerror}). Use --cache DIR.")
            yield None
            return
        try:
            with os.fdopen(handle, "wb") as file:
                yield Store(file)
            Path(name).replace(self.path)
        finally:
            Path(name).unlink(missing_ok=True)
        self._make_room()
        _say(f"Kept the events in {self.path}. It is patient data, and safe to delete.")

    def refuse_changed_files(self, source: str) -> None:
        if _state(self.files) != self.state:
            raise InputError(f"{source}: a file changed while it was being read. Run this again.")

    def _make_room(self) -> None:
        """Remove stale entries, what killed runs left, and whatever passes the cache's limit."""
        own, kept = _ENTRY.fullmatch(self.path.name), []
        for path in self.path.parent.iterdir():
            with suppress(OSError):
                status, entry = path.stat(), _ENTRY.fullmatch(path.name)
                if path.name.endswith(_PARTIAL):
                    if time.time() - status.st_mtime > _ABANDONED_SECONDS:
                        path.unlink()
                elif (
                    entry
                    and own
                    and entry["place"] == own["place"]
                    and entry["state"] != self.state
                ):
                    path.unlink()
                elif entry:
                    kept.append((path == self.path, status.st_mtime_ns, status.st_size, path))
        total = 0
        for is_own, _, size, path in sorted(kept, reverse=True):
            total += size
            if total > MAX_BYTES and not is_own:
                with suppress(OSError):
                    path.unlink()


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _state(files: Iterable[Path]) -> str:
    return _digest([f"{_CODE} {pl.__version__}".encode(), *map(_fingerprint, files)])[:16]


def _fingerprint(path: Path) -> bytes:
    """The time of the last change to the inode shows an edit that kept the size and the date."""
    try:
        status = path.stat()
        with path.open("rb") as file:
            file.seek(max(0, status.st_size - _TAIL_BYTES))
            tail = file.read()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    return ascii((status.st_size, status.st_mtime_ns, status.st_ctime_ns, tail)).encode()
