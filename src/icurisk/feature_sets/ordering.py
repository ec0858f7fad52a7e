"""Sorting millions of readings into runs, which is most of the cost of a feature table."""

import numpy as np

from icurisk.arrays import Floats, Ints


def run_order(cell: Ints, *keys: Floats) -> Ints:
    """The order that sorts by `cell`, then by each key in turn, as `numpy.lexsort` would give.

    NumPy sorts plain integers ten times faster than any library sorts on several keys. So the
    cell, the leading bits of the first key and the position are packed into one integer, and only
    the few neighbours that those bits cannot tell apart are then sorted in full.
    """
    if len(cell) == 0:
        return np.arange(0)
    position_bits = len(cell).bit_length()
    key_bits = min(32, max(0, 63 - position_bits - int(cell.max()).bit_length()))
    packed = (cell << key_bits) | (_sortable_bits(keys[0]) >> (32 - key_bits))
    packed <<= position_bits
    packed |= np.arange(len(cell))
    packed.sort()
    order: Ints = packed & ((1 << position_bits) - 1)

    packed >>= position_bits
    tied = np.flatnonzero(packed[1:] == packed[:-1])
    left, right = order[tied], order[tied + 1]
    reversed_pair = np.zeros(len(tied), dtype=bool)
    for key in reversed(keys):
        earlier, later = key[left], key[right]
        reversed_pair = (earlier > later) | ((earlier == later) & reversed_pair)
    groups = np.unique(packed[tied[reversed_pair]])
    starts, ends = (np.searchsorted(packed, groups, side) for side in ("left", "right"))
    sizes = ends - starts
    places = np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    rows = order[places]
    order[places] = rows[np.lexsort([*(key[rows] for key in reversed(keys)), packed[places]])]
    return order


def _sortable_bits(values: Floats) -> Ints:
    """Unsigned 32-bit integers in the order of the values."""
    with np.errstate(over="ignore"):
        bits = (values.astype(np.float32) + np.float32(0)).view(np.int32)
    return (bits ^ ((bits >> 31) | np.int32(-(2**31)))).view(np.uint32)
