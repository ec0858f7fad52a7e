"""`python -m benchmarks [NAME[:PART]...]` runs benchmarks and prints Markdown tables."""

import sys
from importlib import import_module
from itertools import groupby

SPEED = (
    "jobs",
    "commands",
    "ward",
    "reading",
    "tables",
    "long_table",
    "networks",
    "gam",
    "formula",
    "export",
    "mimic",
    "validation",
    "grid",
    "registry",
)


def cell(value):
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def show(rows):
    for headings, alike in groupby(rows, key=tuple):
        lines = [headings, ["---"] * len(headings), *(map(cell, row.values()) for row in alike)]
        print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or SPEED:
        module, *arguments = name.split(":")
        print(f"## {name}\n", flush=True)
        show(import_module(f"benchmarks.{module}").run(*arguments))
