"""The columns of the hourly set: which summaries each signal gets, and what each column means."""

from dataclasses import dataclass
from functools import lru_cache

from icurisk.clinical.dictionary import MEASURED_AT_ADMISSION
from icurisk.clinical.harm import Feed, Side
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.hourly.signals import Signal

WINDOW_HOURS = 48
PATTERN = (
    *("mean", "min", "max", "q25", "q75", "sd", "late_sd", "jitter", "skew", "persistence"),
    *(f"part{number}" for number in range(1, 9)),
)
"""Of the readings themselves, where the others are of their points of harm."""
SUMMARIES = (
    *("latest", "mean_6h", "mean_24h", "mean_48h", "min_24h", "min_48h", "q80_48h", "max_48h"),
    *("recovery", "rise", "first", "change", "fresh", *PATTERN),
)
TRENDS = ("recovery", "rise")
"""The worst hour's points less the present ones; and the present points less the first hour's."""

HOUR = Column("Hour", "Hour", helper=True)
"""Where the window ends: the hour asked for, or earlier if all data has stopped."""
SILENT_HOURS = Column("SilentHours", "Hour", helper=True)
FEEDS: tuple[Feed, ...] = ("vital signs", "GCS", "urine", "labs")
"""The classes of inputs whose absence can be told from a stay's record."""

_OF_BEDSIDE = ("latest", "mean_6h", "mean_24h", "mean_48h", "min_24h", "q80_48h", *TRENDS)
# The best and worst of a few results would depend on how often blood is drawn.
_OF_LAB = ("latest", "mean_24h", "mean_48h", "rise")
_WITHOUT_DIRECTION = ("latest", "mean_24h", "min_48h", "max_48h")


@dataclass(frozen=True)
class Summary:
    signal: Signal
    side: Side | None
    """The harm scale whose points are summarised. None for the readings themselves."""
    name: str

    @property
    def column(self) -> Column:
        parts = (self.signal.name, self.side, self.name)
        return Column(".".join(filter(None, parts)), self.signal.name)


def feed_column(feed: Feed) -> Column:
    """The share of the window's hours in which the feed is fresh; missing if the stay lacks it."""
    return Column(f"Feed.{feed}", "Hour", helper=True)


def feeds_of(signals: tuple[Signal, ...]) -> list[Feed]:
    return [feed for feed in FEEDS if any(one.feed == feed for one in signals)]


@lru_cache(maxsize=8)
def summaries_of(signals: tuple[Signal, ...]) -> tuple[Summary, ...]:
    return tuple(summary for one in signals for summary in _summaries(one))


def _summaries(signal: Signal) -> list[Summary]:
    if signal.harm is None:
        body = signal.name in MEASURED_AT_ADMISSION
        names = ("first", "change")[: 1 + (signal.name == "Weight")] if body else _WITHOUT_DIRECTION
        return [Summary(signal, None, name) for name in names]
    names = _OF_LAB if signal.feed == "labs" else _OF_BEDSIDE
    of_harm = [Summary(signal, side, name) for side in signal.harm.scales for name in names]
    return of_harm + [Summary(signal, None, name) for name in PATTERN if signal.harm.pattern]
