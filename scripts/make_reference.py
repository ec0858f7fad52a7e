"""Write docs/reference.md from the commands' own help and the public docstrings."""

import inspect
import re
from pathlib import Path

from typer.models import ArgumentInfo

import icurisk
from icurisk.cli.parameters import command_line_parameters
from icurisk.commands.declaration import READING
from icurisk.commands.public import COMMANDS
from icurisk.models.recipes import MODELS, get_recipe

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"

OPENING = """# Reference

<!-- Written by scripts/make_reference.py. Edit the help and docstrings, then run it. -->

Each command is a Python function of the same name, with the same arguments and options (`_` for
`-`). In Python, `DATA` may also be a Polars or pandas frame, `out` may be left out, and model
settings are `settings={...}`. A function returns a [`Result`](#result) and raises
`icurisk.InputError`; `help(icurisk.train)` lists its keywords and shows an example. The command
prints that error and exits with status 1, or 2 for wrong options.

Any [shared option](#shared-options) can stand in a `--spec` file, with a model's settings and the
[column mapping](methods/scores.md#from-a-table). The command line overrides the file, and a
command passes over the file's options that it cannot use. Given directly, such an option is
refused. In Python, `spec` may also be a dict. Every report's folder gets the `study.toml` that
repeats it.

```toml
outcome = "died"
predictors = ["age", "lactate", "ward"]
models = ["logistic", "gam"]

[settings.gam]
basis_size = 6
```
"""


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


def parameter_table(parameters):
    return table(["", "Meaning"], [[f"`{use}`", text] for use, text in map(described, parameters)])


def shared_parameters(command):
    every = command_line_parameters(command)
    return {p.name: p for p in every if p.name in (*command.options, "spec")}


def command_section(command):
    shared = shared_parameters(command)
    own = [p for p in command_line_parameters(command) if p.name not in shared]
    spelt = command.name.replace("_", "-")
    usage = [described(p)[0] for p in own if p.default is p.empty]
    yield f"### {spelt}\n\n`{' '.join(['icurisk', spelt, *usage])}`"
    yield command.summary
    yield parameter_table(own)
    reads = set(READING) <= set(command.options)
    listed = [p for name, p in shared.items() if not (reads and name in READING)]
    if shared:
        flags = [f"`{described(p)[0].split()[0]}`" for p in listed]
        yield f"Also takes {', '.join(flags + ['the reading options'] * reads)}."


def as_markdown(docstring):
    """A NumPy-style docstring, with its examples as code and its sections as lists."""
    opening, *sections = re.split(r"\n*^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    yield opening
    for heading, text in zip(sections[::2], sections[1::2], strict=True):
        if heading == "Examples":
            yield f"```pycon\n{text}\n```"
        elif heading in ("Parameters", "Attributes", "Returns", "Raises"):
            entries = re.findall(r"^(\S.*?)(?: : .*)?$((?:\n +.*)*)", text, re.MULTILINE)
            yield table(
                [heading, ""], [[f"`{n}`", " ".join(about.split())] for n, about in entries]
            )
        else:
            yield text


def model_row(name):
    recipe = get_recipe(name)
    settings = ", ".join(f"`{key}={value}`" for key, value in recipe.defaults.items())
    return [f"`{name}`", f"`{recipe.feature_set.removesuffix('-score')}`", settings]


def python_name(name):
    thing = getattr(icurisk, name)
    yield f"### {name}"
    if hasattr(thing, "get_params"):
        defaults = thing().get_params()
        given = (f"{key}={defaults[key]!r}" for key in inspect.signature(thing).parameters)
        yield f"`icurisk.{name}({', '.join(given)})`"
    yield from as_markdown(inspect.getdoc(thing))


def parts():
    yield OPENING.rstrip()
    yield "## Commands"
    shared = {}
    for command in COMMANDS.values():
        yield from command_section(command)
        shared |= shared_parameters(command)
    yield "## Shared options"
    yield parameter_table(p for name, p in shared.items() if name not in READING)
    yield "The reading options:"
    yield parameter_table(shared[name] for name in READING if name in shared)
    yield "## Models"
    yield "On a table, a model takes the named predictors instead. `--setting` changes a setting."
    yield table(["Model", "Features on time series", "Settings"], map(model_row, MODELS))
    yield "## Estimators and other Python names"
    for name in icurisk.__all__:
        if name not in COMMANDS:
            yield from python_name(name)


def reference():
    return "\n\n".join(parts()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
