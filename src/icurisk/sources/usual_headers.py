"""The headers under which a column is looked for when nothing names it."""

from dataclasses import dataclass
from functools import cache

from icurisk.clinical.dictionary import load_data_file


@dataclass(frozen=True)
class Role:
    holds: str
    usual: tuple[str, ...] = ()
    possible: tuple[str, ...] = ()


@cache
def roles() -> dict[str, dict[str, Role]]:
    return load_data_file(__package__, "headers.toml", dict[str, dict[str, Role]])
