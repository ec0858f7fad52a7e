"""An export's `stays` table. It is read as any table is, and then for its times."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

import polars as pl

from icurisk.clinical.dictionary import find_variable, variables
from icurisk.sources.cohort import Cohort, make_stays
from icurisk.sources.elapsed import hours_between, whole_years
from icurisk.sources.export.categories import CATEGORIES, read_category
from icurisk.sources.export.clock import Clock
from icurisk.sources.export.layout import MAPPING_FILE, OPTION_ROLES, Columns, Export
from icurisk.sources.table import read_table
from icurisk.sources.table.cells import Cells
from icurisk.sources.table.numbers import read_numbers
from icurisk.spec import ReadingOptions

DATE_ROLES = (
    "date",
    "discharged",
    "hospital_admitted",
    "hospital_discharged",
    "death_time",
    "born",
)


def read_as_table(export: Export, stays: Columns, options: ReadingOptions) -> Cohort:
    """Ids, site, outcome and the user's own columns."""
    columns = {role: stays.headers.get(role) for role in OPTION_ROLES} | {
        "id": stays["id"].name,
        "date": None,
        **{role: stays.headers.get(role, "") for role in ("patient", "admission")},
    }
    own = {
        name: meaning
        for name, meaning in options.variables.items()
        if stays.sheet.find(name) and (meaning.variable != name or find_variable(name))
    }
    return read_table(export.stays, options.updated(variables=own, **columns))


def describe_stays(
    stays: Columns, known: pl.DataFrame, clock: Clock, options: ReadingOptions, unread: Counter[str]
) -> pl.DataFrame:
    """`known`, from `read_as_table`, with times and descriptors.

    A stay without a discharge or a time of export is left `ongoing` for an unknown time.
    """
    times = _times(stays, clock, options)
    described = {"age": _age(stays, clock, times["date"], unread)}
    for role in CATEGORIES:
        cells = stays[role].recoded(options.stays.codes.get(role)) if role in stays else None
        described[role] = None if cells is None else read_category(role, cells)
    if "earlier_stays" in stays:
        described["earlier_stays"] = earlier = read_numbers(stays["earlier_stays"])
        stays["earlier_stays"].fault(
            earlier < 0, "cannot be a count. Leave it blank if it is unknown."
        )
    durations = _durations(has_ends(stays), clock.zone)
    frame = known.with_columns(**described).hstack(times).with_columns(durations)
    unfinished = pl.col("ongoing") & ~pl.col("died") & pl.col("hospital_discharged").is_null()
    if has_ends(stays) and (count := frame.select(unfinished.sum()).item()):
        unread["survivals of stays that have not ended"] += count
        frame = frame.with_columns(died=pl.when(~unfinished).then("died"))
    return make_stays(frame)


def has_ends(stays: Columns) -> bool:
    return any(role in stays for role in ("discharged", "hours_observed", "days_observed"))


def stated_export(options: ReadingOptions) -> Cells | None:
    time = options.stays.exported_at
    return Cells(MAPPING_FILE, "exported_at", pl.Series([time]), pl.Series([1])) if time else None


def time_of_export(stays: Columns, clock: Clock, options: ReadingOptions) -> datetime | None:
    if (cells := stated_export(options)) is None:
        return None
    time: datetime | None = clock.comparable(replace(cells, notation=stays.sheet.notation)).item()
    return time


def _times(stays: Columns, clock: Clock, options: ReadingOptions) -> pl.DataFrame:
    """Every clock time by its role, and `length`, the hours that the table states."""
    none = pl.repeat(None, stays.sheet.height, dtype=pl.Datetime("us"), eager=True)
    times = dict.fromkeys((*DATE_ROLES, "exported_at"), none)
    if "date" in stays or "discharged" in stays:
        times["date"] = clock.times(stays, "date", "admitted_clock")
        stays["date"].fault(
            times["date"].is_null(),
            "gives no time of ICU admission. Fill it in, or remove the stay.",
        )
    if "discharged" in stays:
        times["discharged"] = clock.times(stays, "discharged", "discharged_clock")
        stays["discharged"].fault(
            times["discharged"] < times["date"],
            "is before the ICU admission. Correct the stay's times.",
        )
    for role in ("hospital_admitted", "hospital_discharged", "death_time"):
        if role in stays:
            times[role] = clock.comparable(stays[role])
    if exported := time_of_export(stays, clock, options):
        times["exported_at"] = none.fill_null(exported)
    length = none.cast(pl.Float64)
    for role, hours in (("days_observed", 24), ("hours_observed", 1)):
        if role in stays:
            length = read_numbers(stays[role]) * hours
            stays[role].fault(
                length < 0, "cannot be a length of stay. Leave it blank if it is unknown."
            )
    return pl.DataFrame(times).with_columns(length=length)


def _durations(with_ends: bool, zone: str | None) -> list[pl.Expr]:
    """How long each stay was observed, and when it ended in death."""

    def hours_until(role: str) -> pl.Expr:
        return hours_between("date", role, zone)

    length = pl.coalesce(hours_until("discharged"), "length")

    def hours_until_end(role: str) -> pl.Expr:
        """A day without its time must not put a death before the discharge of that same day."""
        hours, time = hours_until(role), pl.col(role)
        untimed = (time == time.dt.truncate("1d")) & (length - hours < 24)
        return pl.when(untimed).then(pl.max_horizontal(hours, length)).otherwise(hours)

    died = pl.col("died")
    left = hours_until_end("hospital_discharged")
    death = pl.coalesce(hours_until_end("death_time"), pl.when(died).then(left))
    ended = pl.coalesce(length, death.clip(lower_bound=0))
    ongoing = ended.is_null() & left.is_null()
    exported = hours_until("exported_at")
    if with_ends:
        observed = pl.coalesce(ended, pl.when(ongoing).then(exported))
    else:
        # Were a death taken for the stay's end, only the dead would be known to fill a window.
        observed = pl.when(exported.is_not_null()).then(pl.min_horizontal(exported, death, left))
    return [
        pl.col("date").alias("admitted_at"),
        observed.clip(lower_bound=0).alias("hours_observed"),
        ongoing.alias("ongoing"),
        pl.when(died.fill_null(True)).then(death).alias("death_hours"),
        (-hours_until("hospital_admitted")).clip(lower_bound=0).alias("hours_before_icu"),
        (left / 24).alias("hospital_days"),
        (death / 24).clip(lower_bound=0).alias("survival_days"),
    ]


def _age(
    stays: Columns, clock: Clock, admitted: pl.Series, unread: Counter[str]
) -> pl.Series | None:
    if "age" in stays:
        years = read_numbers(stays["age"])
    elif "born" in stays:
        born = clock.dates(stays["born"])
        stays["born"].fault(
            born > admitted, "is after the admission. Write years with four digits."
        )
        years = pl.select(whole_years(pl.lit(born), pl.lit(admitted))).to_series()
    else:
        return None
    impossible = ~years.is_between(*variables()["Age"].plausible)
    if impossible.sum() > years.count() / 2:
        cells = stays["age" if "age" in stays else "born"]
        cells.fault(impossible, "gives no possible age in years, nor do most rows. Correct them.")
    if impossible.any():
        unread["impossible ages"] += int(impossible.sum())
    return years.set(impossible.fill_null(False), None)
