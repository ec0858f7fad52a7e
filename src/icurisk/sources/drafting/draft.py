"""`Draft`: a mapping's lines, and the notes that help a user to review them."""

import json
from dataclasses import dataclass, field
from difflib import get_close_matches

import polars as pl

from icurisk.clinical.dictionary import name_key, variables

MAX_CODES = 12
ZONE_HINT = '# time_zone = "Europe/Berlin"', "yours, if times are local and the clocks change"


@dataclass
class Draft:
    lines: list[str] = field(default_factory=list)
    checks: int = 0
    mapped: int = 0
    """How many of the export's variables the dictionary has."""
    others: int = 0

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def add(self, setting: str, note: str = "", check: bool = False) -> None:
        self.checks += check
        # Users' text must not end a comment, or put a control character into it.
        printable = "".join(c if c.isprintable() else " " for c in note)
        self.lines.append(setting + (f"  # {'CHECK: ' * check}{printable}" if note else ""))


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def similar_variable(own: str) -> str | None:
    names = {
        name_key(spelling): name
        for name, variable in variables().items()
        for spelling in (name, variable.label, *variable.aliases)
        if len(spelling) > 4
    }
    close = get_close_matches(name_key(own), names, n=1, cutoff=0.75)
    return names[close[0]] if close else None


def value_summary(numbers: pl.Series, units: pl.Series) -> str:
    if numbers.is_empty():
        return "no numbers"
    median = numbers.quantile(0.5)
    written = ", ".join(sorted(units.drop_nulls().unique())[:MAX_CODES])
    return f"{len(numbers):,} values, median {median:g} {written}".rstrip()
