"""Messages are written for the command line. This rewrites their flags for a Python caller."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from icurisk.errors import InputError
from icurisk.spec import OPTIONS

# Users' names and values stand in quotes, and whole shell commands in backticks or on a line.
_LITERAL_TEXT = r"(?<!\w)'[^\n]*?'(?!\w)|`[^`]*`|^ *icurisk .*$"
_VALUE = r"""(?:
    (?P<bare>\d+(?:\.\d+)?|[A-Z]+(?:,[A-Z]+)*)      # 24, or a placeholder such as COL
    | (?P<text>\w*(?:[\d_]|[.,]\w|=-?\w)(?:[.,=-]?\w)*)  # No English word: saps2, a,b, age=999
)(?!\w)"""


@dataclass(frozen=True)
class PythonWording:
    """`--outcome` becomes `outcome=`, and `--split folds` becomes `split="folds"`."""

    arguments: Iterable[object] = ()
    """The call's values. Where a message repeats one, such as a file's name, it is kept."""
    parameters: Iterable[str] = ("spec",)
    """The keywords beside the shared options."""

    def __call__(self, message: str) -> str:
        kept = [re.escape(text) for text in _texts(self.arguments) if "--" in text]
        flags = "|".join(name.replace("_", "-") for name in (*OPTIONS, "setting", *self.parameters))
        flag = rf"(?<![^\s(])--(?P<name>{flags})(?![\w-]|\.\w)"
        pattern = re.compile("|".join([*kept, _LITERAL_TEXT, flag]), re.MULTILINE)
        parts, position = [], 0
        while found := pattern.search(message, position):
            parts.append(message[position : found.start()])
            position = found.end()
            if found["name"] is None:
                parts.append(found[0])
                continue
            name = {"setting": "settings"}.get(found["name"], found["name"].replace("-", "_"))
            value, length = _value_of(name, message[position:])
            parts.append(f"{name}={value}")
            position += length
        return "".join(parts) + message[position:]

    @contextmanager
    def in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            error.args = (self(str(error)),)
            raise


def _value_of(name: str, rest: str) -> tuple[str, int]:
    """The value that follows a flag, as Python writes it, and how much of `rest` it takes."""
    if found := re.match(rf"\ {_VALUE}", rest, re.VERBOSE):
        return found["bare"] or f'"{found["text"]}"', found.end()
    option = OPTIONS.get(name)
    words = [re.escape(choice) for choice in option.choices] if option else []
    if option and option.is_list:
        words.append(r"\w+(?=\.)")
    if words and (found := re.match(rf" ({'|'.join(words)})(?!\w)", rest)):
        return f'"{found[1]}"', found.end()
    return "", 0


def _texts(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _texts(value)
        elif isinstance(value, str | os.PathLike):
            yield from (str(value), Path(value).name)
