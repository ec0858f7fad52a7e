"""One file that holds a source's partitions, and then a table of its contents.

The file stays open while its events are in use, so it does not matter if it is then removed.
"""

import io
import json
import threading
import weakref
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from isal import isal_zlib

from icurisk.errors import InputError
from icurisk.sources.engine.packing import Packed, unpacked
from icurisk.sources.partitions import Chooser, Partition, Partitions

_FOOT_BYTES = 12


class Store:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()
        self._parts: list[Sequence[Any]] = []
        self.path: Path | None = None
        """Where it is in the cache."""
        self.notes: dict[str, Any] = {}
        weakref.finalize(self, file.close)

    @classmethod
    def opened(cls, path: Path) -> Store:
        """Raises `OSError` or `ValueError` unless the file is there and complete."""
        store = cls(path.open("rb"))
        end = store._file.seek(-_FOOT_BYTES, io.SEEK_END)
        foot = store._file.read()
        start, checksum = int.from_bytes(foot[:8]), int.from_bytes(foot[8:])
        contents = store._read(start, end - start, checksum) if start < end else None
        if contents is None:
            raise ValueError(f"{path} has changed")
        store.path, (store._parts, store.notes) = path, json.loads(contents)
        return store

    def add(self, part: Packed, events: int, stays: int) -> None:
        """Append the partition of the next `stays` stays."""
        start, size = self._file.tell(), sum(map(self._file.write, part.pieces))
        self._parts.append((start, size, part.checksum, part.variables, events, stays))

    def finish(self, notes: dict[str, Any]) -> None:
        self.notes = notes
        contents, start = json.dumps([self._parts, notes]).encode(), self._file.tell()
        self._file.write(contents + start.to_bytes(8) + isal_zlib.crc32(contents).to_bytes(4))
        self._file.flush()

    def partitions(self) -> Partitions:
        parts = tuple(Partition(partial(self._load, *p[:-1]), *p[-2:]) for p in self._parts)
        part = np.repeat(np.arange(len(parts)), [each.stays for each in parts])
        return Partitions(parts, part, np.arange(len(part)))

    def _load(
        self,
        start: int,
        size: int,
        checksum: int,
        variables: list[str],
        events: int,
        choose: Chooser,
    ) -> pl.DataFrame:
        data = self._read(start, size, checksum)
        if data is None:
            if self.path is not None:
                self.path.unlink(missing_ok=True)
            raise InputError(
                f"{self.path or 'A temporary file'}: was damaged, and has been removed. "
                "Run this again."
            )
        return unpacked(data, events, variables, choose)

    def _read(self, start: int, size: int, checksum: int) -> bytes | None:
        with self._lock:
            self._file.seek(start)
            data = self._file.read(size)
        return data if isal_zlib.crc32(data) == checksum else None
