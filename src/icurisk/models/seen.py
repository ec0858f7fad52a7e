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
_BLOCK_ROWS = 2**13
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
    def of(cls, values: Floats, folds: Ints, typed: bool = True) -> SeenRows:
        """Rows that are `typed` in a table, not computed from events, may come back rounded."""
        places = (_DECIMALS if len(values) <= _MOST_ROWS else (2,)) * typed
        every, keys = [], []
        for start in range(0, len(values), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block, of_block = values[rows], folds[rows]
            hashes = _hashes(block)
            every.append((hashes, of_block))
            own = np.tile(_keys(hashes), (1 + len(places), 1))
            for coarse, decimals in zip(own[1:], places, strict=True):
                known = [block]
                for rounded in _roundings(block, decimals):
                    new = np.all([_differ(rounded, old) for old in known], axis=0)
                    every.append((_hashes(rounded[new]), of_block[new]))
                    if len(known) == 1:
                        coarse[new] = _keys(every[-1][0])
                    known.append(rounded)
            keys.append(own)
        sizes = np.bincount(np.concatenate([of_fold for _, of_fold in every]))
        bits = np.zeros((len(sizes), int(sizes.max()) * _BITS_PER_ROW), dtype=bool)
        for probes, of_fold in every:
            bits[of_fold[:, None], probes % np.int64(bits.shape[1])] = True
        exact, *chances = map(_share_repeated, np.hstack(keys))
        return cls(np.packbits(bits, axis=1), exact, tuple(zip(places, chances, strict=True)))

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
        bits = np.unpackbits(self.filters.astype(np.uint8), axis=1).view(bool)
        size, folds = np.int64(bits.shape[1]), np.empty(len(values), dtype=np.int64)
        for start in range(0, len(values), _BLOCK_ROWS):
            block = values[start : start + _BLOCK_ROWS]
            found = np.asarray(bits[:, _hashes(block) % size].all(axis=2))
            for decimals, _ in self._finest():
                # Rows that kept five or six decimals.
                rounded = block.round(decimals)
                again = _differ(rounded, block) & ~found.any(axis=0)
                found[:, again] = bits[:, _hashes(rounded[again]) % size].all(axis=2)
            folds[start : start + _BLOCK_ROWS] = np.where(found.any(0), found.argmax(0), -1)
        return folds


def _roundings(values: Floats, decimals: int) -> list[Floats]:
    """Halves go to the even digit in NumPy, away from zero in Excel, and by their binary in C."""
    scale = 10.0**decimals
    away = np.sign(values) * np.floor(np.abs(values) * scale + (0.5 + 1e-9)) / scale
    even, printed = values.round(decimals), values.round(decimals)
    scaled = np.abs(values) * scale
    halves = np.abs(scaled - np.floor(scaled) - 0.5) < 1e-6
    printed[halves] = [round(value, decimals) for value in values[halves].tolist()]
    return [even, away, printed]


def _differ(rows: Floats, others: Floats) -> Bools:
    different: Bools = ((rows != others) & ~np.isnan(rows)).any(axis=1)
    return different


def _keys(hashes: Ints) -> Ints:
    """One number for each row."""
    return hashes[:, 0].astype(np.int64) << 31 ^ hashes[:, 1]


def _share_repeated(keys: Ints) -> float:
    copies = np.unique(keys, return_counts=True)[1]
    return float(copies[copies > 1].sum() / len(keys))


def _hashes(values: Floats) -> Ints:
    # Single precision hides last-digit differences between machines; adding 0 turns -0 into 0.
    rows = np.ascontiguousarray(np.where(np.isnan(values), np.inf, values + 0.0), dtype="<f4")
    digests = b"".join(blake2b(row.tobytes(), digest_size=4 * _PROBES).digest() for row in rows)
    return np.frombuffer(digests, dtype="<u4").reshape(len(rows), _PROBES)
