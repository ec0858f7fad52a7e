"""When two spellings are the same name."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

# A hyphen before a number or at the end is a sign, and a gap between digits keeps them apart.
_KEPT = re.compile(r"[^\W_]|[%#+<>=≤≥±*^$€£@&~Δ]|-(?=\d|$)|(?<=\d)[\W_](?=\d)")


def folded(spelling: str) -> str:
    """Without case and extra spaces, but with its signs: `Lymph %` is not `Lymph #`."""
    return " ".join(unicodedata.normalize("NFKC", spelling).casefold().split())


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Without spaces and punctuation too, but still with its signs: `Hb-1` is not `Hb+1`."""
    plain = folded(name).replace("−", "-")
    return "".join(_KEPT.findall(plain.replace(" ", "_"))) or plain


def confirm_flag(*names: str) -> str:
    """`--confirm` for these columns, spelt so that neither a shell nor the list splits a name."""
    return "--confirm " + ",".join(re.sub(r"[\s,/()\[\]]+", "_", name).strip("_") for name in names)


def named(*names: str | None) -> Callable[[str], bool]:
    """A test of whether a column has one of these names, in any spelling that readers accept."""
    keys = {column_key(name) for name in names if name}
    return lambda header: column_key(header) in keys
