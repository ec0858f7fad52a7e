"""A simulated cohort as the files of each layout, with its true risks beside them."""

from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from pathlib import Path

import polars as pl

from icurisk.errors import UsageError, suggestion
from icurisk.progress import progress
from icurisk.sources.cohort import Cohort
from icurisk.sources.simulation.challenge import SET_LETTERS, write_challenge
from icurisk.sources.simulation.cohorts import simulate_batches
from icurisk.sources.simulation.export import write_export
from icurisk.sources.simulation.folder import simulated_folder
from icurisk.sources.simulation.mimic import write_mimic_iii
from icurisk.sources.simulation.registry import simulate_registry
from icurisk.sources.simulation.ward import write_ward

LAYOUTS = ("physionet2012", "mimic-iii", "export", "ward", "table")
MAX_STAYS = 5_000_000

TRUE_RISKS, REGISTRY = "true-risks.csv", "registry.csv"

_IDS_A_SET = 10_000_000


def write_simulation(
    out: Path, stays: int, layout: str, seed: int, sets: str | Sequence[str], archive: bool
) -> pl.DataFrame:
    """Gives each stay's outcome and true risk."""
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
        simulated_folder(out, command) as folder,
        progress("Simulating", stays * len(letters)) as advance,
    ):
        if layout == "physionet2012":
            for letter in letters:
                first = SET_LETTERS.index(letter) * _IDS_A_SET
                write_challenge(cohorts(layout, advance, first), folder, letter, archive)
        elif layout == "mimic-iii":
            write_mimic_iii(cohorts(layout, advance), folder)
        elif layout == "export":
            write_export(cohorts(layout, advance), folder)
        elif layout == "ward":
            write_ward(cohorts("export", advance), folder, seed)
        else:
            registry, risk = simulate_registry(stays, seed)
            registry.write_csv(folder / REGISTRY)
            truths.append(
                registry.select(pl.col("stay_id").cast(pl.String), "died", true_risk=risk)
            )
        truth = pl.concat(truths).cast({"died": pl.Int64})
        truth.write_csv(folder / TRUE_RISKS)
    return truth


def _checked_letters(
    stays: object, layout: str, sets: str | Sequence[str], archive: bool
) -> list[str]:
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
