"""The Typer application: each command calls the Python function of its name."""

import os
import sys
import tomllib
import warnings
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

import icurisk
from icurisk.cli.commands import COMMANDS
from icurisk.cli.parameters import SPEC, spec_option
from icurisk.commands.options import ACCEPTED
from icurisk.errors import InputError, UsageError


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        # Plain help is drawn in half the time of Rich's.
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(help=icurisk.__doc__)(_main_options)
    for name, (text, own) in COMMANDS.items():
        shared = [*map(spec_option, ACCEPTED[name]), SPEC] if name in ACCEPTED else []
        app.command(name.replace("_", "-"), help=text)(_command(name, [*own, *shared]))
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


def _command(name: str, parameters: list[Parameter]) -> Callable[..., None]:
    def run(**given: Any) -> None:
        arguments = [given.pop(p.name) for p in parameters if p.kind != Parameter.KEYWORD_ONLY]
        options = {key: value for key, value in given.items() if value is not None}
        if options.get("jobs", 0) > 0:
            # XLA and Polars size their own thread pools from these as they load.
            for variable in ("PJRT_NPROC", "POLARS_MAX_THREADS"):
                os.environ.setdefault(variable, str(options["jobs"]))
        try:
            if "setting" in options:
                options["settings"] = _settings(options.pop("setting"))
            with warnings.catch_warnings(record=True) as caught:
                result = getattr(icurisk, name)(*arguments, **options)
        except (InputError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            print(f"Warning: {message}", file=sys.stderr)
        print(result)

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
