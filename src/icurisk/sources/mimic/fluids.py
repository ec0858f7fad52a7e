"""Fluid inputs and outputs: urine, bladder irrigant and vasopressor doses."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from icurisk.clinical.dictionary import CONVERTED_DIGITS
from icurisk.clinical.doses import micrograms_a_minute
from icurisk.clinical.mimic_items import mimic_items, variable_by_item
from icurisk.sources.cohort import EVENTS, conform
from icurisk.sources.elapsed import hours_between
from icurisk.sources.event_rules import NO_DOSE, at_whole_hours, plausible_weights, without
from icurisk.sources.mimic.timeline import VALUE, Timeline, as_events
from icurisk.sources.warehouse import Table

_DOSE = ("stay", "hours", "itemid", "rate", "rateuom", "weight")
# Marks the name of a dose that still has to be divided by the patient's weight.
_WHOLE = " for the whole body"


def read_outputs(timeline: Timeline, outputs: Table) -> Iterator[pl.DataFrame]:
    names = variable_by_item(mimic_items().outputs)
    return (as_events(timeline.numeric(rows), names) for rows in timeline.rows(outputs, names))


def read_doses(timeline: Timeline, inputs: Table) -> Iterator[pl.DataFrame]:
    """Rates in µg/kg/min. CareVue charts them hourly, and MetaVision's are made to match."""
    names = variable_by_item(mimic_items().infusions)
    has_weights = "patientweight" in inputs.columns
    micrograms, per_kg = micrograms_a_minute(pl.col("rate"), pl.col("rateuom"))
    others = _by_weight(micrograms) if has_weights else micrograms
    dose = pl.when(per_kg).then(micrograms.round_sig_figs(CONVERTED_DIGITS)).otherwise(others)
    for batch in timeline.rows(inputs, names):
        rows = _hourly(batch, timeline.until_hours) if has_weights else batch
        # Rows without a rate give the amount that has run in, beside a row that has the rate.
        rows = rows.filter(pl.col("rate").is_finite()).with_columns(value=dose)
        rows = timeline.without(rows, ~VALUE.is_finite().fill_null(False), NO_DOSE)
        if not has_weights:
            yield as_events(rows.filter(~per_kg), {i: name + _WHOLE for i, name in names.items()})
            rows = rows.filter(per_kg)
        yield as_events(rows, names)


def with_doses_by_weight(
    events: pl.DataFrame, _stays: pl.DataFrame, unread: Counter[str]
) -> pl.DataFrame:
    """CareVue's doses in µg/min, by the latest weight that had been charted by their time."""
    waiting = events["variable"].is_in([name + _WHOLE for name in mimic_items().infusions])
    if not waiting.any():
        return events
    weights = plausible_weights(events).sort("hours")
    doses = (
        events.filter(waiting)
        .sort("hours", maintain_order=True)
        .join_asof(weights, on="hours", by="stay", check_sortedness=False)
        .with_columns(
            variable=pl.col("variable").cast(pl.String).str.strip_suffix(_WHOLE),
            value=_by_weight(VALUE),
        )
    )
    doses = without(doses, VALUE.is_null(), NO_DOSE, unread)
    return pl.concat([events.filter(~waiting), conform(doses, EVENTS)])


def _by_weight(micrograms: pl.Expr) -> pl.Expr:
    kilograms = pl.when(pl.col("weight") > 0).then("weight")
    return (micrograms / kilograms).round_sig_figs(CONVERTED_DIGITS)


def _hourly(infusions: pl.DataFrame, until_hours: float) -> pl.DataFrame:
    """A row when each infusion starts, and at each whole hour of the stay while it runs."""
    end = hours_between("intime", "endtime").ceil().clip(upper_bound=int(until_hours) + 1)
    starts = infusions.rename({"patientweight": "weight"}).select(*_DOSE, end=end)
    return pl.concat([starts, at_whole_hours(starts, pl.col("end"))]).drop("end")
