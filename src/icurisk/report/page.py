"""What a report is made of. Every string in it is plain text, and is escaped in the HTML."""

# A class evaluates its fields' types, which would load the lazy imports.
from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

lazy from matplotlib.figure import Figure as Canvas

lazy from icurisk.feature_sets.flow import Flow as CohortFlow

HALF = (5.0, 4.0)
"""Inches of a figure that shares its row with another."""
WIDE = (10.0, 4.0)
CALCULATOR, EQUATION, TABLES = "calculator.html", "equation.txt", "tables.html"


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Notice:
    """Something that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Flow:
    """The cohort flow diagram."""

    flow: CohortFlow


@dataclass(frozen=True)
class Cell:
    """A table's value with a format of its own."""

    value: object
    format: str


@dataclass(frozen=True)
class Table:
    """Shown formatted, and saved unrounded as `tables/NAME.csv`.

    A value is text, a number, None, a `Cell`, an `Estimate`, or a count as `estimate` with its
    `share`.
    """

    name: str
    caption: str
    rows: Sequence[Mapping[str, object]]
    """Each maps a column's heading to its value."""
    formats: Mapping[str, str] = field(default_factory=dict)
    """By heading, such as ".1%". The default is ",d" for integers and ".3f" for other numbers."""
    shown: int = 40
    """Rows past this many are only in the CSV file."""


@dataclass(frozen=True)
class Figure:
    """Drawn on an empty Matplotlib figure in the house style, and saved as `figures/NAME.svg`."""

    name: str
    caption: str
    draw: Callable[[Canvas], object]
    size: tuple[float, float] = HALF

    @property
    def is_wide(self) -> bool:
        return self.size[0] > WIDE[0] * 0.6


@dataclass(frozen=True)
class Attachment:
    """A file beside the report. The page links to it by `name`, which `about` follows."""

    name: str
    about: str
    text: Callable[[], str]
    shown: bool = False
    """Whether the page also holds its text."""


Block = Attachment | Text | Notice | Bullets | Flow | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    summary: Sequence[str]
    """The plain sentences that open the page. The command prints them too."""
    sections: Sequence[Section]
    notices: Sequence[str] = ()
    """Shown above all else, and printed by the command."""
    tiles: Sequence[Tile] = ()
    simulated: bool = False
    template: ClassVar[str] = "page.html"
