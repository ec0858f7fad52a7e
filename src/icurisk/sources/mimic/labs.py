"""Laboratory results. They have no stay, and often no admission: patient and time place them."""

from collections.abc import Iterator

import polars as pl

from icurisk.clinical.mimic_items import mimic_items, variable_by_item
from icurisk.errors import InputError
from icurisk.sources.elapsed import hours_between
from icurisk.sources.mimic.timeline import ITEM, VALUE, Timeline, as_events, oxygen_fractions
from icurisk.sources.warehouse import Table

_SAMPLE = ("subject_id", "sample")
_CENSORED_RESULT = r"(?i)^\s*(?:[<>]=?|less than|greater than)\s*(\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)"


def read_labs(timeline: Timeline, labs: Table, labels: Table) -> Iterator[pl.DataFrame]:
    """Every numeric result of the patient, from the earliest until the stay or its window ends."""
    items = mimic_items()
    label_of = dict(labels.read().drop_nulls().iter_rows())
    mapped = variable_by_item(items.labs)
    gas_items = [item for name in items.gases.variables for item in items.labs[name]]
    is_gas, is_oxygen = ITEM.is_in(gas_items), ITEM.is_in(items.labs["FiO2"])
    # A stay's labs end with it: later ones were taken on the ward, or during the next stay.
    clocks = timeline.stays.select(
        "stay",
        "subject_id",
        "intime",
        end=pl.min_horizontal("hours_observed", timeline.until_hours),
    )

    def placed(results: pl.DataFrame, names: dict[int, str]) -> pl.DataFrame:
        rows = (
            results.join(clocks, on="subject_id", maintain_order="left_right")
            .with_columns(hours=hours_between("intime", "charttime"))
            .filter(pl.col("hours") <= pl.col("end"))
        )
        own = {item: _lab_name(item, label_of) for item in rows["itemid"].unique()}
        return as_events(rows, own | names)

    gases, specimens = [], []
    for batch in labs.batches(stays=("subject_id", clocks["subject_id"])):
        unplaced = pl.any_horizontal(pl.col("subject_id", "itemid", "charttime").is_null())
        rows = timeline.without(batch, unplaced, "lab rows without a patient, an item or a time")
        rows = rows.filter(pl.col("subject_id").is_in(clocks["subject_id"].implode()))
        # MIMIC-III does not number its samples, so those of one time count as one.
        rows = rows.with_columns(sample="specimen_id" if "specimen_id" in rows else "charttime")
        specimens.append(_specimens(rows))
        results = _results(rows)
        gases.append(results.filter(is_gas))
        oxygen = oxygen_fractions(results.filter(is_oxygen), timeline.unread)
        yield placed(pl.concat([results.filter(~is_gas, ~is_oxygen), oxygen]), mapped)
    arterial = pl.concat(specimens).group_by(_SAMPLE).agg(pl.col("arterial").all())
    sampled = pl.concat(gases).join(arterial, on=_SAMPLE, how="left", maintain_order="left")
    if sampled.height and not sampled["arterial"].count():
        raise InputError(
            f"{labs.place}: no blood gas has a row that names its specimen (item "
            f"{' or '.join(map(str, items.gases.specimen_items))}), so none is known to be "
            "arterial. Give the whole table, of MIMIC-III 1.4 or MIMIC-IV 2.2 or 3.1."
        )
    if unmarked := placed(sampled.filter(pl.col("arterial").is_null()), {}).height:
        timeline.unread["blood gas results without a specimen"] += unmarked
    is_arterial = pl.col("arterial").fill_null(False)
    yield placed(sampled.filter(is_arterial), mapped)
    yield placed(sampled.filter(~is_arterial), {})


def _lab_name(item: int, label_of: dict[int, str]) -> str:
    return f"lab {item} {label_of.get(item, 'unlabelled').strip()}"


def _specimens(rows: pl.DataFrame) -> pl.DataFrame:
    gases = mimic_items().gases
    return rows.filter(ITEM.is_in(gases.specimen_items), VALUE != "").select(
        *_SAMPLE, arterial=VALUE.str.strip_chars().str.to_uppercase().is_in(gases.arterial)
    )


def _results(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a number. `<0.01` counts as 0.01; MIMIC-IV puts it in the comments."""
    texts = [name for name in ("value", "comments") if name in rows]
    unnumbered = pl.when(pl.col("valuenum").is_null())
    limit = pl.coalesce(unnumbered.then(name).str.extract(_CENSORED_RESULT) for name in texts)
    return rows.select(
        *_SAMPLE,
        "itemid",
        "charttime",
        value=pl.coalesce("valuenum", limit.str.replace_all(",", "").cast(float, strict=False)),
        abnormal=pl.col("flag").eq_missing("abnormal"),
    ).filter(VALUE.is_finite())
