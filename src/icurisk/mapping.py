"""How a hospital's own names and units map to the clinical dictionary."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class VariableMapping:
    """One column of a table, or one variable of an export: what it is, and in which unit."""

    variable: str
    unit: str | None = None
    points: bool = False
    """The column holds a score item's points, not its value."""
    codes: dict[str, str] = field(default_factory=dict)
    """The user's spelling of each category, mapped to ours."""


@dataclass(frozen=True)
class StaysMapping:
    """Which column of an export's `stays` table holds what."""


@dataclass(frozen=True)
class EventsMapping:
    """Which column of an export's `events` table holds what."""
