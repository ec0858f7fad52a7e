"""Telling whether a stay trained a model, without keeping the stay or its id."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.stored import stored

# A new row matches one fold's filter about once in 200 million times.
_BITS_PER_ROW = 48
_PROBES = 16


@stored("seen_rows")
@dataclass(frozen=True)
class SeenRows:
    """A Bloom filter of hashes of whole feature rows, for each fold of the training data."""

    filters: Ints
    """Folds by bytes."""
    chance: float
    """The share of training rows equal to another: how often a new stay matches by coincidence."""

    @classmethod
    def of(cls, values: Floats, folds: Ints) -> "SeenRows":
        hashes = _hashes(values)
        sizes = np.bincount(folds)
        bits = np.zeros((len(sizes), int(sizes.max()) * _BITS_PER_ROW), dtype=bool)
        bits[folds[:, None], hashes % bits.shape[1]] = True
        copies = np.unique(hashes[:, :2], axis=0, return_counts=True)[1]
        return cls(np.packbits(bits, axis=1), float(copies[copies > 1].sum() / len(values)))

    def fold_of(self, values: Floats) -> Ints:
        """The training fold that held each row, or -1 for a row that is new."""
        bits = np.unpackbits(self.filters.astype(np.uint8), axis=1).astype(bool)
        found = bits[:, _hashes(values) % bits.shape[1]].all(axis=2)
        return np.where(found.any(axis=0), found.argmax(axis=0), -1)


def _hashes(values: Floats) -> Ints:
    # Single precision hides last-digit differences between machines; adding 0 turns -0 into 0.
    rows = np.ascontiguousarray(np.where(np.isnan(values), np.inf, values + 0.0), dtype="<f4")
    digests = b"".join(blake2b(row.tobytes(), digest_size=4 * _PROBES).digest() for row in rows)
    return np.frombuffer(digests, dtype="<u4").reshape(len(rows), _PROBES).astype(np.int64)
