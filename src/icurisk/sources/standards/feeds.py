"""A standard's tables of events, as streams for the events engine."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import polars as pl

from icurisk.clinical.dictionary import (
    MEASURED_AT_ADMISSION,
    arterial_variable,
    dictionary,
    is_unit_concept,
    variables,
)
from icurisk.errors import InputError
from icurisk.sources.clock_changes import ClockWatch
from icurisk.sources.cohort import Cohort
from icurisk.sources.elapsed import hours_between, in_utc
from icurisk.sources.engine import Stream, load_events, window_hours
from icurisk.sources.engine.meanings import is_yes_or_no, measured_name
from icurisk.sources.names import folded
from icurisk.sources.standards.mapping import Feed, Item
from icurisk.sources.standards.rules import pending_name, rules_until
from icurisk.sources.table.cells import MISSING_WORDS
from icurisk.sources.warehouse import ColumnType, Table, Tables
from icurisk.spec import ReadingOptions

_NUMBER = r"^\s*(?:[<>]=?\s*)?([-+]?(?:\d+\.?\d*|\.\d+))\s*%?\s*$"
# Bedside values of the ward say little, but scores read oxygen and support from just before.
_BEDSIDE_LEAD_HOURS = 24
_FEWEST_MIDNIGHTS = 20
_VALUE, _TEXT, _HOURS = pl.col("value"), pl.col("text"), pl.col("hours")


@dataclass(frozen=True)
class Readings:
    """One feed of one source."""

    feed: Feed
    table: Table
    items_of: Callable[[str], tuple[Item, ...]]

    def batches(self, keys: pl.Series | None = None) -> Generator[pl.DataFrame]:
        """Each value as a row of `key`, `time`, `name`, `number`, `text` and `unit`."""
        feed = self.feed
        for batch in self.table.batches(stays=None if keys is None else (feed.key, keys.unique())):
            present = partial(_present, batch)
            times = present(feed.minutes, *feed.time)
            placed = {"key": pl.col(feed.key), "time": pl.coalesce(times) if times else pl.lit(0.0)}
            for column in present(*feed.wide):
                own = batch.select(**placed, **{feed.wide[column]: column})
                yield _completed(own.drop_nulls(feed.wide[column]), pl.lit(column))
            if feed.wide:
                continue
            roles = {"number": feed.number, "text": feed.text, "revised": feed.revised}
            cells = {role: pl.col(c) for role, c in roles.items() if c and c in batch.columns}
            if units := present(*feed.unit):
                cells["unit"] = pl.coalesce(_unit(batch[column]) for column in units)
            if feed.stopped and feed.stopped[0] in batch.columns:
                stopped = pl.col(feed.stopped[0]).str.to_lowercase() == feed.stopped[1]
                cells["number"] = pl.when(stopped).then(0.0).otherwise(feed.number)
            name = pl.concat_str(feed.name, separator=" | ")
            if feed.coded:  # pandas writes 3027018.0 in a column that has gaps.
                name = name.str.strip_suffix(".0")
            yield _completed(batch.select(**placed, **cells, name=name), pl.col("name"))


@dataclass(frozen=True)
class _Zones:
    cohort: Cohort
    stated: str | None
    usual: str | None
    """That of times without an offset, where none is stated."""

    def of(self, table: Table) -> str | None:
        zone = table.tables.zone_of(table.name, self.stated or self.usual)
        if (zone is None) != (self.cohort.time_zone is None):
            raise InputError(
                f"{table.place}: either its times or those of the ICU stays have an offset from "
                "UTC, but not both. Name the zone of the others with --time-zone."
            )
        return zone


def open_readings(
    tables: Tables,
    feeds: Iterable[Feed],
    options: ReadingOptions,
    items_of: Callable[[Feed, str], tuple[Item, ...]] = Feed.items_of,
) -> list[Readings]:
    """The feeds whose tables are there. The user's mapping of a name wins over the standard's."""
    mapped = {folded(name): meaning for name, meaning in options.variables.items()}

    def meaning_of(feed: Feed, name: str) -> tuple[Item, ...]:
        if folded(name) in mapped:  # The name stays, since the engine applies the mapping.
            return (Item(name, codes=mapped[folded(name)].codes),)
        return items_of(feed, name)

    return [
        Readings(feed, _table(tables, feed), cache(partial(meaning_of, feed)))
        for feed in feeds
        if feed.table in tables
    ]


def with_feeds(
    cohort: Cohort,
    readings: list[Readings],
    links: pl.DataFrame,
    options: ReadingOptions,
    until_hours: float | None,
    usual_zone: str | None = None,
) -> Cohort:
    """The cohort with its events.

    `links` pairs each `key` with each `stay` that its rows may belong to. Beside clock times it
    also has the stay's `intime`, `hours_observed` and `hours_before_icu`.
    """
    stated = {folded(name): meaning.variable for name, meaning in options.variables.items()}
    if "intime" in links.columns:
        links = links.with_columns(in_utc(links["intime"], cohort.time_zone))
    streams = [
        Stream(
            each.table.place,
            partial(_events, each, links, stated, _Zones(cohort, options.time_zone, usual_zone)),
            each.table.files,
            units="counted",
        )
        for each in readings
    ]
    # The engine reads all the events where a stay lasts until its last one.
    hours = None if cohort.stays["ongoing"].any() else window_hours(until_hours)
    return load_events(cohort, streams, options, until_hours, rules=rules_until(hours))


def _table(tables: Tables, feed: Feed) -> Table:
    types: dict[str | None, ColumnType] = {
        **dict.fromkeys((feed.key, *feed.name, *feed.unit, feed.text), "text"),
        **dict.fromkeys(feed.time, "time"),
        **dict.fromkeys((feed.minutes, feed.number, feed.revised), "number"),
    }
    types.update(feed.wide.items())
    types |= {feed.stopped[0]: "text"} if feed.stopped else {}
    types[feed.key] = feed.key_type
    needed = {feed.key, feed.minutes, *feed.time[:1], *feed.name, feed.number or feed.text}
    held = needed.union(tables.header(feed.table))
    return tables.table(feed.table, {c: kind for c, kind in types.items() if c and c in held})


def _present(batch: pl.DataFrame, *columns: str | None) -> list[str]:
    return [column for column in columns if column and column in batch.columns]


def _unit(cells: pl.Series) -> pl.Series:
    """Null for an OMOP id that the dictionary lacks, such as 0, so that its source value counts."""
    spelt = {cell: cell.strip().removesuffix(".0") for cell in cells.drop_nulls().unique()}
    known = {c: u for c, u in spelt.items() if u == "1" or not u.isdigit() or is_unit_concept(u)}
    known = {c: u for c, u in known.items() if u and u.lower() not in MISSING_WORDS}
    return cells.replace_strict(known, default=None, return_dtype=pl.String)


def _completed(rows: pl.DataFrame, name: pl.Expr) -> pl.DataFrame:
    kinds = {"number": pl.Float64, "text": pl.String, "unit": pl.String}
    absent = {role: pl.lit(None, kind) for role, kind in kinds.items() if role not in rows.columns}
    return rows.with_columns(name=name, **absent)


def _events(
    readings: Readings,
    links: pl.DataFrame,
    stated: dict[str, str],
    zones: _Zones,
    unread: Counter[str],
) -> Iterator[pl.DataFrame]:
    table, watch = readings.table, ClockWatch(zones.cohort.stays["admitted_at"], zones.stated)
    midnights, timed, count = Counter[str](), set[str](), 0
    for batch in readings.batches(links["key"]):
        names = [name for name in batch["name"].drop_nulls().unique() if readings.items_of(name)]
        rows = batch.filter(pl.col("name").is_in(names))
        _count_unused(batch, names, readings.feed, unread)
        if "revised" in rows.columns:
            rows = rows.sort("revised", descending=True, nulls_last=True, maintain_order=True)
            latest = pl.struct("key", "time", "name").is_first_distinct()
            rows = _kept(rows, latest, "lab results that were revised later", unread)
        found = []
        # In a fixed order, so that every run gives the events in the same order.
        for name, same in sorted(rows.partition_by("name", as_dict=True).items()):
            own = str(name[0])
            if readings.feed.time and stated.get(folded(own)) != "":
                if (same["time"] != same["time"].dt.truncate("1d")).any():
                    timed.add(own)
                midnights[own] += same.height
            items = readings.items_of(own)
            target = measured_name(stated.get(folded(own), items[0].variable))
            zone = zones.of(table) if readings.feed.time and same["time"].count() else None
            placed = _placed(same, links, target, zone, unread)
            if readings.feed.time and table.name not in table.tables.with_offsets:
                watch.note(placed["stay"], placed["time"])
            if is_yes_or_no(target) and items[0].sign is None:  # A bare entry means yes.
                placed = placed.with_columns(
                    pl.col("number").fill_null(pl.when(_TEXT.is_null()).then(1))
                )
            found += [_interpreted(placed, item, readings.feed, unread) for item in items]
        if found:
            count += sum(map(len, found))
            yield pl.concat(found)
    watch.conclude(table.place)
    untimed = sorted(n for n, seen in midnights.items() if seen >= _FEWEST_MIDNIGHTS)
    if untimed := [name for name in untimed if name not in timed]:
        raise InputError(
            f"{readings.table.place}, column {readings.feed.time[0]}: the rows of '{untimed[0]}' "
            "have no time of day, so a later value could pass for an earlier one. Fill the times "
            f'in, or leave it out under [variables]: "{untimed[0]}" = {{ variable = "" }}.'
        )
    # A database that is asked for one stay may well have no events of it.
    if readings.feed.required and readings.table.files and not count:
        raise InputError(
            f"{readings.table.place}: no row holds a known variable during an ICU stay. Check its "
            "ids and line ends. `icurisk draft-mapping` lists the names that it has."
        )


def _count_unused(batch: pl.DataFrame, used: list[str], feed: Feed, unread: Counter[str]) -> None:
    counts = batch["name"].value_counts()
    for name, count in counts.filter(~pl.col("name").is_in(used).fill_null(False)).iter_rows():
        if feed.coded and name and arterial_variable(name):
            unread["blood gases that are not coded as arterial"] += count
        else:
            unread["rows of variables that the dictionary lacks"] += count


def _kept(rows: pl.DataFrame, wanted: pl.Expr, reason: str, unread: Counter[str]) -> pl.DataFrame:
    kept = rows.filter(wanted)
    unread[reason] += rows.height - kept.height
    return kept


def _placed(
    rows: pl.DataFrame,
    links: pl.DataFrame,
    variable: str | None,
    zone: str | None,
    unread: Counter[str],
) -> pl.DataFrame:
    """The rows with their `stay` and `hours`. A lab result counts for all later stays too."""
    rows = _kept(rows, pl.col("time").is_not_null(), "events without a time", unread)
    if "intime" not in links.columns:
        linked = rows.join(links, on="key", how="left", maintain_order="left")
        return linked.with_columns(hours=pl.Series(linked["time"].to_numpy() / 60))
    earliest = pl.lit(-_BEDSIDE_LEAD_HOURS)
    if variable in MEASURED_AT_ADMISSION:
        earliest -= pl.col("hours_before_icu").fill_null(0)
    elif variable not in variables() or variables()[variable].lab:
        earliest = pl.lit(-float("inf"))
    placed = (
        rows.with_row_index()
        .with_columns(utc=in_utc(rows["time"], zone))
        .join(links, on="key", maintain_order="left_right")
        .with_columns(hours=hours_between("intime", "utc"))
        .filter(earliest <= _HOURS, (pl.col("hours_observed") >= _HOURS).fill_null(True))
    )
    unread["events outside the ICU stays"] += rows.height - placed["index"].n_unique()
    return placed


def _interpreted(rows: pl.DataFrame, item: Item, feed: Feed, unread: Counter[str]) -> pl.DataFrame:
    written = pl.coalesce(_TEXT.str.strip_chars(), pl.col("number").cast(pl.String))
    number = pl.coalesce(
        pl.col("number").fill_nan(None), _TEXT.str.extract(_NUMBER).cast(pl.Float64)
    )
    untestable = pl.lit(None, pl.Boolean)
    if item.sign is not None:
        is_sign = written.str.contains(f"(?i){item.sign}") & ~written.str.contains(item.unless)
        rows, number = rows.filter(is_sign).with_columns(unit=None), pl.lit(1.0)
    if item.untestable is not None:
        untestable = written.str.contains(f"(?i){item.untestable}")
        number = pl.when(untestable).then(1.0).otherwise(number)
    if item.codes:
        coded = written.str.to_lowercase().str.strip_suffix(".0")
        coded = coded.replace_strict({folded(k): v for k, v in item.codes.items()}, default=None)
        number = pl.when(coded.is_null()).then(number).otherwise(coded.cast(float, strict=False))
    # Without a column of units, the standard itself prescribes them.
    known = None if feed.unit or feed.coded else dictionary().get(item.variable)
    unit = pl.col("unit").cast(pl.String).fill_null(pl.lit(item.unit or (known and known.unit)))
    rows = rows.select(
        "stay",
        "hours",
        variable=pl.lit(item.variable),
        value=-number if item.negated else number,
        unit=unit,
        untestable=untestable,
    )
    rows = _kept(rows, _VALUE.is_finite(), "events without a number", unread)
    if item.units:
        rows = _by_size(rows, item, unread)
    return pending_name(rows, item, unread)


def _by_size(rows: pl.DataFrame, item: Item, unread: Counter[str]) -> pl.DataFrame:
    variable = variables()[item.variable]
    fitting = pl.coalesce(
        pl.when(variable.conversion(unit, "").apply(_VALUE).is_between(*variable.plausible)).then(
            pl.lit(unit)
        )
        for unit in item.units
    )
    reason = f"{item.variable} values that fit neither {' nor '.join(item.units)}"
    return _kept(rows.with_columns(unit=fitting), pl.col("unit").is_not_null(), reason, unread)
