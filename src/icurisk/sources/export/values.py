"""The values of an export's events as numbers: codes, yes and no, tube marks, and other words."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from icurisk.clinical.dictionary import variables
from icurisk.errors import Faults, InputError
from icurisk.mapping import VariableMapping
from icurisk.sources.engine.meanings import Meanings, is_yes_or_no
from icurisk.sources.export.batches import Column
from icurisk.sources.names import folded, named
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.missing_codes import missing_codes, without_codes
from icurisk.sources.table.numbers import try_numbers
from icurisk.sources.table.outcomes import read_flags
from icurisk.spec import ReadingOptions

_TUBE_MARKS = {
    "GCS": r"(?i)^(\d+)\s*(?:t|ett)$",
    "GCSVerbal": r"(?i)^(?:v?1?\s*n?t|(?:not |un)testable)$|\b(?:ett|et/trach|intubated|tube)\b",
}
# A few words are remarks such as "clotted". More are results, whose loss would bias the rest.
_MAX_WORDS, _MAX_WORD_SHARE = 4, 0.1


@dataclass
class Words:
    """By the user's name and ours: how many values were numbers, and how many were words."""

    numbers: Counter[tuple[str, str]] = field(default_factory=Counter)
    words: Counter[tuple[str, str]] = field(default_factory=Counter)
    first: dict[tuple[str, str], Cells] = field(default_factory=dict)

    def add(self, later: Words) -> None:
        self.numbers.update(later.numbers)
        self.words.update(later.words)
        self.first = later.first | self.first

    def count(self, unread: Counter[str]) -> None:
        """Once the whole table has been read."""
        with Faults() as faults:
            for key, count in sorted(self.words.items()):
                name, first = key[1], self.first[key]
                which = name if name in variables() else "variables that the dictionary lacks"
                unread[f"words among the values of {which}"] += count
                if name in variables() and count > max(
                    _MAX_WORDS, _MAX_WORD_SHARE * self.numbers[key]
                ):
                    with faults.caught():
                        first.fault(
                            first.values.is_not_null(),
                            f"is not a number, like many values of {name}. Under the variable's "
                            '`codes` in the mapping, give each word a number, or "" to leave '
                            "it out.",
                        )


class ValueReader:
    def __init__(self, options: ReadingOptions) -> None:
        self._options, self._meanings = options, Meanings(options.variables)
        self._known: dict[str, VariableMapping] = {}
        self._known_flags: dict[tuple[str | None, ...], pl.Series] = {}
        self._has_own_code = named(*(column for column, _ in missing_codes(options)))

    def read(self, names: Column, values: Column, rows: pl.Series) -> tuple[pl.DataFrame, Words]:
        """`value`, `untestable`, and marks for each `word`. `names` has codes, and tidy text."""
        values = replace(values, distinct=without_codes(values.distinct, self._options))
        # The whole column shows which mark is the decimal one far better than one variable can.
        numbers, words = try_numbers(values.distinct)
        has_words = words.any()
        found = {
            "value": values.spread(numbers),
            "word": values.spread(words) if has_words else pl.repeat(False, len(rows), eager=True),
            "untestable": pl.Series(dtype=pl.Boolean).clear(len(rows)),
        }
        assert names.codes is not None
        codes, tally = names.codes.to_numpy(), Words()

        def counted(marks: pl.Series) -> list[int]:
            marked = codes if marks.all() else codes[marks.to_numpy()]
            return list(map(int, np.bincount(marked, minlength=len(names.distinct.values))))

        wordy = counted(found["word"]) if has_words else None
        for code, own in enumerate(names.distinct.values):
            meaning = self._meaning(own)
            name, with_words = meaning.variable, bool(wordy and wordy[code])
            special = meaning.codes or is_yes_or_no(name) or self._has_own_code(own or "")
            if not (with_words or (name and special)):
                continue
            at = (names.codes == code).arg_true()
            column = values.at(at, rows[at])
            cells = column.distinct
            first = at if column.codes is None else at[column.codes.arg_unique()]
            read = self._one_variable(
                own, meaning, cells, found["value"][first], found["word"][first]
            )
            for key, series in read.items():
                found[key] = found[key].scatter(at, column.spread(series))
            if count := int(column.spread(read["word"]).sum()):
                key_of = folded(own), name
                tally.words[key_of] += count
                tally.first.setdefault(key_of, cells.where(read["word"]))
        for own, count in zip(
            names.distinct.values, counted(found["value"].is_not_null()), strict=True
        ):
            tally.numbers[folded(own or ""), self._meaning(own).variable] += count
        return pl.DataFrame(found), tally

    def _meaning(self, own: str | None) -> VariableMapping:
        if own is None:
            return VariableMapping("")
        if own not in self._known:
            try:
                self._known[own] = self._meanings.of(own)
            except InputError:  # The engine reports it, with the mapping's other faults.
                self._known[own] = VariableMapping("")
        return self._known[own]

    def _flags(self, cells: Cells) -> pl.Series:
        """Batch after batch holds the same few words."""
        if cells.values.dtype != pl.String:
            return read_flags(cells)
        if (words := tuple(cells.values)) not in self._known_flags:
            self._known_flags[words] = read_flags(cells)
        return self._known_flags[words]

    def _one_variable(
        self, own: str, meaning: VariableMapping, cells: Cells, numbers: pl.Series, words: pl.Series
    ) -> dict[str, pl.Series]:
        name = meaning.variable
        if not name:
            return {"word": words & False}
        if self._has_own_code(own):
            known = without_codes(replace(cells, name=own), self._options).values
            cells, unknown = replace(cells, values=known), known.is_null()
            numbers, words = numbers.set(unknown, None), words & ~unknown
        values = cells.recoded(meaning.codes)
        if is_yes_or_no(name):
            return {"value": self._flags(values), "word": words & False}
        if meaning.codes:
            text = values.text()
            coded = text.ne_missing(cells.labels())
            numbers = text.cast(pl.Float64, strict=False).fill_nan(None).zip_with(coded, numbers)
            words = (text.is_not_null() & ~numbers.is_finite().fill_null(False)).zip_with(
                coded, words
            )
            numbers = numbers.set(words, None)
        if name not in _TUBE_MARKS or not words.any():
            return {"value": numbers, "word": words}
        # A GCS may be written as `8T`, and a verbal response as `T`.
        marked = values.text().str.contains(_TUBE_MARKS[name]).fill_null(False)
        points = values.text().str.extract(_TUBE_MARKS[name]) if name == "GCS" else marked
        numbers = points.cast(pl.Float64).zip_with(marked, numbers)
        return {"value": numbers, "word": words & ~marked, "untestable": marked}
