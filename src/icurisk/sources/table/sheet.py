"""`Sheet`: a table's cells under their header, whatever file or frame they came from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from icurisk.errors import InputError, listing, suggestion
from icurisk.sources.names import column_key, folded
from icurisk.sources.table.cells import MISSING_WORDS, Cells, Notation, all_marked, trimmed

Wanted = Callable[[str], bool]
"""Whether the column with this header is of use."""

MAX_COLUMNS = 10_000
HEADER_SEARCH_ROWS = 100

_NUMBER_LIKE = re.compile(r"[-+]?[\d.,:/ -]+")


@dataclass(frozen=True)
class Sheet:
    name: str
    header: tuple[str, ...]
    """Every column's name, loaded or not."""
    loaded: dict[int, pl.Series]
    """The first column and the wanted ones, by position in the header."""
    rows: pl.Series
    notation: Notation = field(default_factory=Notation)
    index: pl.Series | None = None
    """A pandas frame's index, if it tells the rows apart."""
    value_labels: dict[int, dict[str, str]] = field(default_factory=dict)
    """By position: see `Cells.value_labels`."""
    _cells: dict[str, Cells] = field(default_factory=dict, init=False, repr=False)
    """A column may be read in several roles, and its `Cells` remember what they have found."""

    @property
    def height(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str | None:
        """The header's spelling of `name`, or None. Case and punctuation count only in a tie."""
        if name and self.header.count(name) == 1:
            return name
        for spelling in (str.strip, folded, column_key):
            matches = [own for own in self.header if own and spelling(own) == spelling(name)]
            if len(matches) > 1:
                raise InputError(
                    f"{self.name}: {len(matches)} columns are called '{name}'. Rename all but one."
                )
            if matches:
                return matches[0]
        return None

    def column(self, name: str, role: str = "") -> Cells:
        """The cells of a column that must exist. `role` says what named it, such as --outcome."""
        own = self.find(name)
        if own is None:
            raise InputError(self.lacks(name, role))
        if own in self._cells:
            return self._cells[own]
        values = self.loaded[self.header.index(own)]
        if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"{self.name}, column '{own}': its type is {values.dtype}. Give numbers or text."
            )
        labels = self.value_labels.get(self.header.index(own), {})
        cells = Cells(self.name, own, values.alias(own), self.rows, self.notation, labels)
        return self._cells.setdefault(own, cells)

    def lacks(self, name: str, role: str) -> str:
        """The message about a column that is not there."""
        hint = suggestion(name, filter(None, self.header))
        named_by = f" ({role})" if role else ""
        return f"{self.name}: there is no column '{name}'{named_by}. {hint}"

    def where(self, keep: pl.Series) -> Sheet:
        if keep.all():
            return self
        loaded = {position: values.filter(keep) for position, values in self.loaded.items()}
        index = None if self.index is None else self.index.filter(keep)
        return replace(self, loaded=loaded, rows=self.rows.filter(keep), index=index)


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> tuple[int, int]:
    """Which of a table's top rows is its header, and how many wanted names it holds.

    It is the first row of words with the most wanted names, above the data. A title is narrower
    than its table, and data begins with a wide row that holds a number.
    """
    filled = [list(filter(str.strip, row)) for row in rows[:HEADER_SEARCH_ROWS]]
    widest = max(map(len, filled))
    header, best = 0, (0, False)
    for index, cells in enumerate(filled):
        words = [cell for cell in cells if not _NUMBER_LIKE.fullmatch(cell)]
        wide = 2 * len(cells) > widest
        if wide and len(words) < len(cells) and all(best):
            break
        if 2 * len(words) >= len(cells):
            # Na is sodium, but a cell that says NA makes no header.
            quality = sum(map(wanted, set(words) - {"NA"})), wide
            if quality > best:
                header, best = index, quality
    return header, best[0]


def whole_header(name: str, rows: Sequence[Sequence[str]], index: int) -> list[str]:
    """The header at `index`. A cell that is blank there takes its name from the row above."""
    header = list(rows[index])
    if index and len(rows[index - 1]) == len(header):
        header = [
            own if own.strip() else top for own, top in zip(header, rows[index - 1], strict=True)
        ]
    below = [row for row in rows[index + 1 : index + 21] if len(row) == len(header)]
    if len(below) > 2 and (words := _words_over_numbers(below)):
        raise InputError(
            f"{name}, row {index + 2}: this looks like a second row of the header, with "
            f"{listing(map(repr, words), most=3)}. Give each column its whole name in one row."
        )
    return header


def _words_over_numbers(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first row's words, if it has no number and they top many of the columns of numbers."""

    def filled(cells: Sequence[str]) -> list[str]:
        return [c.strip() for c in cells if c.strip().lower() not in ("", "-", *MISSING_WORDS)]

    if any(_NUMBER_LIKE.fullmatch(cell.lstrip("<>=")) for cell in filled(rows[0])):
        return []
    tops = [
        top
        for top, *cells in zip(*rows, strict=True)
        if filled(cells) and all(map(_NUMBER_LIKE.fullmatch, filled(cells)))
    ]
    return filled(tops) if len(tops) > 1 else []


def checked_header(name: str, cells: Sequence[str]) -> tuple[str, ...]:
    if not "".join(cells).strip():
        raise InputError(f"{name}: has no column names in its first {HEADER_SEARCH_ROWS} rows.")
    if len(cells) > MAX_COLUMNS:
        raise InputError(
            f"{name}: has {len(cells):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only those that you need."
        )
    return tuple(" ".join(cell.split()) for cell in cells)


def wanted_positions(header: Sequence[str], wanted: Wanted) -> list[int]:
    """With the first column, which counts the rows and holds the label of a row of totals."""
    return [at for at, name in enumerate(header) if at == 0 or (name and wanted(name))]


def blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Marks the rows in which no cell holds anything."""
    if any(values.dtype != pl.String and not values.has_nulls() for values in frame):
        return all_marked(False, frame.height)
    blank = all_marked(True, frame.height)
    for values in frame:
        blank &= (trimmed(values) if values.dtype == pl.String else values).is_null()
        if not blank.any():
            break
    return blank


def numbered_rows(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True)
