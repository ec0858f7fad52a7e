"""Columns with two meanings, as people write them: the outcome, yes or no, and sex."""

import re
from dataclasses import replace
from difflib import get_close_matches

import polars as pl

from icurisk.errors import InputError, listing
from icurisk.sources.table.cells import Cells

_FLAGS = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "ja", "oui", "si", "sí", "sim"), "1"),
    **dict.fromkeys(("0", "no", "n", "false", "f", "nein", "non", "não", "nee"), "0"),
    **dict.fromkeys(("wahr", "vrai", "verdadero"), "1"),
    **dict.fromkeys(("falsch", "faux", "falso"), "0"),
}
_DEATH = {"died", "dead", "death", "deceased", "expired", "nonsurvivor", "non-survivor"}
_SURVIVAL = {"lived", "alive", "living", "survived", "survivor", "survival", "discharged alive"}
_UNKNOWN = {"unknown", "unk", "missing", "not known", "pending", "-", "none"}
_SEXES = {
    **dict.fromkeys(("f", "female", "woman", "w"), "female"),
    **dict.fromkeys(("m", "male", "man"), "male"),
}
# Under such a name, 1 or "yes" may well mean that the patient lived.
_NAMES_SURVIVAL = re.compile(r"(?<!non)(?<!non[-_ ])(?<!not[-_ ])surv|alive|lived|living|vital")


def read_outcome(cells: Cells, died: str | None, survived: str | None = None) -> pl.Series:
    """True for a death; null where the outcome is unknown, which is never a survival."""
    return cells.by_distinct(lambda distinct: _outcomes(distinct, died, survived))


def read_flags(cells: Cells) -> pl.Series:
    """1.0 for yes, 0.0 for no."""
    if not {_word(label) for label in cells.value_labels.values()} >= {"0", "1"}:
        cells = replace(cells, value_labels={})
    if (
        not cells.value_labels
        and cells.values.dtype.is_numeric()
        and ((cells.values == 0) | (cells.values == 1)).all()
    ):
        return cells.values.cast(pl.Float64)

    def flags(distinct: Cells) -> pl.Series:
        words = yes_no_words(distinct)
        distinct.fault(~words.is_in(["0", "1"]), "is neither yes nor no. Write 1 or 0.")
        return words.cast(pl.Float64)

    return cells.by_distinct(flags)


def read_sex(cells: Cells) -> pl.Series:
    """ "female", "male" or null. Numbers give null, since no coding of them is standard."""
    return cells.by_distinct(
        lambda distinct: pl.Series(
            [word and _SEXES.get(word.lower()) for word in distinct.words()], dtype=pl.String
        )
    )


def yes_no_words(cells: Cells) -> pl.Series:
    """The labels in lower case, with "1" for any spelling of yes and "0" for any of no."""
    return cells.by_distinct(
        lambda distinct: pl.Series([x and _word(x) for x in distinct.labels()], dtype=pl.String)
    )


def _word(label: str) -> str:
    word = re.sub(r"^(-?\d+)[.,]0+$", r"\1", label.strip().casefold())
    return _FLAGS.get(word, word)


def _listed(values: str | None, present: set[str], cells: Cells) -> set[str]:
    """The words of `A,B`. A label may hold a comma, or be given by its code."""
    if values is None:
        return set()
    parts = [values] if _word(values) in present else values.split(",")
    return {_word(cells.value_labels.get(part.strip(), part)) for part in parts}


def _outcomes(cells: Cells, died: str | None, survived: str | None) -> pl.Series:
    words = yes_no_words(cells)
    written = set(words) - {None}
    deaths, survivals = _listed(died, written, cells), _listed(survived, written, cells)
    if deaths & (_SURVIVAL | survivals):
        raise InputError(f"{cells.place}: --died {died} names survival. Give the value for death.")
    if survivals & _DEATH:
        raise InputError(f"{cells.place}: --survived {survived} names death.")
    present = written - (_UNKNOWN - deaths)
    meaning = dict.fromkeys(_DEATH | deaths, True) | dict.fromkeys(_SURVIVAL | survivals, False)
    if survivals:
        if not deaths and len(others := present - set(meaning)) == 1 and not present & _DEATH:
            meaning[others.pop()] = True
    elif deaths:
        others = {word for word in present if not meaning.get(word)}
        if deaths <= {"0", "1"} and others & {"0", "1"}:
            others &= {"0", "1"}
        # Of several other values, one could be a code for unknown, or a typing error. Whoever
        # lists several deaths has read the code book, so then only such values are in doubt.
        if len(others) == 1 or len(deaths) > 1:
            doubtful = set() if len(others) == 1 else {w for w in others if _in_doubt(w, deaths)}
            meaning |= dict.fromkeys(others - doubtful, False)
    elif present & {"0", "1"} and _NAMES_SURVIVAL.search(cells.name.casefold()):
        raise InputError(
            f"{cells.place}: under this name, 1 or yes could mean survival. "
            "Say which value means death, such as --died 0."
        )
    else:
        meaning |= {"1": True, "0": False}

    unclear = present - set(meaning)
    values = listing(sorted(set(cells.labels()) - {None}))
    if unclear and not deaths and len(present) <= 2:
        raise InputError(f"{cells.place}: holds {values}. Say which means death with --died VALUE.")
    if unclear and deaths and not any(meaning.get(word) for word in present):
        raise InputError(f"{cells.place}: holds {values}, but not '{died}' (--died).")
    if len(unclear) > 1 and deaths and not survivals:
        raise InputError(
            f"{cells.place}: holds {values}, so it is unclear which mean survival. "
            "List them with --survived, and codes for unknown with --missing."
        )
    cells.fault(
        pl.Series([word in unclear for word in words], dtype=pl.Boolean),
        "is neither a death nor a survival. Correct the value, or list it with --died, --survived "
        "or --missing.",
    )
    return pl.Series([meaning.get(word) for word in words], dtype=pl.Boolean)


def _in_doubt(word: str, deaths: set[str]) -> bool:
    """Whether a value looks like a code for unknown, or like one more way to write a death."""
    if re.fullmatch(r"-?\d+", word):
        return re.fullmatch(r"-\d+|9+|9+[78]|88+", word) is not None
    near = get_close_matches(word, deaths | _DEATH, cutoff=0.7)
    return bool(near or set(re.split(r"\W+", word)) & _DEATH)
