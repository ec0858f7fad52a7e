"""Command-line parameters, as the function signatures that Typer reads."""

from dataclasses import fields
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from icurisk.spec import Spec

REQUIRED = Parameter.empty

_SPEC_FIELDS = {entry.name: entry for entry in fields(Spec)}


def argument(name: str, kind: Any, metavar: str, text: str) -> Parameter:
    described = Annotated[kind, typer.Argument(metavar=metavar, help=text)]
    return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=described)


def option(name: str, kind: Any, metavar: str | None, text: str, default: Any = None) -> Parameter:
    """An option that is not given is left to the Python call, so each default is stated once."""
    flag = f"--{name.replace('_', '-')}"
    described = Annotated[kind, typer.Option(flag, metavar=metavar, help=text)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=described)


def spec_option(name: str) -> Parameter:
    entry = _SPEC_FIELDS[name]
    kinds = get_args(entry.type) or (entry.type,)
    kind = next((number for number in (int, float) if number in kinds), str)
    default = f" Default: {entry.default}." if entry.default not in (None, ()) else ""
    return option(name, kind, entry.metadata["metavar"], entry.metadata["help"] + default)


DATA = argument(
    "data",
    list[Path],
    "DATA...",
    "Challenge sets, a MIMIC folder, an export's folder, or tables with a row a stay.",
)
MODEL = argument("model", Path, "MODEL", "A model file.")
SPEC = option(
    "spec", Path, "FILE.toml", "Options, settings and the mapping of your names and units."
)
SETTING = option("setting", list[str], "KEY=VALUE", "A setting of the model. May be repeated.")
REPORT_FOLDER = option("out", Path, "DIR", "Folder for report.html and results.json.", REQUIRED)
