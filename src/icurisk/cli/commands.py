"""Each command's help and its own parameters. The shared options come from `commands.options`."""

from inspect import Parameter
from pathlib import Path

from icurisk.cli.parameters import (
    DATA,
    MODEL,
    REPORT_FOLDER,
    REQUIRED,
    SETTING,
    argument,
    option,
)
from icurisk.models.recipes import DEFAULT_MODEL, MODELS

_MODEL_NAMES = f"Models: {', '.join(MODELS)}."
_TABLE_OUT = option("out", Path, "FILE", "A .csv or .parquet file.", REQUIRED)
_MODEL_OUT = option("out", Path, "MODEL", "The model file to write.", REQUIRED)

COMMANDS: dict[str, tuple[str, list[Parameter]]] = {
    "demo": (
        "Run the whole job on simulated data, offline.",
        [option("out", Path, "DIR", "Default: icurisk-demo.")],
    ),
    "fetch": (
        "Download an open data set from PhysioNet.",
        [
            argument("name", str, "NAME", "physionet2012, mimic-iii-demo or mimic-iv-demo."),
            option("to", Path, "DIR", "Default: a folder named after the data set."),
            option("mirror", str, "URL", "A mirror to download from instead."),
        ],
    ),
    "simulate": (
        "Write a simulated cohort with a known true risk.",
        [
            option("stays", int, "N", "Stays to simulate (in each challenge set).", REQUIRED),
            option("layout", str, "NAME", "physionet2012 (default), mimic-iii, export or table."),
            option("out", Path, "DIR", "A new or empty folder.", REQUIRED),
            option("sets", str, "a,b,c", "The challenge sets to write. Default: a."),
            option("archive", bool, None, "Pack each challenge set as a .tar.gz."),
            option("seed", int, "N", "Default: 0."),
        ],
    ),
    "draft_mapping": (
        "Draft the mapping.toml of your own export.",
        [
            argument("data", Path, "FOLDER", "Holds a stays table and an events table."),
            option("out", Path, "FILE.toml", "Default: mapping.toml in the folder."),
        ],
    ),
    "features": ("Write the feature table.", [DATA, _TABLE_OUT]),
    "train": (
        f"Train a calibrated model.\n\n{_MODEL_NAMES} The default is {DEFAULT_MODEL}.",
        [
            DATA,
            _MODEL_OUT,
            option("report", Path, "DIR", "Also cross-validate it, and write a report here."),
            SETTING,
        ],
    ),
    "predict": ("Give each stay its risk.", [MODEL, DATA, _TABLE_OUT]),
    "evaluate": (
        "Validate a model, or a column of risks.",
        [DATA, option("model", Path, "MODEL", "A model file. Or give --risk."), REPORT_FOLDER],
    ),
    "compare": (
        f"Cross-validate several models on the same folds.\n\n{_MODEL_NAMES}",
        [DATA, REPORT_FOLDER, SETTING],
    ),
    "score": (
        "Compute a severity score, item by item.",
        [argument("name", str, "SCORE", "saps2, saps1, apache2, sofa or oasis."), DATA, _TABLE_OUT],
    ),
    "explain": (
        "Write a page on why one stay has its risk.",
        [
            MODEL,
            DATA,
            option("stay", str, "ID", "The stay. Not needed where the data holds only one."),
            option("out", Path, "FILE.html", "The page to write.", REQUIRED),
        ],
    ),
    "recalibrate": (
        "Fit a model's risks to local data.",
        [
            MODEL,
            DATA,
            _MODEL_OUT,
            option("report", Path, "DIR", "Also write a report here."),
        ],
    ),
    "audit": (
        "Compare deaths with those expected, by site and period.",
        [
            DATA,
            option("model", Path, "MODEL", "A model trained with --set saps2. Or give --risk."),
            REPORT_FOLDER,
        ],
    ),
    "grid": (
        "Search network settings, as Steinmeyer & Wiese did.\n\nRun it again to resume.",
        [
            DATA,
            REPORT_FOLDER,
            option("grid", Path, "FILE.toml", "Your own grid. Default: the paper's."),
            option("halving", bool, None, "Drop poor settings early, for a tenth of the work."),
            option("scheduler", str, "ADDRESS", "Run on this Dask scheduler."),
        ],
    ),
    "reproduce": (
        "Run a paper's protocol, and set its figures beside ours.",
        [
            argument("paper", str, "PAPER", "steinmeyer or papoila."),
            DATA,
            REPORT_FOLDER,
        ],
    ),
}
