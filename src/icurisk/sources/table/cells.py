"""`Cells`: one column as the user wrote it, with all that a message needs to point at a cell."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import name_key
from icurisk.errors import InputError
from icurisk.mapping import DateOrder
from icurisk.sources.names import folded

# "None" and "unknown" are not here: the first may mean zero, and both are often real categories.
MISSING_WORDS = (
    "na",
    "n/a",
    "n.a.",
    "nan",
    "null",
    "#n/a",
    "#null!",
    "<na>",
    "nat",
    "\\n",
    ".",
    "?",
)

_SPACES = " \t\r\n\u00a0\u2007\u2009\u202f\u200b\ufeff"
_BLANK_OR_MISSING = rf"(?i)^(?:{'|'.join(map(re.escape, MISSING_WORDS))})?$"
_SHOWN_CHARACTERS = 40


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers and dates, as far as its options and other columns tell."""

    decimal: str | None = None
    date_order: DateOrder | None = None
    separator: str | None = None
    """None unless the file is delimited text."""
    decimal_marks: frozenset[str] = frozenset()
    """Those that the top rows use beyond doubt."""
    workbook: bool = False
    days_from_1904: bool = False
    """The workbook counts its days from 1904, as Excel for the Mac once did."""
    day_numbers: bool = True
    """A bare number can be a spreadsheet's date. Stata and SAS count from another year."""

    @property
    def dots_ambiguous(self) -> bool:
        """Whether 1.234 may mean over a thousand."""
        if self.separator is None:
            # True numbers arrive as text with a point, where their column also holds words.
            marks = {self.decimal, *self.decimal_marks}
            return "." not in marks and (self.workbook or "," in marks)
        if self.decimal is not None:
            return self.decimal == ","
        return "," in self.decimal_marks or (self.separator == ";" and not self.decimal_marks)


@dataclass(frozen=True)
class Cells:
    source: str
    name: str
    values: pl.Series
    """String, or the type that a workbook, Parquet file or frame gave the column."""
    rows: pl.Series
    """Each cell's row, as a spreadsheet would number it."""
    notation: Notation = Notation()
    value_labels: Mapping[str, str] = field(default_factory=dict)
    """The word for each code, where a statistical package gave one to every value."""
    distinct: bool = False
    """Repeated cells have been left out already."""

    @property
    def place(self) -> str:
        return f"{self.source}, column '{self.name}'"

    def where(self, keep: pl.Series) -> Cells:
        return replace(self, values=self.values.filter(keep), rows=self.rows.filter(keep))

    def fault(self, marked: pl.Series, complaint: str, quoted: bool = True) -> None:
        """Refuse the first marked cell. `complaint` follows its text, if that is `quoted`."""
        if not marked.any():
            return
        raise CellError(self.where(marked), complaint, quoted)

    def text(self) -> pl.Series:
        """Each cell without the space around it; null where it is blank."""
        values = self.values
        if values.dtype.is_float():
            return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if values.dtype == pl.Duration:
            return (values.dt.total_seconds() / 3600).cast(pl.String) + " hours"
        return trimmed(values.cast(pl.String))

    def identifiers(self) -> pl.Series:
        """Like `text`, but null for the words that mean missing."""
        if self.values.dtype.is_numeric() or self.values.dtype.is_temporal():
            return self.text()
        text = self.values.cast(pl.String).str.strip_chars(_SPACES)
        missing = text.str.contains(_BLANK_OR_MISSING)
        return text.set(missing, None) if missing.any() else text

    def words(self) -> pl.Series:
        """Like `identifiers`, but with its label in place of each code."""
        written = self.identifiers()
        return written.replace(dict(self.value_labels)) if self.value_labels else written

    def labels(self) -> pl.Series:
        """Categories. Spellings that differ only in case or spacing become the first one used."""
        return self._labels

    @cached_property
    def _labels(self) -> pl.Series:
        if not self.distinct:
            return self.by_distinct(Cells.labels)
        label = pl.col("label").str.normalize("NFC").str.replace_all(r"\s+", " ")
        # One program writes the code 2 as "2", and another as "2.0".
        label = label.str.replace(r"^(-?\d+)[.,]0$", "${1}")
        frame = self.words().to_frame("label").select(label, key=label.str.to_lowercase())
        if frame["key"].n_unique() == frame.height:
            return frame["label"]
        return frame.select(pl.col("label").first().over("key")).to_series()

    def translated(
        self, words: Mapping[str, str], key: Callable[[str], str] = name_key
    ) -> pl.Series:
        """What `words` gives for each label, where spellings with one `key` match; else null."""
        lookup = {key(word): meaning for word, meaning in words.items()}
        return self.by_distinct(
            lambda distinct: pl.Series(
                [label and lookup.get(key(label)) for label in distinct.labels()], dtype=pl.String
            )
        )

    def recoded(self, codes: Mapping[str, str] | None) -> Cells:
        """The cells with a mapping's `codes` applied. A code of "" makes its cells blank."""
        if not codes:
            return self
        codes = {self.value_labels.get(code, code): meaning for code, meaning in codes.items()}
        values = self.translated(codes, folded).fill_null(self.labels())
        return replace(self, values=values, value_labels={})

    def by_distinct(self, interpret: Callable[[Cells], pl.Series]) -> pl.Series:
        """Interpret each distinct cell once. A fault names the first row that holds it."""
        if self.distinct:
            return interpret(self)
        distinct, positions = self._coded
        return interpret(distinct)[positions]

    @cached_property
    def _coded(self) -> tuple[Cells, pl.Series]:
        """The distinct cells in order of appearance, and each row's position among them."""
        if self.values.dtype == pl.String:
            codes = self.values.cast(pl.Categorical(pl.Categories.random())).to_physical()
            codes = (codes + 1).fill_null(0) if codes.has_nulls() else codes
        else:
            numbered = self.values.to_frame("cell").with_row_index()
            codes = numbered.select(pl.col("index").first().over("cell")).to_series()
        first = codes.arg_unique()
        position = np.zeros(len(codes) + 1, dtype=np.uint32)
        position[codes[first].to_numpy()] = np.arange(len(first))
        distinct = replace(self, values=self.values[first], rows=self.rows[first], distinct=True)
        return distinct, pl.Series(position.take(codes.to_numpy()))


class CellError(InputError):
    def __init__(self, cells: Cells, complaint: str, quoted: bool = True) -> None:
        text = cells.text()[0]
        shown = "an empty cell" if text is None else repr(text[:_SHOWN_CHARACTERS])
        others = " (and others)" if len(cells.rows) > 1 else ""
        place = f"{cells.source}, row {cells.rows[0]}{others}, column '{cells.name}'"
        super().__init__(
            f"{place}: {shown if quoted else 'this'} {complaint}",
            without_ids=f"{place}: {shown if text is None else 'this'} {complaint}",
        )
        self.cells, self.complaint = cells, complaint

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        """Another process gets the message alone."""
        return InputError, (str(self),)

    def among(self, column: Cells) -> pl.Series:
        """Marks the faulty cells of the whole column."""
        own = column.rows.is_in(self.cells.rows.implode())
        return own | self.repeated_in(column) if self.cells.distinct else own

    def repeated_in(self, column: Cells) -> pl.Series:
        return column.text().is_in(self.cells.text().implode()).fill_null(False)


def all_marked(mark: bool, count: int) -> pl.Series:
    return pl.Series([mark]).new_from_index(0, count)


def half_width(text: pl.Series) -> pl.Series:
    """With the ordinary digits and signs for those of East Asian keyboards."""
    wide = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
    return text.str.replace_many(wide | {"≦": "≤", "≧": "≥", "⩽": "≤", "⩾": "≥", "\u3000": " "})


def trimmed(text: pl.Series) -> pl.Series:
    stripped = text.str.strip_chars(_SPACES)
    return stripped.set(stripped == "", None)
