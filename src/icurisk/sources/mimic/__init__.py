"""MIMIC-III 1.4 and MIMIC-IV 2.2 and 3.1, from their files or from a database that holds them."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import zip_longest

import polars as pl

from icurisk.errors import Faults, InputError
from icurisk.parallel import ahead
from icurisk.sources.cohort import Cohort, make_stays
from icurisk.sources.engine import Stream, load_events, window_hours
from icurisk.sources.mimic.charted import finish_charted, read_charted, read_procedures
from icurisk.sources.mimic.database import DESCRIPTIONS, Database, open_database
from icurisk.sources.mimic.fluids import read_doses, read_outputs, with_doses_by_weight
from icurisk.sources.mimic.labs import read_labs
from icurisk.sources.mimic.stays import read_diagnoses, read_keyed, read_stays
from icurisk.sources.mimic.timeline import Timeline
from icurisk.sources.warehouse import Table, Tables
from icurisk.spec import ReadingOptions

_Reader = Callable[[Timeline, Table], Iterator[pl.DataFrame]]

_WHOLE_STAY_HOURS = 24.0 * 366
_BATCHES_AHEAD = 32


def is_mimic(tables: Tables) -> bool:
    return any(name in tables for name in ("icustays", "chartevents", "labevents"))


def read_mimic(tables: Tables, options: ReadingOptions, until_hours: float | None = None) -> Cohort:
    """Every stay, with its events up to `until_hours` at least."""
    database = open_database(tables)
    admissions = read_keyed(database.tables["admissions"], "hadm_id")
    stays = tables.asked(read_stays(database, admissions)).drop("stay").with_row_index("stay")
    own = admissions.join(stays, on="subject_id", how="semi")["hadm_id"]
    codes = pl.concat(database.tables["diagnoses_icd"].batches(stays=("hadm_id", own)))
    named = {options.site, *options.subgroups}
    columns = stays.select(name for name in DESCRIPTIONS if name in stays and name in named)
    if options.site is not None and options.site in columns:
        stays = stays.with_columns(site=columns[options.site])
    cohort = Cohort(
        name=tables.name,
        source=database.source,
        stays=make_stays(stays),
        diagnoses=read_diagnoses(codes, stays, admissions),
        columns=columns,
        files=tables.files,
    )
    return with_mimic_events(cohort, database, stays, options, until_hours)


def with_mimic_events(
    cohort: Cohort,
    database: Database,
    stays: pl.DataFrame,
    options: ReadingOptions,
    until_hours: float | None,
) -> Cohort:
    """One pass over each table of events.

    `stays` has a row for each of the cohort's: `stay`, `key` (its id in the tables), `subject_id`,
    `intime` and `hours_observed`.
    """
    tables, hours = database.tables, window_hours(until_hours) or _WHOLE_STAY_HOURS

    def stream(name: str, read: _Reader) -> Stream:
        def batches(unread: Counter[str]) -> Iterator[pl.DataFrame]:
            return read(Timeline(stays, database.stay_key, hours, unread), tables[name])

        return Stream(tables[name].place, batches, tables[name].files, "standard")

    readers: dict[str, _Reader] = {
        "labevents": partial(read_labs, labels=tables["d_labitems"]),
        "outputevents": read_outputs,
        "inputevents": read_doses,
        "inputevents_cv": read_doses,
        "procedureevents": read_procedures,
        "chartevents": read_charted,
    }
    streams = [stream(name, read) for name, read in readers.items() if name in tables]
    if all(each.files for each in streams):
        streams = [_side_by_side(streams[-1], streams[:-1], options.jobs)]
    return load_events(cohort, streams, options, hours, (finish_charted, with_doses_by_weight))


def _side_by_side(chart: Stream, others: list[Stream], jobs: int | None) -> Stream:
    """The chart file takes longest to unpack, so the other files are read meanwhile."""

    def in_turn(
        streams: list[Stream], unread: Counter[str], errors: list[InputError]
    ) -> Iterator[pl.DataFrame]:
        for stream in streams:
            try:
                yield from stream.batches(unread)
            except InputError as error:
                errors.append(error)

    def batches(unread: Counter[str]) -> Iterator[pl.DataFrame]:
        counts, errors = (Counter[str](), Counter[str]()), (list[InputError](), list[InputError]())
        with (
            closing(ahead(in_turn([chart], counts[0], errors[0]), _BATCHES_AHEAD, jobs)) as charted,
            closing(ahead(in_turn(others, counts[1], errors[1]), _BATCHES_AHEAD, jobs)) as rest,
        ):
            # Strictly by turns, so that the order of the events never depends on timing.
            for pair in zip_longest(charted, rest):
                yield from (batch for batch in pair if batch is not None)
        unread.update(counts[0] + counts[1])
        with Faults() as faults:
            for error in errors[1] + errors[0]:
                with faults.caught():
                    raise error

    files = tuple(file for stream in (chart, *others) for file in stream.files)
    return Stream(chart.name, batches, files, "standard")
