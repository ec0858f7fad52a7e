"""The results of a search on disk: a JSON header, then one line for each experiment."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from icurisk.errors import InputError
from icurisk.files import write_text
from icurisk.validation.grid.definition import GridDescription
from icurisk.validation.grid.experiment import RECORDED, Scores

STORE = "experiments.jsonl"
FORMAT_VERSION = 1
"""Raise it with any change to the file format, or to what an experiment computes."""

Key = tuple[int, int]
"""The numbers of a setting and of a split."""

_FIX = "Choose another --out, or delete the file to start again."
_DIFFERENCES = {
    "format": "by a version of icurisk that computes them differently",
    "grid": "under other settings",
    "seed": "under another seed",
    "data": "on other data",
}


class Identity(TypedDict):
    """What must be the same for a search to be resumed. It follows `format` in the header."""

    grid: GridDescription
    seed: int
    data: str
    """A hash of the features, the outcomes and the splits."""


class Store:
    """Without a `path`, results are kept in memory only."""

    def __init__(self, path: Path | None, identity: Identity) -> None:
        self.path = path
        self.results: dict[Key, Scores] = {}
        header = {"format": FORMAT_VERSION, **identity}
        if path is not None and path.exists():
            self._resume(path, header)
        elif path is not None:
            write_text(json.dumps(header) + "\n", path)

    def add(self, key: Key, scores: Scores) -> None:
        self.results[key] = scores
        if self.path is None:
            return
        line = json.dumps({"setting": key[0], "split": key[1], **scores}) + "\n"
        try:
            with self.path.open("ab") as file:
                file.write(line.encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be written: {error.strerror}. The results so far are kept."
            ) from error

    def _resume(self, path: Path, header: Mapping[str, object]) -> None:
        found, self.results, whole = read_store(path)
        if found["format"] == FORMAT_VERSION and not self.results:
            # A store without results can be used for any search.
            write_text(json.dumps(header) + "\n", path)
            return
        for name, difference in _DIFFERENCES.items():
            if found.get(name) != header[name]:
                raise InputError(f"{path}: these results were made {difference}. {_FIX}")
        if whole < path.stat().st_size:
            os.truncate(path, whole)


def read_store(path: Path) -> tuple[dict[str, object], dict[Key, Scores], int]:
    """The header, the results, and the bytes that hold them: a killed run may leave half a line."""
    number = 1
    try:
        content = path.read_bytes()
        whole = content.rfind(b"\n") + 1
        first, *lines = content[:whole].splitlines()
        header, results = {**json.loads(first)}, {}
        for line in lines if header["format"] == FORMAT_VERSION else ():
            number += 1
            record = json.loads(line)
            key = record.pop("setting"), record.pop("split")
            results[key] = {n: None if record[n] is None else float(record[n]) for n in RECORDED}
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        fix = _FIX if number == 1 else "Delete that line, and its experiment will run again."
        raise InputError(f"{path}, line {number}: damaged, or not a grid store. {fix}") from error
    return header, results, whole
