"""MIMIC's event rows with their hours since ICU admission, and counts of the unusable ones."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from icurisk.sources.cohort import EVENTS, conform
from icurisk.sources.elapsed import hours_between
from icurisk.sources.event_rules import without
from icurisk.sources.warehouse import Table

ITEM = pl.col("itemid")
VALUE = pl.col("value")

# Room air is 21 %, so a number between a fraction and this is probably litres a minute.
_LOWEST_PERCENT = 20


@dataclass(frozen=True)
class Timeline:
    stays: pl.DataFrame
    stay_key: str
    until_hours: float
    unread: Counter[str]

    def rows(self, table: Table, items: Iterable[int]) -> Iterator[pl.DataFrame]:
        """Batches of an ICU table's valid rows up to the window's end, with `stay` and `hours`."""
        clocks = self.stays.select("stay", "intime", pl.col("key").alias(self.stay_key))
        time = "charttime" if "charttime" in table.columns else "starttime"
        for batch in table.batches({"itemid": items}, (self.stay_key, self.stays["key"])):
            rows = batch.join(clocks, on=self.stay_key, how="left", maintain_order="left")
            rows = rows.with_columns(hours=hours_between("intime", time))
            rows = rows.filter((rows["hours"] <= self.until_hours).fill_null(True))
            rows = self.without(rows, pl.col("hours").is_null(), "rows without a stay or a time")
            for column, flagged in _ERROR_FLAGS.items():
                if column in table.columns:
                    rows = self.without(rows, flagged, "rows flagged as errors")
            yield rows

    def without(self, rows: pl.DataFrame, unwanted: pl.Expr, reason: str) -> pl.DataFrame:
        return without(rows, unwanted, reason, self.unread)

    def numeric(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self.without(rows, ~VALUE.is_finite().fill_null(False), "rows without a number")


def oxygen_fractions(rows: pl.DataFrame, unread: Counter[str]) -> pl.DataFrame:
    """FiO2 rows, whose values mix fractions and percents, as fractions."""
    flow = VALUE.is_between(1, _LOWEST_PERCENT, closed="none")
    rows = without(rows, flow, "FiO2 values that are neither a fraction nor a percent", unread)
    return rows.with_columns(pl.when(VALUE > 1).then((VALUE / 100).round(9)).otherwise(VALUE))


_ERROR_FLAGS = {
    "error": pl.col("error") == 1,
    "iserror": pl.col("iserror") == 1,
    "statusdescription": pl.col("statusdescription") == "Rewritten",
}


def as_events(rows: pl.DataFrame, names: Mapping[int, str]) -> pl.DataFrame:
    """The rows as events, each under its item's name."""
    variable = ITEM.replace_strict(
        pl.Series(names.keys(), dtype=pl.Int64), pl.Series(names.values(), dtype=pl.Categorical)
    )
    return conform(rows.with_columns(variable=variable), EVENTS)
