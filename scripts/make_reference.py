"""Write docs/reference.md from the commands' own help and the public docstrings."""

import inspect
from pathlib import Path

import icurisk
from icurisk.cli.commands import COMMANDS
from icurisk.cli.parameters import REQUIRED, SPEC, spec_option
from icurisk.commands.options import ACCEPTED, READING
from icurisk.models.recipes import MODELS, get_recipe

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"

OPENING = """# Reference

<!-- Written by scripts/make_reference.py. Edit the help and docstrings, then run it. -->

Each command is a Python function of the same name, with the same arguments and options (`_` for
`-`). In Python, `DATA` may also be a Polars or pandas frame, `out` may be left out, and model
settings are `settings={...}`. A function returns a [`Result`](#result) and raises
`icurisk.InputError`. The command prints that error and exits with status 1, or 2 for wrong options.

Any [shared option](#shared-options) can stand in a `--spec` file, with a model's settings and the
[mapping of your columns](scores.md#from-a-table). The command line overrides the file, and a
command passes over the file's options that it does not take. Every report's folder gets the
`study.toml` that repeats it.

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
    if parameter.kind != parameter.KEYWORD_ONLY:
        return info.metavar, info.help
    return f"--{parameter.name.replace('_', '-')} {info.metavar or ''}".strip(), info.help


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in line) + " |" for line in lines
    )


def parameter_table(parameters):
    return table(["", "Meaning"], [[f"`{use}`", text] for use, text in map(described, parameters)])


def flags(names):
    return ", ".join(f"`--{name.replace('_', '-')}`" for name in names)


def command(name):
    text, own = COMMANDS[name]
    spelt = name.replace("_", "-")
    usage = [described(p)[0] for p in own if p.default is REQUIRED]
    yield f"### {spelt}\n\n`{' '.join(['icurisk', spelt, *usage])}`"
    yield text.split("\n")[0]
    yield parameter_table(own)
    accepted = ACCEPTED.get(name, ())
    reads = set(READING) <= set(accepted)
    shared = [flags([n]) for n in accepted if not (reads and n in READING)]
    if accepted:
        yield f"Also takes {', '.join(shared + ['the reading options'] * reads)}."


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
    yield inspect.getdoc(thing)


def parts():
    yield OPENING.rstrip()
    yield "## Commands"
    for name in COMMANDS:
        yield from command(name)
    yield "## Shared options"
    others = dict.fromkeys(n for names in ACCEPTED.values() for n in names if n not in READING)
    yield parameter_table([SPEC, *map(spec_option, others)])
    yield "The reading options:"
    yield parameter_table(map(spec_option, READING))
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
