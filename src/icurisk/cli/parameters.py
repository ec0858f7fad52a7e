"""A command's parameters, as the function signature that Typer reads."""

from collections.abc import Iterator
from inspect import Parameter
from typing import Annotated, Any

import typer

from icurisk.commands.declaration import Command
from icurisk.spec import OPTIONS


def command_line_parameters(command: Command) -> Iterator[Parameter]:
    """An option that is not given is None, so that each default is stated once."""
    for name, parameter in command.signature.parameters.items():
        if own := command.arguments.get(name):
            if own.parsed_as is None:
                continue
            if parameter.kind == Parameter.KEYWORD_ONLY:
                flag = f"--{name.replace('_', '-')}"
                info = typer.Option(flag, metavar=own.metavar, help=own.help)
                yield _parameter(name, own.parsed_as, info, own.required)
            else:
                info = typer.Argument(metavar=own.metavar, help=own.help)
                yield _parameter(name, own.parsed_as, info, required=True)
        elif name == "settings":
            text = "A setting of the model. May be repeated."
            yield _parameter(
                name, list[str], typer.Option(OPTIONS[name].flag, metavar="KEY=VALUE", help=text)
            )
        elif (shared := OPTIONS[name]).metavar is not None:
            info = typer.Option(shared.flag, metavar=shared.metavar or None, help=shared.help)
            yield _parameter(name, shared.parsed_as, info)


def _parameter(name: str, kind: Any, info: object, required: bool = False) -> Parameter:
    default = Parameter.empty if required else None
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
    )
