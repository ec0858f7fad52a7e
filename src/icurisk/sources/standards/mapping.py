"""The shape of a standard's TOML file: which tables hold events, and what their names mean."""

import re
from dataclasses import dataclass, field
from typing import Literal

from icurisk.sources.engine.meanings import measured_name
from icurisk.sources.names import folded


@dataclass(frozen=True)
class Item:
    """What the rows of one name hold."""

    variable: str
    unit: str | None = None
    """For rows that state none."""
    units: tuple[str, ...] = ()
    """Units that share the name. No value is plausible in two of them, so its size tells."""
    negated: bool = False
    codes: dict[str, str] = field(default_factory=dict)
    sign: str | None = None
    """A row means "yes" if its text or number matches this pattern, and not `unless`."""
    unless: str = r"^0*\.?0*$"
    untestable: str | None = None
    """The pattern of a verbal response that a tube prevents. It counts as one point."""
    form: Literal["rate", "fallback", "venous"] | None = None
    """It becomes the variable only beside the stay's other events: see `rules.py`."""


@dataclass(frozen=True)
class Feed:
    """A table of events."""

    table: str
    key: str
    """The column that holds the stay, admission or patient."""
    key_type: Literal["id", "text"] = "id"
    time: tuple[str, ...] = ()
    """Clock times. The first column must exist, and the others fill its gaps."""
    minutes: str | None = None
    """Since ICU admission, in place of `time`. A table with neither describes the admission."""
    name: tuple[str, ...] = ()
    """Several are joined by " | "."""
    number: str | None = None
    text: str | None = None
    """Read where `number` is empty, and for signs."""
    unit: tuple[str, ...] = ()
    """The first that holds one counts. An OMOP id that the dictionary lacks is passed over."""
    wide: dict[str, Literal["number", "text"]] = field(default_factory=dict)
    """In place of `name`: the columns that each hold one variable, where the table has them."""
    stopped: tuple[str, str] | None = None
    """A column, and the word in it that makes a rate zero."""
    revised: str | None = None
    """Of the rows of one time and name, the one with the highest number here counts."""
    items: dict[str, str | Item | tuple[Item, ...]] = field(default_factory=dict)
    """By name, in any case. A bare variable has its row's unit, or else the dictionary's."""
    patterns: dict[str, Item] = field(default_factory=dict)
    """For the names that `items` lacks. The first that matches counts."""
    required: bool = False
    """The source is of no use without its events."""
    coded: bool = False
    """Its names may be the dictionary's own codes."""

    def items_of(self, name: str) -> tuple[Item, ...]:
        listed = {folded(key): item for key, item in self.items.items()}.get(folded(name))
        if listed is not None:
            item = Item(listed) if isinstance(listed, str) else listed
            return item if isinstance(item, tuple) else (item,)
        for pattern, item in self.patterns.items():
            if re.search(pattern, name, re.IGNORECASE):
                return (item,)
        return (Item(name),) if self.coded and measured_name(name) else ()
