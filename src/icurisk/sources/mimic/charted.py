"""What nurses chart: vital signs, the Glasgow Coma Scale and signs of ventilation."""

import polars as pl

from icurisk.clinical.dictionary import Conversion
from icurisk.clinical.mimic_items import mimic_items, variable_by_item
from icurisk.sources.cohort import EVENTS, conform
from icurisk.sources.coma_scale import with_gcs_totals
from icurisk.sources.mimic.csv_blocks import Table
from icurisk.sources.mimic.timeline import ITEM, VALUE, Timeline, as_events
from icurisk.sources.mimic.ventilation import by_airway

_MOMENT = ("stay", "hours")


def read_charted(timeline: Timeline, chart: Table, procedures: Table) -> pl.DataFrame:
    items = mimic_items()
    names = {item: name for name, _, ids in items.charted() for item in ids}
    sign_items = sorted({item for sign in (*items.signs, *items.airways) for item in sign.items})
    # The bulk of the rows are events as they stand. The others need their neighbours or a unit.
    derived = {"FiO2", *items.one_at_a_time}
    derived.update(name for name, conversion, _ in items.charted() if conversion != Conversion())
    plain = ITEM.is_in([item for item, name in names.items() if name not in derived])
    events, waiting, signs = [], [], []
    for rows in timeline.rows(chart, [*names, *variable_by_item(items.gcs), *sign_items]):
        is_sign = ITEM.is_in(sign_items)
        signs.append(_signs(rows.filter(is_sign)))
        numbers = rows.filter(~is_sign).select("stay", "hours", "itemid", **_number())
        numbers = timeline.numeric(numbers)
        events.append(as_events(numbers.filter(plain), names))
        waiting.append(numbers.filter(~plain))
    others = pl.concat(waiting)
    begun = variable_by_item(items.procedures)
    starts = timeline.all_rows(procedures, begun).with_columns(value=1)
    tubes = dict.fromkeys(items.procedures["MechVent"], "tube")
    signs += [as_events(starts, begun), as_events(starts, begun | tubes)]
    singles = [*_converted(timeline, others, names), by_airway(pl.concat(signs))]
    scale = variable_by_item(items.gcs)
    gcs = with_gcs_totals(as_events(others.filter(ITEM.is_in(list(scale))), scale), timeline.unread)
    return pl.concat([*events, gcs, *_without_duplicates(pl.concat(singles))])


def _number() -> dict[str, pl.Expr]:
    """An intubated patient's verbal response is one point, as it is in the challenge's records."""
    items = mimic_items()
    verbal = pl.when(ITEM.is_in(items.gcs["GCSVerbal"])).then(VALUE)
    intubated = verbal.str.contains(items.intubated)
    return {"value": pl.when(intubated).then(1.0).otherwise("valuenum"), "untestable": intubated}


def _signs(rows: pl.DataFrame) -> pl.DataFrame:
    text = pl.coalesce(VALUE, pl.col("valuenum").cast(pl.String)).str.strip_chars()
    found = [
        rows.filter(ITEM.is_in(sign.items))
        .filter(text.str.contains(f"(?i){sign.text}"), ~text.str.contains(f"(?i){sign.unless}"))
        .select(_MOMENT)
        .unique(maintain_order=True)
        .with_columns(variable=pl.lit(sign.variable), value=1)
        for sign in (*mimic_items().signs, *mimic_items().airways)
    ]
    return conform(pl.concat(found), EVENTS)


def _converted(timeline: Timeline, rows: pl.DataFrame, names: dict[int, str]) -> list[pl.DataFrame]:
    """Events in the dictionary's units, item by item in the order of the mapping."""
    items = mimic_items()
    by_item = rows.filter(ITEM.is_in(list(names))).partition_by("itemid", as_dict=True)
    events = []
    for name, conversion, ids in items.charted():
        for item in ids:
            if (readings := by_item.get((item,))) is None:
                continue
            if name == "FiO2":
                readings = timeline.oxygen_fractions(readings)
            if name in items.one_at_a_time:
                readings = readings.sort("hours", "value", descending=True)
            if item in items.at_admission:
                readings = readings.with_columns(pl.col("hours").clip(lower_bound=0))
            events.append(as_events(readings.with_columns(conversion.apply(VALUE)), names))
    return events


def _without_duplicates(events: pl.DataFrame) -> list[pl.DataFrame]:
    single = pl.col("variable").is_in(mimic_items().one_at_a_time)
    firsts = events.filter(single).unique([*_MOMENT, "variable"], keep="first", maintain_order=True)
    return [events.filter(~single), firsts]
