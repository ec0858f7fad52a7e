"""Events that mean something only beside a stay's other events: doses, body size, GCS and gases.

A feed gives them a name that the dictionary lacks, so that the engine leaves them as they are
until a partition holds all the events of its stays.
"""

from collections import Counter
from functools import partial

import polars as pl

from icurisk.clinical.dictionary import CONVERTED_DIGITS, MEASURED_AT_ADMISSION, variables
from icurisk.clinical.doses import micrograms_a_minute
from icurisk.sources.cohort import EVENTS, conform
from icurisk.sources.coma_scale import CARRIED_HOURS
from icurisk.sources.engine import Rule
from icurisk.sources.event_rules import NO_DOSE, at_whole_hours, plausible_weights
from icurisk.sources.standards.mapping import Item

_DRUGS = tuple(name for name, variable in variables().items() if variable.unit == "µg/kg/min")
_PER_KG, _PER_PATIENT = " by weight", " for the whole patient"
_RUNNING, _FALLBACK, _VENOUS = ", running", ", as charted", ", venous"
_GASES = ("pH", "PaCO2", "PaO2", "SaO2")
# An infusion whose end was never charted must not run for the rest of the stay.
_LONGEST_RATE_HOURS = 24
_NAME, _VALUE, _HOURS = pl.col("variable").cast(pl.String), pl.col("value"), pl.col("hours")
_MOMENT = ("stay", "hours")


def pending_name(rows: pl.DataFrame, item: Item, unread: Counter[str]) -> pl.DataFrame:
    """The rows of one item, renamed if a rule has yet to finish them."""
    no_unit = pl.lit(None, pl.String)
    if item.form in ("fallback", "venous"):
        ending = _FALLBACK if item.form == "fallback" else _VENOUS
        return rows.with_columns(variable=_NAME + ending, unit=no_unit)
    if item.variable not in _DRUGS:
        return rows
    rate, per_kg = micrograms_a_minute(_VALUE, pl.col("unit"))
    whole = ~per_kg & (_VALUE != 0)
    doses = rows.with_columns(
        variable=_NAME
        + pl.when(whole).then(pl.lit(_PER_PATIENT)).otherwise(pl.lit(_PER_KG))
        + (_RUNNING if item.form == "rate" else ""),
        value=pl.when(_VALUE == 0).then(0.0).otherwise(rate),
        unit=no_unit,
    )
    unread[NO_DOSE] += doses["value"].null_count()
    return doses.drop_nulls("value")


def rules_until(hours: float | None) -> tuple[Rule, ...]:
    return (_with_size_at_admission, _with_fallbacks, _without_venous, partial(_with_doses, hours))


def _with_size_at_admission(
    events: pl.DataFrame, stays: pl.DataFrame, unread: Counter[str]
) -> pl.DataFrame:
    """The last height and weight from before the stay count as measured at its start."""
    earlier = pl.col("variable").is_in(MEASURED_AT_ADMISSION) & (_HOURS < 0)
    sizes = events.filter(earlier).sort("stay", "hours", "value")
    last = sizes.unique(["stay", "variable"], keep="last", maintain_order=True)
    unread["heights and weights that a later one replaced before the stay"] += (
        sizes.height - last.height
    )
    return pl.concat([events.filter(~earlier), last.with_columns(hours=pl.lit(0.0))])


def _with_fallbacks(
    events: pl.DataFrame, stays: pl.DataFrame, unread: Counter[str]
) -> pl.DataFrame:
    """A charted GCS counts, unless a tube was in the way: some sources then write 15."""
    pending = pl.col("variable") == "GCS" + _FALLBACK
    verbal = events.filter(pl.col("variable") == "GCSVerbal").select(*_MOMENT, tube="untestable")
    totals = (
        events.filter(pending)
        .sort("hours", "value")
        .join_asof(
            verbal.sort("hours", "tube"),
            on="hours",
            by="stay",
            tolerance=CARRIED_HOURS,
            check_sortedness=False,
        )
    )
    alone = totals.filter(pl.col("tube").ne_missing(True))
    unread["GCS totals under a tube, for which the parts count"] += totals.height - alone.height
    named = conform(alone.with_columns(variable=pl.lit("GCS")), EVENTS)
    return pl.concat([events.filter(~pending), named])


def _without_venous(
    events: pl.DataFrame, stays: pl.DataFrame, unread: Counter[str]
) -> pl.DataFrame:
    """An arterial gas with the time and the values of a venous one is that gas, filed twice."""
    pending = pl.col("variable").is_in([name + _VENOUS for name in _GASES])
    venous = events.filter(pending).select(*_MOMENT, "value", name=_NAME.str.strip_suffix(_VENOUS))
    if venous.is_empty():
        return events
    gases = events.with_row_index().filter(pl.col("variable").is_in(_GASES))
    copied = (
        venous.join(gases.select(*_MOMENT, arterial="value", name=_NAME), on=[*_MOMENT, "name"])
        .group_by(_MOMENT)
        .agg(same=(pl.col("arterial") == _VALUE).all())
        .filter("same")
    )
    copies = gases.join(copied, on=_MOMENT, how="semi")["index"]
    unread["venous blood gases"] += venous.height
    unread["arterial blood gases that repeat a venous one"] += len(copies)
    return events.filter(~pending, ~pl.int_range(pl.len()).is_in(copies.implode()))


def _with_doses(
    until_hours: float | None, events: pl.DataFrame, stays: pl.DataFrame, unread: Counter[str]
) -> pl.DataFrame:
    """Doses in µg/kg/min, by the latest weight. A running rate is repeated at each whole hour."""
    names = [
        drug + basis + state
        for drug in _DRUGS
        for basis in (_PER_KG, _PER_PATIENT)
        for state in ("", _RUNNING)
    ]
    pending = pl.col("variable").is_in(names)
    doses = events.filter(pending).sort("hours")
    if doses.is_empty():
        return events
    weights = plausible_weights(events).sort("hours", "weight")
    doses = doses.with_columns(at=_HOURS.clip(lower_bound=0)).join_asof(
        weights.rename({"hours": "at"}),
        on="at",
        by="stay",
        check_sortedness=False,
    )
    divided = pl.when(_NAME.str.contains(_PER_PATIENT)).then(_VALUE / pl.col("weight"))
    per_kg = divided.otherwise(_VALUE).round_sig_figs(CONVERTED_DIGITS)
    doses = doses.select(
        *_MOMENT,
        variable=_NAME.str.extract(r"^(\w+)"),
        value=per_kg,
        running=_NAME.str.ends_with(_RUNNING),
    )
    unread[NO_DOSE] += doses["value"].null_count()
    last = events.group_by("stay").agg(last=_HOURS.max())
    ends = last.with_columns(observed=stays["hours_observed"].gather(last["stay"]))
    ends = ends.select("stay", end=pl.coalesce("observed", "last").clip(upper_bound=until_hours))
    every = pl.concat([doses.filter(~pl.col("running")), _hourly(doses.filter("running"), ends)])
    return pl.concat([events.filter(~pending), conform(every.drop_nulls("value"), EVENTS)])


def _hourly(rates: pl.DataFrame, ends: pl.DataFrame) -> pl.DataFrame:
    """As MIMIC's infusions are read. Where one rate stops as another starts, the drug runs on."""
    changes = (
        rates.group_by(*_MOMENT, "variable", "running")
        .agg(_VALUE.max())
        .sort("stay", "variable", "hours")
        .with_columns(until=_HOURS.shift(-1).over("stay", "variable"))
        .filter(_VALUE > 0)
        .join(ends, on="stay", maintain_order="left")
    )
    stop = pl.min_horizontal("until", _HOURS + _LONGEST_RATE_HOURS).ceil()
    stop = pl.min_horizontal(stop, pl.col("end").floor() + 1)
    return pl.concat([changes, at_whole_hours(changes, stop)]).select(rates.columns)
