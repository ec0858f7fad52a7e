"""The Typer application: built from each command's declaration."""

import os
import sys
import tomllib
import warnings
from collections.abc import Callable
from inspect import Signature
from textwrap import fill
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import icurisk
from icurisk.cli.parameters import command_line_parameters
from icurisk.commands.declaration import Command
from icurisk.commands.public import COMMANDS, JOBS
from icurisk.errors import InputError, UsageError

_OUT_OF_MEMORY = (
    "the memory ran out. Earlier outputs are unchanged. Close other programs, use --jobs 1, or "
    "give fewer stays or columns at a time."
)


class _GroupedByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(c.shell_name.ljust(width), c.summary) for c in commands])


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_GroupedByJob,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        # Plain help is drawn in half the time of Rich's.
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(help=icurisk.__doc__)(_main_options)
    for command in COMMANDS.values():
        # \b keeps these lines, which Typer would break at the hyphen of a model's name.
        more = command.more_help and "\b\n" + fill(command.more_help, 76, break_on_hyphens=False)
        text = f"{command.summary}\n\n{more}"
        app.command(command.shell_name, help=text)(_on_command_line(command))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"icurisk {icurisk.__version__}")
        raise typer.Exit


def _main_options(
    _version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def _on_command_line(command: Command) -> Callable[..., None]:
    def run(**options: Any) -> None:
        if (options.get("jobs") or 0) > 0:
            # XLA and Polars size their own thread pools from these as they load.
            for variable in ("PJRT_NPROC", "POLARS_MAX_THREADS"):
                os.environ.setdefault(variable, str(options["jobs"]))
        try:
            if options.get("settings") is not None:
                options["settings"] = _settings(options["settings"])
            with warnings.catch_warnings(record=True) as caught:
                result = command.run(options)
        except (InputError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
        except MemoryError:
            print(f"Error: {_OUT_OF_MEMORY}", file=sys.stderr)
            raise typer.Exit(1) from None
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            print(f"Warning: {message}", file=sys.stderr)
        print(result)

    parameters = list(command_line_parameters(command))
    vars(run)["__signature__"] = Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _settings(pairs: list[str]) -> dict[str, Any]:
    """`depth=3` or `gam.basis_size=6`, as a spec's `[settings]` would hold them."""
    settings: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise UsageError(f"--setting takes KEY=VALUE, not '{pair}'.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        model, _, setting = key.rpartition(".")
        (settings.setdefault(model, {}) if model else settings)[setting] = value
    return settings
