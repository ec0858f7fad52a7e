"""Raw events in any order go in, and come out grouped by stay: an external sort.

Each batch is sorted into a run. A range of stays is then one piece of every run.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from icurisk.arrays import Ints
from icurisk.sources.engine.kinds import Arrays

PARTITION_EVENTS = 2**19
HELD_EVENTS = 2**23
"""Later runs go to disk."""

_MOST_BUCKETS = 2**13
_ALWAYS = {"stay": np.uint32, "hours": np.float64, "kind": np.uint16, "value": np.float64}


@dataclass(frozen=True)
class _Run:
    starts: Ints
    """The first event of each bucket of stays, and then the end."""
    columns: dict[str, Any]
    """An array, or its position in the file."""


class Runs:
    def __init__(self, stays: int, scratch: Callable[[], IO[bytes]]) -> None:
        self._stays, self._scratch = stays, scratch
        self._shift = (max(stays - 1, 0) // _MOST_BUCKETS).bit_length()
        self._buckets = (max(stays - 1, 0) >> self._shift) + 1
        self._runs: list[_Run] = []
        self._types: dict[str, Any] = dict(_ALWAYS)
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self.events = 0

    def add(self, arrays: Arrays) -> None:
        bucket = (arrays["stay"] >> self._shift).astype(np.uint16)
        if not len(bucket):
            return
        if (bucket[1:] < bucket[:-1]).any():
            order = bucket.argsort(kind="stable")
            bucket, arrays = bucket.take(order), {n: a.take(order) for n, a in arrays.items()}
        self.events += len(bucket)
        self._types |= {name: array.dtype for name, array in arrays.items()}
        columns: dict[str, Any] = dict(arrays)
        if self.events > HELD_EVENTS:
            self._file = self._file or self._scratch()
            for name, array in arrays.items():
                columns[name] = self._file.tell()
                self._file.write(np.ascontiguousarray(array).data)
        starts = bucket.searchsorted(np.arange(self._buckets + 1, dtype=np.uint16))
        self._runs.append(_Run(starts, columns))

    def ranges(self) -> list[range]:
        """The stays of each partition."""
        ends = sum((run.starts[1:] for run in self._runs), np.zeros(self._buckets, np.int64))
        parts = max(1, -(-self.events // PARTITION_EVENTS))
        cuts = ends.searchsorted(np.arange(1, parts) * (self.events / parts)) + 1
        edges = sorted({0, self._stays, *np.minimum(cuts << self._shift, self._stays).tolist()})
        return list(map(range, edges, edges[1:], strict=False)) or [range(0)]

    def read(self, stays: range) -> Arrays:
        """The events of one of the `ranges`, in the order in which each stay's were added."""
        first, last = stays.start >> self._shift, ((stays.stop - 1) >> self._shift) + 1
        pieces = [(run, int(run.starts[first]), int(run.starts[last])) for run in self._runs]
        size = sum(end - start for _, start, end in pieces)
        arrays = {
            name: (np.empty if name in _ALWAYS else np.zeros)(size, kind)
            for name, kind in self._types.items()
        }
        at = 0
        for run, start, end in pieces:
            for name, column in run.columns.items() if end > start else ():
                piece = arrays[name][at : at + end - start]
                if isinstance(column, int):
                    self._read_into(piece, column + start * piece.itemsize)
                else:
                    piece[:] = column[start:end]
            at += end - start
        return arrays

    @property
    def on_disk(self) -> bool:
        return self._file is not None

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _read_into(self, piece: Any, position: int) -> None:
        file: Any = self._file
        with self._lock:
            file.seek(position)
            if file.readinto(piece.data.cast("B")) != piece.nbytes:
                raise OSError("a temporary file is shorter than what was written to it")
