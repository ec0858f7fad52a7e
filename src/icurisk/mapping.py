"""How a hospital's own names and units map to the clinical dictionary."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

DateOrder = Literal["dmy", "mdy", "ymd"]
CodedColumn = Literal["sex", "icu_type", "admission_type"]


@dataclass(frozen=True)
class VariableMapping:
    """One column of a table, or one variable of an export: what it is, and in which unit."""

    variable: str
    unit: str | None = None
    points: bool = False
    """The column holds a score item's points, not its value."""
    codes: dict[str, str] = field(default_factory=dict)
    """The user's spelling of each category (or of an export's words and units), mapped to ours."""
    running_total: bool | None = None
    """Whether an export's urine adds up through the day. None stops if it seems to."""


@dataclass(frozen=True)
class StaysMapping:
    """Which column of an export's `stays` table holds what, beyond those that options name.

    None looks for the usual headers, and "" says that there is no such column.
    """

    table: str | None = None
    """In a database, the table or view to read, if it is not called `stays`."""
    query: str | None = None
    """In a database, SQL that gives the rows, in place of a table."""
    admitted_clock: str | None = None
    """The time of day, where the column of the option `date` holds only the day."""
    discharged: str | None = None
    discharged_clock: str | None = None
    hours_observed: str | None = None
    """The length of the ICU stay, for an export without clock times."""
    days_observed: str | None = None
    hospital_admitted: str | None = None
    hospital_discharged: str | None = None
    death_time: str | None = None
    age: str | None = None
    born: str | None = None
    sex: str | None = None
    icu_type: str | None = None
    admission_type: str | None = None
    earlier_stays: str | None = None
    codes: dict[CodedColumn, dict[str, str]] = field(default_factory=dict)
    exported_at: str | datetime | None = None
    """Not a column: the time until which a stay without a discharge has been observed."""

    def __post_init__(self) -> None:
        # TOML has times of its own, but JSON, in which results record the spec, has not.
        if isinstance(self.exported_at, datetime):
            object.__setattr__(self, "exported_at", self.exported_at.isoformat(" "))


@dataclass(frozen=True)
class EventTable:
    """Which column of an export's table of events holds what. None and "" are as for stays."""

    table: str | None = None
    query: str | None = None
    stay: str | None = None
    time: str | None = None
    clock: str | None = None
    """The time of day, where `time` holds only the day."""
    hours: str | None = None
    """Since ICU admission, as a number or as HH:MM, in place of `time`."""
    minutes: str | None = None
    variable: str | None = None
    value: str | None = None
    unit: str | None = None
    abnormal: str | None = None
    row_hours: float | None = None
    """Each row sums up so many hours from its time, and so is known only when they have passed."""

    def __post_init__(self) -> None:
        if self.row_hours is not None and not 0 <= self.row_hours <= 24:
            raise ValueError("row_hours must lie between 0 and 24")


@dataclass(frozen=True)
class EventsMapping(EventTable):
    """What holds for every table of events, unless that table's own entry says otherwise."""

    tables: dict[str, EventTable] = field(default_factory=dict)
    """By the name of a file without its ending, a subfolder, or a database's table."""

    def of(self, name: str) -> EventsMapping:
        own = next((m for key, m in self.tables.items() if key.lower() == name), EventTable())
        stated = {key: value for key, value in asdict(own).items() if value is not None}
        times = ("time", "clock", "hours", "minutes")
        others: dict[str, Any] = dict.fromkeys(times) if stated.keys() & times else {}
        return replace(self, **others | stated)
