"""`icurisk simulate`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from icurisk.commands.declaration import Argument, command, output
from icurisk.spec import load_spec
lazy from icurisk.commands.call import Call, PathLike, Result
lazy from icurisk.commands.result import SIMULATED_NOTICE
lazy from icurisk.sources.simulation.layouts import write_simulation


@command(
    Argument("stays", "N", "Stays to simulate (in each challenge set).", int, required=True),
    output("DIR", "A new or empty folder."),
    Argument("layout", "NAME", "physionet2012 (default), mimic-iii, export, ward or table.", str),
    Argument("seed", "N", "Seed of every random step. Default: 0.", int),
    Argument("sets", "a,b,c", "The challenge sets to write. Default: a.", str),
    Argument("archive", None, "Pack each challenge set as a .tar.gz.", bool),
)
def simulate(
    call: Call,
    *,
    stays: int,
    out: PathLike,
    layout: Literal["physionet2012", "mimic-iii", "export", "ward", "table"] = "physionet2012",
    seed: int = 0,
    sets: str | Sequence[str] = "a",
    archive: bool = False,
) -> Result:
    """Write a simulated cohort with a known true risk.

    The result's table holds each stay's outcome and true risk. The layout `ward` is an export, made
    now, of stays that are all going on.

    Examples
    --------
    >>> result = icurisk.simulate(stays=10, sets="a,b", archive=True, out="simulated")
    >>> result.table.shape
    (20, 3)
    """

    truth = write_simulation(Path(out), stays, layout, load_spec(seed=seed).seed, sets, archive)
    deaths = int(truth["died"].sum())
    summary = f"Simulated {truth.height:,} stays, {deaths / truth.height:.1%} ending in death."
    data = {"stays": truth.height, "deaths": deaths}
    return Result([summary], [SIMULATED_NOTICE], data, table=truth, written=[out])
