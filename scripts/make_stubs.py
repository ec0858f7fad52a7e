"""Write the commands' signatures where editors and type checkers read them."""

from pathlib import Path
from textwrap import indent

from icurisk.commands.public import COMMANDS

PACKAGE = Path(__file__).resolve().parent.parent / "src" / "icurisk"

OPENING = """# Written by scripts/make_stubs.py from each command's declaration. Do not edit.
# fmt: off
# ruff: noqa
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from icurisk.commands.call import Data, Model, PathLike, Result
from icurisk.commands.declaration import Command

JOBS: dict[str, list[Command]]
COMMANDS: dict[str, Command]
"""


def definition(command):
    parameters = []
    for each in command.signature.parameters.values():
        if each.kind == each.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        default = "" if each.default is each.empty else f" = {each.default!r}"
        parameters.append(f"{each.name}: {each.annotation}{default}")
    docstring = indent(f'"""{command.docstring}\n"""', "    ")
    return f"def {command.name}({', '.join(parameters)}) -> Result:\n{docstring}\n"


def stubs():
    """The text of each stub, by its path."""
    return {
        PACKAGE / "commands" / "public.pyi": "\n".join(
            [OPENING, *map(definition, COMMANDS.values())]
        ),
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text, encoding="utf-8", newline="\n")
