"""When two spellings are the same name."""

import unicodedata
from collections.abc import Callable

from icurisk.clinical.dictionary import name_key


def folded(spelling: str) -> str:
    """Without case and extra spaces, but with its signs: `Lymph %` is not `Lymph #`."""
    return " ".join(unicodedata.normalize("NFKC", spelling).casefold().split())


def column_key(name: str) -> str:
    """Without punctuation too, unless the name has nothing else."""
    return name_key(folded(name)) or folded(name)


def named(*names: str | None) -> Callable[[str], bool]:
    """A test of whether a column has one of these names, in any spelling that readers accept."""
    keys = {column_key(name) for name in names if name}
    return lambda header: column_key(header) in keys
