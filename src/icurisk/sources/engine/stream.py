"""`Stream`: how a source hands over its events."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl


@dataclass(frozen=True)
class Stream:
    """One table's raw events, in any order."""

    name: str
    """What to call it in messages."""
    batches: Callable[[Counter[str]], Iterable[pl.DataFrame]]
    """Gives the events, and counts the rows that it leaves out. Not called if they are cached.

    A batch has `stay` (the row of the cohort's stays), `hours`, `variable` and a numeric `value`.
    It may have `unit`, `abnormal`, `untestable`, and `row` for messages. Nulls are counted.
    """
    files: tuple[Path, ...] = ()
    """What it is read from. The events of a frame or a database are never cached."""
    units: Literal["checked", "counted", "standard"] = "checked"
    """Values whose unit is unknown or does not fit them stop the run, or, if few, are counted.

    `standard` events already have the dictionary's names and units, and are taken as they are.
    """
