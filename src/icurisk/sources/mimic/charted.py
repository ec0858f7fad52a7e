"""What nurses chart: vital signs, the Glasgow Coma Scale and signs of ventilation."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

import polars as pl

from icurisk.clinical.dictionary import Conversion
from icurisk.clinical.mimic_items import mimic_items, variable_by_item
from icurisk.sources.cohort import EVENTS, conform
from icurisk.sources.coma_scale import with_gcs_totals
from icurisk.sources.mimic.timeline import ITEM, VALUE, Timeline, as_events, oxygen_fractions
from icurisk.sources.mimic.ventilation import by_airway
from icurisk.sources.warehouse import Table

_MOMENT = ("stay", "hours")
_NAME = pl.col("variable")


def read_charted(timeline: Timeline, chart: Table) -> Iterator[pl.DataFrame]:
    """The bulk of the rows are events as they stand. The others wait for `finish_charted`."""
    items = mimic_items()
    names = {item: name for name, _, ids in items.charted() for item in ids}
    names |= variable_by_item(items.gcs) | {item: _label(item) for item in _waiting()["itemid"]}
    sign_items = sorted({item for sign in (*items.signs, *items.airways) for item in sign.items})
    for rows in timeline.rows(chart, [*names, *sign_items]):
        is_sign = ITEM.is_in(sign_items)
        yield _signs(rows.filter(is_sign))
        numbers = rows.filter(~is_sign).select("stay", "hours", "itemid", **_number())
        yield as_events(timeline.numeric(numbers), names)


def read_procedures(timeline: Timeline, procedures: Table) -> Iterator[pl.DataFrame]:
    begun = variable_by_item(mimic_items().procedures)
    tubes = dict.fromkeys(mimic_items().procedures["MechVent"], "tube")
    for rows in timeline.rows(procedures, begun):
        yield as_events(rows.with_columns(value=1), begun)
        yield as_events(rows.with_columns(value=1), begun | tubes)


def finish_charted(
    events: pl.DataFrame, _stays: pl.DataFrame, unread: Counter[str]
) -> pl.DataFrame:
    """What needs a stay's other rows: the GCS, ventilation, and one value of several at a time."""
    items = mimic_items()
    signs = sorted({sign.variable for sign in (*items.signs, *items.airways)} | {*items.procedures})
    waiting = _waiting()["label"].cast(pl.String).to_list()
    unfinished = events["variable"].is_in([*signs, *waiting, *items.gcs])
    rows = events.filter(unfinished)
    singles = [_converted(rows, unread), by_airway(rows.filter(_NAME.is_in(signs)))]
    gcs = with_gcs_totals(rows.filter(_NAME.is_in(list(items.gcs))), unread)
    return pl.concat([events.filter(~unfinished), gcs, *_without_duplicates(pl.concat(singles))])


def _label(item: int) -> str:
    return f"item {item}"


@cache
def _waiting() -> pl.DataFrame:
    """The items that need their unit or their neighbours, in the order of the mapping."""
    items = mimic_items()
    derived = {"FiO2", *items.one_at_a_time}
    derived.update(name for name, conversion, _ in items.charted() if conversion != Conversion())
    rows = [
        (i, _label(i), name) for name, _, ids in items.charted() for i in ids if name in derived
    ]
    schema = {"itemid": pl.Int64(), "label": EVENTS["variable"], "name": EVENTS["variable"]}
    return pl.DataFrame(rows, schema, orient="row").with_row_index("rank")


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


def _converted(events: pl.DataFrame, unread: Counter[str]) -> pl.DataFrame:
    """The waiting items in the dictionary's units. Of one time's values, the best comes first."""
    items = mimic_items()
    rows = events.join(_waiting(), left_on="variable", right_on="label")
    is_oxygen = pl.col("name") == "FiO2"
    rows = pl.concat([rows.filter(~is_oxygen), oxygen_fractions(rows.filter(is_oxygen), unread)])
    converted = (
        pl.when(ITEM.is_in(ids)).then(conversion.apply(VALUE))
        for _, conversion, ids in items.charted()
        if conversion != Conversion()
    )
    hours = pl.col("hours")
    rows = rows.sort("rank", "hours", "value", descending=[False, True, True]).with_columns(
        hours=pl.when(ITEM.is_in(items.at_admission))
        .then(hours.clip(lower_bound=0))
        .otherwise(hours),
        variable="name",
        value=pl.coalesce(*converted, VALUE),
    )
    return conform(rows, EVENTS)


def _without_duplicates(events: pl.DataFrame) -> list[pl.DataFrame]:
    single = pl.col("variable").is_in(mimic_items().one_at_a_time)
    firsts = events.filter(single).unique([*_MOMENT, "variable"], keep="first", maintain_order=True)
    return [events.filter(~single), firsts]
