"""`icurisk reproduce`."""

from __future__ import annotations

from typing import Literal

from icurisk.commands.declaration import DATA, READING, REPORT_OUT, Argument, command
from icurisk.errors import UsageError, suggestion
lazy from icurisk.commands.call import Call, Data, PathLike, Result
lazy from icurisk.report.studies.papoila import papoila_page
lazy from icurisk.report.studies.steinmeyer import steinmeyer_page
lazy from icurisk.studies.papoila import reproduce_papoila
lazy from icurisk.studies.steinmeyer import read_sets, reproduce_steinmeyer

# Each paper, with the options that only the other one uses.
_UNUSED = {
    "steinmeyer": ("predictors", "categorical", "confirm", "score"),
    "papoila": ("test_set",),
}


@command(
    Argument("paper", "PAPER", "steinmeyer or papoila.", str),
    DATA,
    REPORT_OUT,
    options=(
        *_UNUSED["papoila"],
        *_UNUSED["steinmeyer"],
        "settings",
        "folds",
        "repeats",
        "seed",
        *READING,
    ),
)
def reproduce(
    call: Call, paper: Literal["steinmeyer", "papoila"], data: Data, *, out: PathLike | None = None
) -> Result:
    """Run a paper's protocol, and compare its published results with ours.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=400, layout="table", out="simulated")
    >>> data, columns = "simulated/registry.csv", {"outcome": "died", "predictors": ["Age", "GCS"]}
    >>> result = icurisk.reproduce("papoila", data, folds=2, repeats=1, **columns)
    >>> "gam" in result["models"]
    True
    """

    if paper not in _UNUSED:
        raise UsageError(f"There is no paper '{paper}'. {suggestion(paper, _UNUSED)}")
    call.refuse(_UNUSED[paper], f"on reproduce {paper}")
    if paper == "papoila":
        papoila = reproduce_papoila(call.read(data), call.spec)
        return call.report(papoila_page(papoila), papoila, out)
    sets = read_sets(data, call.spec, call.spec.test_set)
    steinmeyer = reproduce_steinmeyer({k: call.read(v) for k, v in sets.items()}, call.spec)
    return call.report(steinmeyer_page(steinmeyer), steinmeyer, out)
