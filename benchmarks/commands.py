"""Every command and its Python call on simulated data, small and at ten times the usual size.

`commands:small` and `commands:large` run one size. `fetch` is left out: it times the network.
"""

import shlex
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import icurisk
from benchmarks.timing import process, seconds

# A challenge set, and a registry's year, are about 4,000 stays.
SIZES = {"small": 400, "large": 40_000}
# Beyond this the call differs from the command only by the imports, and is not timed again.
LONG_SECONDS = 10

RECORDS, TABLE = "records/set-a.tar.gz", "table/registry.csv"
COLUMNS = {"outcome": "died", "predictors": "Age,GCS,HR,SysABP,BUN_mg_dl,Urine_ml,admission_type"}
FORMULA = "died ~ rcs(Age, 4) + s(GCS) + admission_type * SysABP"
SMALL_GRID = "depth = [1, 3]\nwidth = [20]\nfolds = 2\nrepeats = 1\n"


def cases(stays):
    """The command's name, its arguments and its options, each using the outputs before it."""
    sites = {"site": "site", "date": "date"}
    return [
        ("simulate", [], {"stays": stays, "archive": True, "out": "records"}),
        ("features", [RECORDS], {"out": "features.parquet"}),
        ("train", [RECORDS], {"out": "default.icurisk"}),
        ("predict", ["default.icurisk", RECORDS], {"out": "risks.csv"}),
        ("evaluate", [RECORDS], {"model": "default.icurisk", "out": "evaluation"}),
        ("explain", ["default.icurisk", RECORDS], {"stay": None, "out": "stay.html"}),
        ("ward", ["default.icurisk", "ward"], {"out": "ward.html"}),
        ("describe", ["export"], {"out": "charting"}),
        ("describe", [TABLE], {"outcome": "died", "out": "description"}),
        ("train", [TABLE], {"formula": FORMULA, "out": "formula.icurisk", "report": "paper"}),
        ("score", ["saps2", TABLE], {"out": "scores.csv"}),
        ("train", [TABLE], {"model": "saps2", "outcome": "died", "out": "saps2.icurisk"}),
        ("recalibrate", ["saps2.icurisk", TABLE], {"out": "local.icurisk"}),
        ("audit", [TABLE], {"model": "saps2.icurisk", **sites, "out": "audit"}),
        ("compare", [TABLE], {"models": "logistic,gam", **COLUMNS, "out": "comparison"}),
        ("grid", [TABLE], {"grid": "grid.toml", **COLUMNS, "out": "grid"}),
        ("reproduce", ["papoila", TABLE], {"folds": 2, **COLUMNS, "out": "papoila"}),
        ("draft_mapping", ["export"], {"out": "mapping.toml"}),
    ]


def command_line(name, arguments, options):
    flags = [
        [f"--{key}"] if value is True else [f"--{key}", value] for key, value in options.items()
    ]
    return [name.replace("_", "-"), *arguments, *(str(word) for flag in flags for word in flag)]


def remove(path):
    shutil.rmtree(path) if Path(path).is_dir() else Path(path).unlink()


def timed(name, arguments, options, stays):
    if name == "explain":
        options = options | {"stay": Path("risks.csv").read_text().split("\n")[1].split(",")[0]}
    words = command_line(name, arguments, options)
    _, command, peak = process("-m", "icurisk", *words)

    def call():
        remove(options["out"])
        getattr(icurisk, name)(*arguments, **options)

    # The first call of a quick command also pays for its imports.
    repeats = 2 if command < LONG_SECONDS / 2 else 1
    return {
        "command": shlex.join(words[: 1 + len(arguments)]),
        "stays": stays,
        "command (s)": round(command, 1),
        "Python call (s)": round(seconds(call, repeats), 2) if command < LONG_SECONDS else None,
        "peak memory (MB)": round(peak),
    }


def at_size(stays):
    with TemporaryDirectory() as scratch, chdir(scratch):
        icurisk.simulate(stays=stays, layout="table", out="table")
        icurisk.simulate(stays=stays, layout="export", out="export")
        icurisk.simulate(stays=min(stays // 8, 500), layout="ward", out="ward")
        Path("grid.toml").write_text(SMALL_GRID)
        return [timed(*case, stays) for case in cases(stays)]


def start_up():
    with TemporaryDirectory() as scratch:
        return [
            {
                "command": "--help",
                "command (s)": seconds(lambda: process("-m", "icurisk", "--help"), repeats=5),
            },
            {"command": "demo", "command (s)": process("-m", "icurisk", "demo", folder=scratch)[1]},
        ]


def run(size=None):
    if size is not None:
        return at_size(SIZES[size])
    return [*start_up(), *(row for stays in SIZES.values() for row in at_size(stays))]
