"""Fluid inputs and outputs: urine, bladder irrigant and vasopressor doses."""

import polars as pl

from icurisk.clinical.dictionary import CONVERTED_DIGITS, variables
from icurisk.clinical.mimic_items import mimic_items, variable_by_item
from icurisk.sources.elapsed import hours_between
from icurisk.sources.mimic.csv_blocks import Table
from icurisk.sources.mimic.timeline import VALUE, Timeline, as_events

_DOSE = ("stay", "hours", "itemid", "rate", "rateuom", "weight")


def read_outputs(timeline: Timeline, outputs: Table) -> pl.DataFrame:
    names = variable_by_item(mimic_items().outputs)
    batches = timeline.rows(outputs, names)
    return pl.concat(as_events(timeline.numeric(rows), names) for rows in batches)


def read_doses(timeline: Timeline, tables: dict[str, Table], charted: pl.DataFrame) -> pl.DataFrame:
    """Rates in µg/kg/min. CareVue charts them hourly, and MetaVision's are made to match."""
    items = mimic_items()
    names = variable_by_item(items.infusions)
    doses = [_hourly(timeline.all_rows(tables["inputevents"], names), timeline.until_hours)]
    if "inputevents_cv" in tables:
        doses.append(_with_weight(timeline.all_rows(tables["inputevents_cv"], names), charted))
    unit = pl.col("rateuom").str.to_lowercase().str.replace_all("/", "")
    kilograms = pl.when(pl.col("weight") > 0).then("weight")
    dose = pl.coalesce(
        pl.when(unit == name).then(
            pl.col("rate") * meaning.micrograms / (1 if meaning.per_kg else kilograms)
        )
        for name, meaning in items.rate_units.items()
    )
    # Rows without a rate give the amount that has run in, beside a row that has the rate.
    rows = pl.concat(doses).filter(pl.col("rate").is_finite())
    rows = rows.with_columns(value=dose.round_sig_figs(CONVERTED_DIGITS))
    unusable = ~VALUE.is_finite().fill_null(False)
    return as_events(
        timeline.without(rows, unusable, "doses without a known unit or weight"), names
    )


def _hourly(infusions: pl.DataFrame, until_hours: float) -> pl.DataFrame:
    """A row when each infusion starts, and at each whole hour of the stay while it runs."""
    first = (pl.col("hours").floor() + 1).clip(lower_bound=0)
    end = hours_between("intime", "endtime").ceil().clip(upper_bound=int(until_hours) + 1)
    starts = infusions.rename({"patientweight": "weight"})
    running = starts.filter(first < end).with_columns(
        hours=pl.int_ranges(first.cast(pl.Int64), end.cast(pl.Int64))
    )
    ticks = running.select(_DOSE).explode("hours").cast({"hours": pl.Float64})
    return pl.concat([starts.select(_DOSE), ticks])


def _with_weight(doses: pl.DataFrame, charted: pl.DataFrame) -> pl.DataFrame:
    """Each row with the latest weight that had been charted by its time."""
    weights = (
        charted.filter(pl.col("variable") == "Weight")
        .filter(VALUE.is_between(*variables()["Weight"].plausible))
        .select("stay", "hours", weight="value")
        .sort("hours")
    )
    in_order = doses.sort("hours", maintain_order=True)
    return in_order.join_asof(weights, on="hours", by="stay", check_sortedness=False).select(_DOSE)
