"""Which scores there are. The command's help reads this, so it imports no numerical library."""

import re
from importlib.resources import files

FOLDER = "tables"
CUSTOM = "-custom"
"""After a score's name, this makes the model that refits its equation."""

_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}


def score_names() -> list[str]:
    """Each TOML file in the folder is a score."""
    names = (file.name for file in files(__package__).joinpath(FOLDER).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def score_of_model(model: str) -> str | None:
    """The score that a model such as `saps3-custom` is built on."""
    fitting = [name for name in score_names() if f"{model}-".startswith(f"{name}-")]
    return max(fitting, key=len, default=None)


def score_in_header(header: str) -> str | None:
    """The score that a header such as `Saps3Points` or `APACHE_IV` names."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", header)
    for start, word in enumerate(map(str.casefold, words)):
        joined = word + "".join(words[start + 1 : start + 2]).casefold()
        for spelling in (joined, word):
            name = re.sub(r"(iv|i{1,3})$", lambda numeral: _NUMERALS[numeral[0]], spelling)
            if name in score_names():
                return name
    return None
