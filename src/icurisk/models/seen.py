"""Telling whether a stay trained a model, without keeping the stay or its id."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.stored import stored

# A new row matches one fold's filter about once in 200 million times.
_BITS_PER_ROW = 48
_PROBES = 16
_ALIKE = 0.001
# A training file is often saved again with fewer decimals. For many rows, only the usual two.
_DECIMALS, _MOST_ROWS = (4, 3, 2, 1, 0), 50_000


@stored("seen_rows")
@dataclass(frozen=True)
class SeenRows:
    """A Bloom filter of hashes of whole feature rows, for each fold of the training data."""

    filters: Ints
    """Folds by bytes."""
    chance: float
    """The share of training rows equal to another: how often a new stay matches by coincidence."""
    rounded_chances: tuple[tuple[int, float], ...] = ()
    """The numbers of decimals to which the rows were also hashed, each with its `chance`."""

    @classmethod
    def of(cls, values: Floats, folds: Ints, typed: bool = True) -> "SeenRows":
        """Rows that are `typed` in a table, not computed from events, may come back rounded."""
        hashes = _hashes(values)
        every, chances = [(hashes, folds)], []
        for decimals in (_DECIMALS if len(values) <= _MOST_ROWS else (2,)) * typed:
            known = [values]
            for rounded in _roundings(values, decimals):
                new = np.all([_differ(rounded, old) for old in known], axis=0)
                every.append((_hashes(rounded[new]), folds[new]))
                known.append(rounded)
            coarse = hashes.copy()
            coarse[_differ(known[1], values)] = every[-len(known) + 1][0]
            chances.append((decimals, _share_repeated(coarse)))
        probes, of_fold = (np.concatenate(parts) for parts in zip(*every, strict=True))
        sizes = np.bincount(of_fold)
        bits = np.zeros((len(sizes), int(sizes.max()) * _BITS_PER_ROW), dtype=bool)
        bits[of_fold[:, None], probes % bits.shape[1]] = True
        return cls(np.packbits(bits, axis=1), _share_repeated(hashes), tuple(chances))

    def chance_for(self, values: Floats) -> float:
        """`chance` for new rows, which is greater where they have been rounded."""
        fitting = [
            chance
            for decimals, chance in self.rounded_chances
            if _differ(values.round(decimals), values).mean() < 0.5
        ]
        return max(self.chance, *fitting, *(chance for _, chance in self._finest()), 0.0)

    def _finest(self) -> list[tuple[int, float]]:
        """The finest rounding, if it tells rows apart as well as their exact values do."""
        return [each for each in self.rounded_chances[:1] if each[1] <= self.chance + _ALIKE]

    def fold_of(self, values: Floats) -> Ints:
        """The training fold that held each row, or -1 for a row that is new."""
        bits = np.unpackbits(self.filters.astype(np.uint8), axis=1).astype(bool)
        found = np.asarray(bits[:, _hashes(values) % bits.shape[1]].all(axis=2))
        for decimals, _ in self._finest():
            # Rows that kept five or six decimals.
            rounded = values.round(decimals)
            again = _differ(rounded, values) & ~found.any(axis=0)
            found[:, again] = bits[:, _hashes(rounded[again]) % bits.shape[1]].all(axis=2)
        return np.where(found.any(axis=0), found.argmax(axis=0), -1)


def _roundings(values: Floats, decimals: int) -> list[Floats]:
    """Halves go to the even digit in NumPy, away from zero in Excel, and by their binary in C."""
    scale = 10.0**decimals
    away = np.sign(values) * np.floor(np.abs(values) * scale + (0.5 + 1e-9)) / scale
    even, printed = values.round(decimals), values.round(decimals)
    halves = np.abs(np.abs(values) * scale % 1 - 0.5) < 1e-6
    printed[halves] = [round(value, decimals) for value in values[halves].tolist()]
    return [even, away, printed]


def _differ(rows: Floats, others: Floats) -> Bools:
    different: Bools = ((rows != others) & ~np.isnan(rows)).any(axis=1)
    return different


def _share_repeated(hashes: Ints) -> float:
    copies = np.unique(hashes[:, 0] << 31 ^ hashes[:, 1], return_counts=True)[1]
    return float(copies[copies > 1].sum() / len(hashes))


def _hashes(values: Floats) -> Ints:
    # Single precision hides last-digit differences between machines; adding 0 turns -0 into 0.
    rows = np.ascontiguousarray(np.where(np.isnan(values), np.inf, values + 0.0), dtype="<f4")
    digests = b"".join(blake2b(row.tobytes(), digest_size=4 * _PROBES).digest() for row in rows)
    return np.frombuffer(digests, dtype="<u4").reshape(len(rows), _PROBES).astype(np.int64)
