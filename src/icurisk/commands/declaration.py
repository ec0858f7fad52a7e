"""`@command`: one declaration gives a command's Python signature, its docstring and its flags.

This module and the commands' own import no numerical library until a command runs, since
`icurisk --help` reads them all.
"""

# A class evaluates its fields' types, which would load the lazy imports.
from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from inspect import Parameter, Signature
from pathlib import Path
from textwrap import fill
from typing import Any

from icurisk.errors import UsageError, suggestion
from icurisk.messages import PythonWording
from icurisk.spec import OPTIONS, Spec, load_spec
lazy from icurisk.cluster import on_cluster
lazy from icurisk.commands.call import Call
lazy from icurisk.commands.result import Result


@dataclass(frozen=True)
class Argument:
    """Describes a parameter in the command's own signature."""

    name: str
    metavar: str | None
    help: str
    parsed_as: Any = Path
    """Its type on the command line, or None if only Python has it."""
    required: bool = False
    """On the command line. Python may leave an output out, and keep the result in memory."""
    is_output: bool = False
    in_python: str = ""
    """What only Python allows."""


def output(metavar: str, text: str, required: bool = True) -> Argument:
    return Argument("out", metavar, text, required=required, is_output=True)


DATA = Argument(
    "data",
    "DATA...",
    "Tables with a row a stay (CSV, Excel, Parquet, Stata, SPSS or SAS); a folder or database URL "
    "of MIMIC, eICU, OMOP, CLIF, MEDS or your own export; or PhysioNet 2012 challenge sets.",
    list[str],
    in_python="Or a Polars or pandas frame, or a dict of an export's `stays` and `events`.",
)
MODEL = Argument("model", "MODEL", "A model file.", in_python="Or a `RiskModel`.")
SPEC = Argument(
    "spec",
    "FILE.toml",
    "Options, settings and the mapping of your names and units.",
    in_python="Or the same as a dict. Keyword arguments override it.",
)
# Not an option of a spec: a file that someone hands over must not send data anywhere.
SCHEDULER = Argument("scheduler", "ADDRESS", "Run on this Dask scheduler.", str)
REPORT = Argument("report", "DIR", "Also write a report here.", is_output=True)
REPORT_OUT = output("DIR", "Folder for report.html and results.json.")
TABLE_OUT = output("FILE", "A .csv or .parquet file.")
MODEL_OUT = output("MODEL", "The model file to write.")

# The shared options that commands take together.
COLUMNS = ("outcome", "outcome_name", "died", "survived", "missing", "id", "patient", "admission")
NOTATION = ("sheet", "decimal", "date_order", "encoding")
MAPPING = ("variables", "stays", "events")
READING = (*COLUMNS, *NOTATION, "time_zone", "cache", "jobs", *MAPPING)
APPLYING = ("confirm", *READING)
FEATURES = ("predictors", "categorical", "confirm", "set", "hours")
FITTING = (*FEATURES, "score", "threshold", "settings", "seed")
VALIDATION = ("split", "folds", "repeats", "fold_column", "site", "date", "subgroups", "incumbent")

_URL = re.compile(r"[a-z][\w+:]+:/")
_RETURNS = """Returns
-------
Result

Raises
------
InputError
    The data cannot be used as it is. Its subclass `UsageError` is for wrong options.
"""


@dataclass(frozen=True)
class Command:
    function: Callable[..., Result]
    arguments: Mapping[str, Argument]
    options: Sequence[str]
    """The shared options that it takes: fields of `Spec`."""
    more_help: str

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def shell_name(self) -> str:
        return self.name.replace("_", "-")

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.function.__doc__ or "").partition("\n")[0]

    @property
    def signature(self) -> Signature:
        """As users call it: without the `Call`, and with the shared options."""
        own = inspect.signature(self.function)
        shared = {name: OPTIONS[name].annotation for name in self.options}
        if SCHEDULER.name in self.arguments:
            shared[SCHEDULER.name] = "str | None"
        if shared:
            shared["spec"] = "PathLike | Mapping[str, Any] | None"
        keywords = (
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in shared.items()
        )
        return own.replace(parameters=[*list(own.parameters.values())[1:], *keywords])

    @property
    def docstring(self) -> str:
        texts = {name: f"{each.help} {each.in_python}" for name, each in self.arguments.items()}
        texts |= {name: OPTIONS[name].help for name in self.options}
        wording = PythonWording(parameters=self.arguments)
        lines = ["Parameters", "----------"]
        for name, parameter in self.signature.parameters.items():
            lines.append(f"{name} : {parameter.annotation.replace(' | None', ', optional')}")
            lines.append(
                fill(wording(texts[name]), 92, initial_indent="    ", subsequent_indent="    ")
            )
        about, heading, examples = inspect.cleandoc(self.function.__doc__ or "").partition(
            "Examples\n"
        )
        return "\n".join([about.rstrip(), "", *lines, "", _RETURNS, heading + examples])

    def run(self, values: Mapping[str, Any]) -> Result:
        """Run it on its arguments and options, by name. None stands for not given."""

        own = {k: v for k, v in values.items() if k in self.arguments and v is not None}
        given = {k: v for k, v in values.items() if k not in self.arguments and v is not None}
        for name in given.keys() - set(self.options):
            if name in OPTIONS:
                raise UsageError(
                    f"{OPTIONS[name].flag} has no effect on {self.name}. Leave it out."
                )
            choices = self.signature.parameters
            raise UsageError(f"There is no option '{name}'. {suggestion(name, choices)}")
        spec = self._with_model_file(load_spec(own.get("spec"), **given), own, given)
        paths = {
            name: Path(value)
            for name, value in own.items()
            if self.arguments[name].parsed_as is Path and isinstance(value, str | os.PathLike)
        }
        for name, path in paths.items():
            # A message about such a file would repeat any password in it.
            if _URL.match(path.as_posix()):
                raise UsageError(f"{self.arguments[name].metavar} cannot be a URL. Give a path.")
        call = Call(
            spec,
            given=frozenset(given),
            inputs=[path for name, path in paths.items() if not self.arguments[name].is_output],
            outputs=[path for name, path in paths.items() if self.arguments[name].is_output],
            model_output=paths.get("out") if MODEL_OUT in self.arguments.values() else None,
        )
        own.pop(SPEC.name, None)
        with on_cluster(own.pop(SCHEDULER.name, None)):
            return self.function(call, **own)

    def _with_model_file(self, spec: Spec, own: dict[str, Any], given: Mapping[str, Any]) -> Spec:
        """A report's spec names the model that was applied, so that it can repeat the run."""
        if "model" not in self.arguments:
            return spec
        if spec.model_file and "model" not in own and "risk" not in given:
            own["model"] = spec.model_file
        model = own.get("model")
        is_file = isinstance(model, str | os.PathLike)
        return spec.updated(model_file=Path(own["model"]).as_posix() if is_file else None)


DECLARED: dict[str, Command] = {}
"""Filled as `commands.public` imports each command's module."""


def command(
    *arguments: Argument, options: Sequence[str] = (), more_help: str = ""
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Declare `function(call, ...)` as a command, and give the function that Python users call.

    The docstring's first line is also the command's help. Its Parameters are written from here.
    """

    def declare(function: Callable[..., Result]) -> Callable[..., Result]:
        shared = [SCHEDULER] * ("cache" in options) + [SPEC] * bool(options)
        described = {each.name: each for each in (*arguments, *shared)}
        declared = DECLARED[function.__name__] = Command(function, described, options, more_help)
        signature = declared.signature

        @wraps(function)
        def in_python(*positional: Any, **keywords: Any) -> Result:
            known = {k: v for k, v in keywords.items() if k in signature.parameters}
            values = keywords | signature.bind(*positional, **known).arguments
            names = {"spec", *(name for each in DECLARED.values() for name in each.arguments)}
            wording = PythonWording(values.values(), names)
            with wording.in_errors():
                result = declared.run(values)
            summary, notices = map(wording, result.summary), map(wording, result.notices)
            return replace(result, summary=list(summary), notices=list(notices))

        vars(in_python)["__signature__"] = signature
        in_python.__doc__ = declared.docstring
        return in_python

    return declare
