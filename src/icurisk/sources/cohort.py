"""`Cohort`: what every reader gives, whatever the layout."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from icurisk.arrays import Ints
from icurisk.clinical.dictionary import dictionary, unit_names
from icurisk.errors import InputError, UsageError
from icurisk.sources.companions import with_companions
from icurisk.sources.partitions import Partitions, renumbered
from icurisk.sources.source import Source

SIMULATED_MARK = "SIMULATED.txt"
"""`simulate` leaves this file in its folder, so that every later report can say so."""

_MANY_EVENTS = 2**21

ICU_TYPES = ("coronary", "cardiac surgery", "medical", "surgical")
ADMISSION_TYPES = tuple(dictionary()["AdmissionType"].levels)

# One row a stay. Null means unknown. Times are hours since the stay's ICU admission.
STAYS = pl.Schema(
    {
        "stay_id": pl.String(),
        "patient_id": pl.String(),  # The stay's id where patients are not identified.
        "admission_id": pl.String(),  # Likewise.
        "site": pl.String(),
        "admitted_at": pl.Datetime("us"),
        "age": pl.Float64(),
        "sex": pl.String(),  # "female" or "male"
        "icu_type": pl.String(),  # One of ICU_TYPES, or the source's own name for another unit.
        "admission_type": pl.String(),  # One of ADMISSION_TYPES.
        "hours_before_icu": pl.Float64(),  # In hospital, during this admission.
        "earlier_stays": pl.Float64(),  # ICU stays of the patient that began before this one.
        "neonatal": pl.Boolean(),
        "step_down": pl.Boolean(),  # The unit gave no intensive care.
        "hours_observed": pl.Float64(),  # Until ICU discharge, or the end of the data.
        "ongoing": pl.Boolean(),  # The data ends while the stay goes on.
        "died": pl.Boolean(),  # In hospital.
        "death_hours": pl.Float64(),
        "died_in_icu": pl.Boolean(),  # Where a column says so, in place of a time of death.
        "hospital_days": pl.Float64(),  # From ICU admission to hospital discharge.
        "survival_days": pl.Float64(),  # To death, in or out of hospital.
    }
)

# Values are in the dictionary's units, and implausible ones are kept. Rows are in no set order.
EVENTS = pl.Schema(
    {
        "stay": pl.UInt32(),  # The row of `stays`.
        "hours": pl.Float64(),  # Negative before ICU admission.
        "variable": pl.Categorical(),  # The dictionary's name, or the source's for any other.
        "value": pl.Float64(),
        "abnormal": pl.Boolean(),  # The source's own flag, if it has one.
        # Only severity scores read the rest, which most events leave null.
        "unit": pl.Enum(unit_names()),  # In which the value was given, if not the dictionary's.
        "gcs_parts": pl.UInt16(),  # Of a GCS; `coma_scale.gcs_part` unpacks them.
        "untestable": pl.Boolean(),  # Of a GCS: a tube or sedation was in the way.
    }
)

DIAGNOSES = pl.Schema(
    {
        "stay": pl.UInt32(),
        "code": pl.String(),  # Without the dot.
        "icd_version": pl.UInt8(),
        # True for the stay's own admission, which is coded at discharge. False for an admission
        # that had ended before this one began.
        "current": pl.Boolean(),
    }
)


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The frame with exactly the schema's columns; those that it lacks are null."""
    own = set(frame.columns)
    return frame.with_columns(
        pl.col(name).cast(kind) if name in own else pl.lit(None, kind).alias(name)
        for name, kind in schema.items()
    )[schema.names()]


def make_stays(frame: pl.DataFrame) -> pl.DataFrame:
    """A `stays` table from the columns that a source has."""
    ids = dict.fromkeys(("patient_id", "admission_id"), pl.col("stay_id").cast(pl.String))
    usual = ids | dict.fromkeys(("neonatal", "step_down", "ongoing"), pl.lit(False))
    own = {name: pl.col(name).cast(STAYS[name]) for name in usual if name in frame}
    filled = {name: column.fill_null(usual[name]) for name, column in own.items()}
    return conform(frame.with_columns(**usual | filled), STAYS)


@dataclass(frozen=True)
class Meaning:
    """What a clinical column holds."""

    variable: str
    """The dictionary's name or, for points, the name of a score's item."""
    unit: str | None = None
    """The unit that was stated for it. The values have been converted from this."""
    points: bool = False
    mapped: bool = False
    """The user mapped it, so it wins over a column that was recognised by its header."""
    first_day: bool = False
    """It is the worst value of the whole first day, beside the events that it summarises."""


@dataclass(frozen=True)
class ColumnFault:
    cause: str
    advice: str = ""
    """Said once, however many columns share it."""

    def __str__(self) -> str:
        return f"{self.cause}\n{self.advice}".strip()


@dataclass(frozen=True, kw_only=True)
class Cohort:
    name: str
    """What to call the source in messages and reports: a file's name, without its folder."""
    source: Source
    stays: pl.DataFrame
    event_store: pl.DataFrame | Partitions = field(
        default_factory=lambda: pl.DataFrame(schema=EVENTS)
    )
    diagnoses: pl.DataFrame | None = None
    """None where the source has no diagnoses at all."""
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The user's own columns that the options name, a row a stay: Float64, or String categories."""
    clinical: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The columns that hold a variable of the dictionary, in its unit or levels; a row a stay."""
    meanings: dict[str, Meaning] = field(default_factory=dict)
    """By header: for each column of `clinical`, and each that is in `faults` instead."""
    unread: dict[str, int] = field(default_factory=dict)
    """How many rows or values could not be read, by reason."""
    faults: dict[str, ColumnFault] = field(default_factory=dict)
    """By header, why a column could not be read. Only a step that needs the column raises this."""
    outcome_fault: str | None = None
    """Why the outcome, or a column that groups the stays, is unreadable. A risk needs neither."""
    numbered: bool = False
    """Nothing identifies the stays, so `stay_id` holds the numbers of their rows."""
    files: tuple[Path, ...] = ()
    """Every file that was read, so that no output replaces one."""
    simulated: bool = False
    has_ends: bool = True
    """False where no column says when a stay left the ICU, so that `ongoing` is only a guess."""
    exported_at: datetime | None = None
    """When the data was taken from the live record, if that is stated."""
    newest_at: datetime | None = None
    """That time, or else the latest reading or discharge of the whole source."""
    now: datetime | None = None
    """That time, or else when a database was read. The age of a reading counts from it."""
    live: bool = False
    """`now` is the time of the clock, and not only the latest in the data."""
    time_zone: str | None = None
    """That of its clock times, if it is known. Times that had an offset are now in UTC."""

    def __repr__(self) -> str:
        events = self.event_store.height
        return f"Cohort({self.name!r}: {self.stays.height:,} stays, {events:,} events)"

    @cached_property
    def events(self) -> pl.DataFrame:
        """All of them, in memory. For a whole source that may be too much: `take` some stays."""
        store = self.event_store
        if isinstance(store, pl.DataFrame):
            return store
        return pl.concat(list(store.frames()) or [pl.DataFrame(schema=EVENTS)])

    def events_where(self, *tests: pl.Expr) -> pl.DataFrame:
        """Those that pass the tests. The others are never all in memory at once."""
        store = self.event_store
        frames = [store] if isinstance(store, pl.DataFrame) else store.frames()
        return pl.concat([pl.DataFrame(schema=EVENTS), *(each.filter(*tests) for each in frames)])

    def around(self, row: int, jobs: int | None = 1) -> Cohort:
        """This stay and its companions, where the source is large."""
        if isinstance(self.event_store, pl.DataFrame) and self.event_store.height < _MANY_EVENTS:
            return self
        near = self.take(with_companions(self.stays, row))
        events = Partitions.of(near.event_store, near.stays.height).frames(jobs)
        return near.with_events(pl.concat(events, rechunk=True))

    def with_events(self, events: pl.DataFrame) -> Cohort:
        return replace(self, event_store=events)

    def until(self, hours: float) -> Cohort:
        """The cohort without its later events."""
        store = self.event_store
        if isinstance(store, Partitions):
            return replace(self, event_store=store.until(hours))
        early = store["hours"] <= hours
        return self if early.all() else self.with_events(store.filter(early))

    def headed(self, table: pl.DataFrame) -> pl.DataFrame:
        """An output table, in which row numbers cannot be mistaken for the user's own ids."""
        return table.rename({"stay_id": "row"}) if self.numbered else table

    def rows_of(self, part: Cohort) -> pl.Series:
        """For each stay of a part that was taken from this cohort, its row here."""
        numbered = self.stays.select("stay_id").with_row_index()
        return part.stays.select("stay_id").join(numbered, "stay_id", maintain_order="left")[
            "index"
        ]

    def take(self, rows: Ints) -> Cohort:
        """The cohort of these distinct rows of `stays`, in this order."""
        if np.array_equal(rows, np.arange(self.stays.height)):
            return self
        store = self.event_store

        def taken(frame: pl.DataFrame) -> pl.DataFrame:
            return renumbered(frame, rows, np.arange(len(rows)))

        return replace(
            self,
            stays=self.stays[rows],
            event_store=store.take(rows) if isinstance(store, Partitions) else taken(store),
            diagnoses=None if self.diagnoses is None else taken(self.diagnoses),
            columns=self.columns[rows] if self.columns.width else self.columns,
            clinical=self.clinical[rows] if self.clinical.width else self.clinical,
        )


def join_cohorts(cohorts: Sequence[Cohort]) -> Cohort:
    """Several sources of one layout as one cohort."""
    first = cohorts[0]
    if len(cohorts) == 1:
        return first
    name = " + ".join(cohort.name for cohort in cohorts)
    if any(cohort.source != first.source for cohort in cohorts):
        raise UsageError(f"{name}: these sources differ in layout. Give one kind at a time.")
    stays = pl.concat(cohort.stays for cohort in cohorts)
    repeated = stays["stay_id"].filter(stays["stay_id"].is_duplicated())
    if len(repeated):
        raise InputError(f"{name}: stay {repeated[0]} occurs twice. Give each stay once.")
    starts = np.cumsum([0] + [cohort.stays.height for cohort in cohorts[:-1]]).tolist()

    def stacked(frames: list[pl.DataFrame | None]) -> list[pl.DataFrame]:
        return [
            frame.with_columns(pl.col("stay") + start)
            for frame, start in zip(frames, starts, strict=True)
            if frame is not None
        ]

    diagnoses = stacked([cohort.diagnoses for cohort in cohorts])
    return replace(
        first,
        name=name,
        stays=stays,
        event_store=Partitions.joined(
            [Partitions.of(cohort.event_store, cohort.stays.height) for cohort in cohorts]
        )
        if any(isinstance(cohort.event_store, Partitions) for cohort in cohorts)
        else pl.concat(stacked([cohort.events for cohort in cohorts])),
        diagnoses=pl.concat(diagnoses) if diagnoses else None,
        columns=pl.concat([cohort.columns for cohort in cohorts], how="diagonal_relaxed"),
        clinical=_joined_clinical(cohorts),
        meanings={header: m for cohort in cohorts for header, m in cohort.meanings.items()},
        unread=dict(sum((Counter(cohort.unread) for cohort in cohorts), Counter[str]())),
        faults={what: why for cohort in cohorts for what, why in cohort.faults.items()},
        outcome_fault=next(filter(None, (cohort.outcome_fault for cohort in cohorts)), None),
        files=tuple(file for cohort in cohorts for file in cohort.files),
        simulated=any(cohort.simulated for cohort in cohorts),
        has_ends=all(cohort.has_ends for cohort in cohorts),
        exported_at=_latest(cohort.exported_at for cohort in cohorts),
        newest_at=_latest(cohort.newest_at for cohort in cohorts),
        now=_latest(cohort.now for cohort in cohorts),
        live=all(cohort.live for cohort in cohorts),
    )


def _latest(times: Iterable[datetime | None]) -> datetime | None:
    return max(filter(None, times), default=None)


def _joined_clinical(cohorts: Sequence[Cohort]) -> pl.DataFrame:
    # With the ids, a source without any clinical column still contributes its rows.
    frames = [
        pl.DataFrame([cohort.stays["stay_id"].alias(" "), *cohort.clinical]) for cohort in cohorts
    ]
    return pl.concat(frames, how="diagonal_relaxed").drop(" ")
