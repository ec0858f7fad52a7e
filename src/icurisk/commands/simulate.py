"""`icurisk simulate`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from icurisk.commands.declaration import Argument, command, output
from icurisk.errors import UsageError, suggestion
from icurisk.spec import load_spec

if TYPE_CHECKING:
    from icurisk.commands.call import Call, PathLike, Result
    from icurisk.sources.cohort import Cohort

LAYOUTS = ("physionet2012", "mimic-iii", "export", "ward", "table")
MAX_STAYS = 5_000_000

TRUE_RISKS, REGISTRY = "true-risks.csv", "registry.csv"

_IDS_A_SET = 10_000_000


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
    import polars as pl

    from icurisk.commands.result import SIMULATED_NOTICE, Result
    from icurisk.progress import progress
    from icurisk.sources.simulation import simulate_batches, simulate_registry
    from icurisk.sources.simulation.challenge import SET_LETTERS, write_challenge
    from icurisk.sources.simulation.folder import simulated_folder

    seed = load_spec(seed=seed).seed
    letters = _checked_letters(stays, layout, sets, archive)
    command = f"icurisk simulate --stays {stays} --layout {layout} --seed {seed}"
    if layout == "physionet2012":
        command += f" --sets {','.join(letters)}" + " --archive" * archive
    truths: list[pl.DataFrame] = []

    def cohorts(kind: str, advance: Callable[[float], None], first: int = 0) -> Iterator[Cohort]:
        for cohort, risk in simulate_batches(stays, seed, kind, first):
            truths.append(cohort.stays.select("stay_id", "died", true_risk=risk))
            yield cohort
            advance(len(risk))

    with (
        simulated_folder(Path(out), command) as folder,
        progress("Simulating", stays * len(letters)) as advance,
    ):
        if layout == "physionet2012":
            for letter in letters:
                first = SET_LETTERS.index(letter) * _IDS_A_SET
                write_challenge(cohorts(layout, advance, first), folder, letter, archive)
        elif layout == "mimic-iii":
            from icurisk.sources.simulation.mimic import write_mimic_iii

            write_mimic_iii(cohorts(layout, advance), folder)
        elif layout == "export":
            from icurisk.sources.simulation.export import write_export

            write_export(cohorts(layout, advance), folder)
        elif layout == "ward":
            from icurisk.sources.simulation.ward import write_ward

            write_ward(cohorts("export", advance), folder, seed)
        else:
            registry, risk = simulate_registry(stays, seed)
            registry.write_csv(folder / REGISTRY)
            truths.append(
                registry.select(pl.col("stay_id").cast(pl.String), "died", true_risk=risk)
            )
        truth = pl.concat(truths).cast({"died": pl.Int64})
        truth.write_csv(folder / TRUE_RISKS)

    deaths = int(truth["died"].sum())
    summary = f"Simulated {truth.height:,} stays, {deaths / truth.height:.1%} ending in death."
    data = {"stays": truth.height, "deaths": deaths}
    return Result([summary], [SIMULATED_NOTICE], data, table=truth, written=[out])


def _checked_letters(
    stays: object, layout: str, sets: str | Sequence[str], archive: bool
) -> list[str]:
    from icurisk.sources.simulation.challenge import SET_LETTERS

    if not (isinstance(stays, Integral) and 1 <= int(stays) <= MAX_STAYS):
        raise UsageError(f"--stays cannot be {stays!r}. Give a number from 1 to {MAX_STAYS:,}.")
    if layout not in LAYOUTS:
        raise UsageError(f"There is no layout '{layout}'. {suggestion(layout, LAYOUTS)}")
    named = sets.split(",") if isinstance(sets, str) else sets
    letters = sorted({letter.strip().lower() for letter in named})
    if not letters or not set(letters) <= set(SET_LETTERS):
        raise UsageError(f"--sets cannot be {sets!r}. Name some of a, b and c, such as a,b.")
    if layout != "physionet2012" and (archive or letters != ["a"]):
        raise UsageError("--sets and --archive apply only to --layout physionet2012.")
    return letters
