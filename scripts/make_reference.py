"""Write docs/reference.md from the commands' own help and the public docstrings."""

import inspect
import re
from collections import Counter
from pathlib import Path

from typer.models import ArgumentInfo

import icurisk
from icurisk.cli.parameters import command_line_parameters
from icurisk.commands.declaration import READING
from icurisk.commands.public import COMMANDS, JOBS
from icurisk.models.recipes import MODELS, get_recipe

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"

OPENING = """# Reference

<!-- Written by scripts/make_reference.py. Edit the help and docstrings, then run it. -->

Each command is a Python function of the same name, with the same options (`_` for `-`). There,
`DATA` may also be a Polars or pandas frame, `out` may be left out, and model settings are
`settings={...}`. It returns a [`Result`](#result). `help(icurisk.NAME)` shows an example of any
function or estimator.

[Shared options](#shared-options), settings and the [mapping](your-data.md#map-names-and-units) can
stand in a `--spec` file, or in Python a dict. The command line overrides it. A command passes over
the file's options that it cannot use, but refuses them if they are given directly. Every report's
folder has the `study.toml` that repeats it from the same working folder.

```toml
outcome = "died"
predictors = ["age", "lactate", "ward"]

[settings.gam]
basis_size = 6
```
"""

ESTIMATORS = """These are scikit-learn classifiers of arrays, or of pandas or Polars frames. Text
columns are categories, and a level that training never saw counts as missing. Their shared
parameters and attributes are:"""


def described(parameter):
    info = parameter.annotation.__metadata__[0]
    if isinstance(info, ArgumentInfo):
        return info.metavar, info.help
    # In an annotation, Typer takes the first argument as the flag.
    return f"{info.default} {info.metavar or ''}".strip(), info.help


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in line) + " |" for line in lines
    )


def bullets(entries):
    return "\n".join(f"- `{name}`: {about}" for name, about in entries)


def shared_parameters(command):
    every = command_line_parameters(command)
    return {p.name: p for p in every if p.name in (*command.options, "spec", "scheduler")}


def own_parameters(command):
    shared = shared_parameters(command)
    return [p for p in command_line_parameters(command) if p.name not in shared]


def repeated(entries, times):
    """The entries that occur so often that they are explained once."""
    return [entry for entry, count in Counter(entries).items() if count >= times]


def command_section(command, explained):
    own = own_parameters(command)
    usage = [described(p)[0] for p in own if p.default is p.empty]
    yield f"### {command.shell_name}"
    yield f"`{' '.join(['icurisk', command.shell_name, *usage])}`"
    yield command.summary
    yield bullets(entry for entry in map(described, own) if entry not in explained)
    shared = shared_parameters(command)
    reads = set(READING) <= set(command.options)
    listed = [p for name, p in shared.items() if name != "spec" and not (reads and name in READING)]
    if shared:
        flags = [f"`{described(p)[0].split()[0]}`" for p in listed]
        yield f"Also takes {', '.join(flags + ['the reading options'] * reads)}."


def commands():
    own = [described(p) for command in COMMANDS.values() for p in own_parameters(command)]
    explained = repeated(own, times=3)
    yield "These arguments mean the same in each command that shows them:"
    yield bullets(explained)
    shared = {}
    for job, its_commands in JOBS.items():
        yield f"## {job}"
        for command in its_commands:
            yield from command_section(command, explained)
            shared |= shared_parameters(command)
    yield "## Shared options"
    yield bullets(described(p) for name, p in shared.items() if name not in READING)
    yield "The reading options:"
    yield bullets(described(shared[name]) for name in READING if name in shared)


def documented(name):
    """The opening of a NumPy-style docstring, and its parameters and attributes."""
    docstring = inspect.getdoc(getattr(icurisk, name))
    opening, *sections = re.split(r"\n*^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    texts = dict(zip(sections[::2], sections[1::2], strict=True))
    listed = "\n".join(texts.get(heading, "") for heading in ("Parameters", "Attributes"))
    entries = re.findall(r"^(\S.*?)(?: : .*)?$((?:\n +.*)*)", listed, re.MULTILINE)
    return opening, [(entry, " ".join(about.split())) for entry, about in entries]


def model_row(name):
    recipe = get_recipe(name)
    settings = ", ".join(f"`{key}={value}`" for key, value in recipe.defaults.items())
    return [f"`{name}`", f"`{recipe.feature_set.removesuffix('-score')}`", settings]


def is_estimator(name):
    return hasattr(getattr(icurisk, name), "get_params")


def python_name(name, explained=()):
    yield f"### {name}"
    if is_estimator(name):
        estimator = getattr(icurisk, name)
        defaults = estimator().get_params()
        given = (f"{key}={defaults[key]!r}" for key in inspect.signature(estimator).parameters)
        yield f"`icurisk.{name}({', '.join(given)})`"
    opening, entries = documented(name)
    yield opening
    yield bullets(entry for entry in entries if entry not in explained)


def python_names():
    names = [name for name in sorted(icurisk.__all__) if name not in COMMANDS]
    estimators = list(filter(is_estimator, names))
    explained = repeated((entry for name in estimators for entry in documented(name)[1]), times=2)
    yield "## Estimators"
    yield ESTIMATORS
    yield bullets(sorted(explained))
    for name in estimators:
        yield from python_name(name, explained)
    yield "## Other Python names"
    for name in names:
        if name not in estimators:
            yield from python_name(name)


def parts():
    yield OPENING.rstrip()
    yield from commands()
    yield "## Models"
    yield "On a table, a model takes the named predictors instead. `--setting` changes a setting."
    yield table(["Model", "Features on time series", "Settings"], map(model_row, MODELS))
    yield from python_names()


def reference():
    return "\n\n".join(filter(None, parts())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
