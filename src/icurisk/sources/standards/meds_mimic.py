"""MIMIC's tables of events, found again among the codes of its MEDS conversion.

MIMIC's own reader then reads them, so that its rules for gases, airways and doses stand once.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from icurisk.sources.cohort import Cohort
from icurisk.sources.mimic import with_mimic_events
from icurisk.sources.mimic.database import open_database
from icurisk.sources.warehouse import ColumnType, Table, Tables
from icurisk.sources.warehouse.tables import TYPES, Keep
from icurisk.spec import ReadingOptions

_COLUMNS: dict[str, ColumnType] = {
    **dict.fromkeys(("subject_id", "icustay_id", "order_id"), "id"),
    **dict.fromkeys(("code", "text_value", "unit", "statusdescription"), "text"),
    "time": "time",
    "numeric_value": "number",
}


class MimicInMeds(Tables):
    """Has every table and column that is asked for. Those that MEDS does not keep are empty."""

    def __init__(self, meds: Tables, codes: pl.Series, patterns: dict[str, str]) -> None:
        super().__init__()
        self.name, self.path = meds.name, meds.path
        self._meds, self._codes, self._patterns = meds, codes, patterns

    @property
    def names(self) -> list[str]:
        return list(self._patterns)

    def __contains__(self, name: str) -> bool:
        return name != "inputevents_cv"  # Which would make it MIMIC-III.

    def header(self, name: str) -> list[str]:
        return []

    def place(self, name: str) -> str:
        return self._meds.place("data")

    def files_of(self, name: str) -> tuple[Path, ...]:
        return self._meds.files_of("data")

    def table(self, name: str, columns: Mapping[str, ColumnType]) -> Table:
        return Table(self, name, columns)

    def rows(self, table: Table, keep: Keep, stays: Keep) -> Iterator[pl.DataFrame]:
        if table.name not in self._patterns:
            return
        batches = self._items(table.name, keep)
        for batch in [_infusions(pl.concat(batches))] if table.name == "inputevents" else batches:
            rows = batch.with_columns(
                stay_id="icustay_id",
                charttime="time",
                starttime="time",
                value="numeric_value" if table.columns.get("value") == "number" else "text_value",
                valuenum="numeric_value",
                # Samples are not numbered, so those of one time count as one.
                specimen_id=pl.col("time").to_physical(),
            )
            yield rows.select(
                (pl.col(name) if name in rows.columns else pl.lit(None))
                .cast(TYPES[kind])
                .alias(name)
                for name, kind in table.columns.items()
            )

    def with_events(
        self,
        cohort: Cohort,
        stays: pl.DataFrame,
        options: ReadingOptions,
        until_hours: float | None,
    ) -> Cohort:
        keyed = stays.with_row_index("stay").with_columns(key=pl.col("stay_id").cast(pl.Int64))
        # A stay that is going on lasts until its last event, however late that is.
        hours = None if stays["ongoing"].any() else until_hours
        return with_mimic_events(cohort, open_database(self), keyed, options, hours)

    def _items(self, name: str, keep: Keep) -> Iterator[pl.DataFrame]:
        itemid = self._codes.str.extract(self._patterns[name]).cast(pl.Int64)
        items = pl.DataFrame({"code": self._codes, "itemid": itemid}).drop_nulls()
        if "itemid" in keep:
            items = items.filter(pl.col("itemid").is_in(keep["itemid"].implode()))
        header = self._meds.header("data")
        held = {column: kind for column, kind in _COLUMNS.items() if column in header}
        absent = [pl.lit(None, TYPES[_COLUMNS[c]]).alias(c) for c in _COLUMNS if c not in held]
        for batch in self._meds.table("data", held).batches(keep={"code": items["code"]}):
            yield batch.with_columns(absent).join(items, on="code", maintain_order="left")


def _infusions(rows: pl.DataFrame) -> pl.DataFrame:
    """A start holds the rate, and the end of the same order holds its status."""
    is_start, order = pl.col("code").str.starts_with("INFUSION_START"), ["order_id", "itemid"]
    ends = rows.filter(~is_start).select(*order, "statusdescription", endtime="time").unique(order)
    starts = rows.filter(is_start).drop("statusdescription")
    return starts.join(ends, on=order, how="left", maintain_order="left").with_columns(
        rate="numeric_value", rateuom="unit"
    )
