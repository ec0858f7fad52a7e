"""A partition as bytes. Its four full columns are bare arrays, which are used where they lie."""

import io
from collections.abc import Buffer
from itertools import starmap
from typing import NamedTuple

import numpy as np
import polars as pl
from isal import isal_zlib

from icurisk.sources.cohort import EVENTS, conform
from icurisk.sources.partitions import Chooser

# The widest come first, so that each array starts at a multiple of its size.
_NUMBERS = {"hours": np.float64, "value": np.float64, "stay": np.uint32}


class Packed(NamedTuple):
    pieces: list[Buffer]
    checksum: int
    variables: list[str]
    """The names that its codes stand for."""


def packed(events: pl.DataFrame) -> Packed:
    names = events["variable"].unique(maintain_order=True)
    used = names.to_physical().to_numpy()
    codes = np.zeros(int(used.max(initial=0)) + 1, np.min_scalar_type(len(used)))
    codes[used] = np.arange(len(used))
    pieces: list[Buffer] = [np.ascontiguousarray(events[name].to_numpy()).data for name in _NUMBERS]
    pieces.append(codes.take(events["variable"].to_physical().to_numpy()).data)
    others, rest = events.drop(*_NUMBERS, "variable"), io.BytesIO()
    pl.DataFrame([column.to_physical() for column in others if column.count()]).write_ipc(rest)
    pieces.append(rest.getvalue())
    checksum = 0
    for piece in pieces:
        checksum = isal_zlib.crc32(piece, checksum)
    return Packed(pieces, checksum, names.to_list())


def unpacked(data: bytes, events: int, variables: list[str], choose: Chooser) -> pl.DataFrame:
    arrays, start = {}, 0
    for name, kind in (_NUMBERS | {"variable": np.min_scalar_type(len(variables)).type}).items():
        arrays[name] = np.frombuffer(data, kind, events, start)
        start += arrays[name].nbytes
    coded = choose(pl.DataFrame([*starmap(pl.Series, arrays.items()), *pl.read_ipc(data[start:])]))
    codes = coded["variable"].to_numpy().astype(np.uint32)
    named = [pl.Series("variable", variables, EVENTS["variable"]).gather(codes)]
    if "unit" in coded:
        named.append(coded["unit"].cat.to(EVENTS["unit"]))
    return conform(coded.with_columns(named), EVENTS)
