"""A challenge set's outcomes file."""

from pathlib import Path

import polars as pl

from icurisk.sources.archives import archive_stem
from icurisk.sources.names import named
from icurisk.sources.table.loading import read_sheet
from icurisk.sources.table.numbers import read_numbers
from icurisk.spec import ReadingOptions

_LABEL = "In-hospital_death"
_DAYS = {"hospital_days": "Length_of_stay", "survival_days": "Survival"}


def outcomes_file(path: Path) -> Path | None:
    """`Outcomes-a.txt` for `set-a`, beside the set or inside its folder."""
    place = path.resolve()
    if not place.is_dir() and archive_stem(place) is None:
        place = place.parent
    wanted = f"outcomes-{(archive_stem(place) or place.name).rsplit('-', 1)[-1]}.txt".casefold()
    folders = [place.parent, place] if place.is_dir() else [place.parent]
    beside = (file for folder in folders for file in folder.glob("[Oo][Uu][Tt]*"))
    return next((file for file in beside if file.name.casefold() == wanted), None)


def read_outcomes(path: Path) -> pl.DataFrame:
    sheet = read_sheet(path, ReadingOptions(), named("RecordID", _LABEL, *_DAYS.values()))
    ids, label = sheet.column("RecordID"), sheet.column(_LABEL)
    stay_id, died = ids.identifiers(), read_numbers(label)
    ids.fault(~stay_id.is_first_distinct(), "occurs twice. Give each stay one outcome.")
    label.fault(~died.is_in([-1.0, 0.0, 1.0]), "is not 1 (died), 0 (survived) or -1 (unknown).")
    outcomes = pl.DataFrame({"stay_id": stay_id, "died": (died == 1).set(died < 0, None)})
    for name, heading in _DAYS.items():
        if sheet.find(heading):
            # Every stay lasted two days, so a smaller number is an error, or -1 for unknown.
            days = pl.lit(read_numbers(sheet.column(heading)))
            outcomes = outcomes.with_columns(pl.when(days >= 2).then(days).alias(name))
    return outcomes
