"""Simulated stays as a Challenge 2012 set, with the quirks of the real files."""

import gzip
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl

from icurisk.arrays import Floats, Ints
from icurisk.sources.cohort import ICU_TYPES, Cohort

SET_LETTERS = ("a", "b", "c")

_DESCRIPTORS = ("RecordID", "Age", "Gender", "Height", "ICUType", "Weight")
_UNKNOWN = -1
# Shares of stays.
_OUT_OF_ORDER, _TWO_WEIGHTS, _UNKNOWN_PRESSURE, _NAMELESS = 0.023, 0.0002, 0.02, 0.4


def write_challenge(cohorts: Iterable[Cohort], folder: Path, letter: str, archive: bool) -> None:
    """Write `set-<letter>/`, or `set-<letter>.tar.gz`, and `Outcomes-<letter>.txt`."""
    outcomes = []
    with _saver(folder, f"set-{letter}", archive) as save:
        for cohort in cohorts:
            rng = np.random.default_rng(int(cohort.stays["stay_id"][0]))
            records = _records(cohort, rng, nameless_rows=letter == "c")
            for stay_id, lines in zip(cohort.stays["stay_id"], records, strict=True):
                save(f"{stay_id}.txt", f"Time,Parameter,Value\n{lines}\n".encode())
            outcomes.append(_outcomes(cohort, rng))
    pl.concat(outcomes).write_csv(folder / f"Outcomes-{letter}.txt")


@contextmanager
def _saver(folder: Path, set_name: str, archive: bool) -> Iterator[Callable[[str, bytes], object]]:
    if not archive:
        (folder / set_name).mkdir()
        yield lambda name, content: (folder / set_name / name).write_bytes(content)
        return
    # Without a time stamp, the same seed gives the same bytes.
    with (
        gzip.GzipFile(folder / f"{set_name}.tar.gz", "wb", compresslevel=1, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as packed,
    ):

        def add(name: str, content: bytes) -> None:
            member = tarfile.TarInfo(f"{set_name}/{name}")
            member.size = len(content)
            packed.addfile(member, BytesIO(content))

        yield add


def _records(cohort: Cohort, rng: np.random.Generator, nameless_rows: bool) -> pl.Series:
    """Each stay's lines, as one text."""
    count = cohort.stays.height
    events = cohort.events.select(
        "stay", "value", name="variable", minute=(pl.col("hours") * 60).round().cast(pl.Int32)
    )
    has_series = events.filter(pl.col("minute") > 0)["stay"].unique().sort().to_numpy()

    def quirk(share: float, name: str, value: float, minute: int | None = None) -> pl.DataFrame:
        stay = rng.choice(has_series, int(np.ceil(share * len(has_series))), replace=False)
        when = rng.integers(1, 48 * 60, len(stay)) if minute is None else np.full(len(stay), minute)
        rows = pl.DataFrame({"stay": stay, "minute": when})
        return rows.select("stay", value=pl.lit(value), name=pl.lit(name), minute="minute")

    first_of_kind = pl.struct("stay", "name").is_first_distinct()
    described = (pl.col("minute") == 0) & pl.col("name").is_in(["Height", "Weight"])
    body_sizes = events.filter(described)
    descriptors = _descriptors(cohort, body_sizes.filter(first_of_kind))
    others = [
        events.filter(~described),
        body_sizes.filter(~first_of_kind),
        quirk(_TWO_WEIGHTS, "Weight", 81.5, minute=0),
        quirk(_UNKNOWN_PRESSURE, "NIDiasABP", _UNKNOWN),
        quirk(_NAMELESS if nameless_rows else 0, "", 1.9),
    ]
    # Sorting is stable, so these come to stand among the descriptors.
    out_of_order = quirk(_OUT_OF_ORDER, "HR", 88, minute=0)
    parts = [descriptors[: 2 * count], out_of_order, descriptors[2 * count :], *others]
    rows = pl.concat(part.select(events.columns).cast(events.schema) for part in parts)
    rows = rows.sort(pl.col("stay").cast(pl.Int64) * 10_000 + pl.col("minute"), maintain_order=True)
    times = pl.Series([f"{minute // 60:02}:{minute % 60:02}" for minute in range(48 * 60 + 1)])
    values = rows["value"].unique()
    line = pl.concat_str(
        times.gather(rows["minute"]),
        "name",
        pl.col("value").replace_strict(values, [_number(value) for value in values]),
        separator=",",
    )
    lines = rows.select("stay", line=line).group_by("stay", maintain_order=True).agg("line")
    return lines["line"].list.join("\n")


def _number(value: float) -> str:
    """Four significant digits, so that 14220 is `1.422e+04`; a RecordID is written in full."""
    return f"{value:.4g}" if value < 1e6 else f"{value:.0f}"


def _descriptors(cohort: Cohort, body_sizes: pl.DataFrame) -> pl.DataFrame:
    """A row at minute 0 for each descriptor and stay, in the order of `_DESCRIPTORS`."""
    stays = cohort.stays.with_row_index("stay").select(
        "stay",
        RecordID="stay_id",
        Age="age",
        Gender=pl.col("sex") == "male",
        ICUType=pl.col("icu_type").replace_strict(ICU_TYPES, [1, 2, 3, 4]),
    )
    for name in ("Height", "Weight"):
        known = body_sizes.filter(pl.col("name") == name).select("stay", **{name: "value"})
        stays = stays.join(known, on="stay", how="left", maintain_order="left")
    numbers = stays.select("stay", pl.col(_DESCRIPTORS).cast(pl.Float64).fill_null(_UNKNOWN))
    return numbers.unpivot(index="stay", variable_name="name").with_columns(minute=0)


def _outcomes(cohort: Cohort, rng: np.random.Generator) -> pl.DataFrame:
    """SAPS-I and SOFA only fill their columns: they are not computed from the records."""
    stays = cohort.stays
    count, died = stays.height, stays["died"].to_numpy()

    def sometimes(values: Floats | Ints, share: float, instead: int = _UNKNOWN) -> Ints:
        corrupted: Ints = np.nan_to_num(values, nan=_UNKNOWN).astype(np.int64)
        corrupted[rng.choice(count, int(np.ceil(share * count)), replace=False)] = instead
        return corrupted

    return pl.DataFrame(
        {
            "RecordID": stays["stay_id"],
            "SAPS-I": sometimes(rng.poisson(14.5 + 2 * died), 0.043),
            "SOFA": sometimes(rng.poisson(6.4 + 1.5 * died), 0.034),
            "Length_of_stay": sometimes(stays["hospital_days"].to_numpy(), 0.014),
            "Survival": sometimes(stays["survival_days"].to_numpy(), 0.008, instead=0),
            "In-hospital_death": died.astype(np.int64),
        }
    )
