"""A challenge set's outcomes file."""

from pathlib import Path

import polars as pl

from icurisk.sources.archives import archive_stem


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
    table = pl.read_csv(path, infer_schema=False)
    days = lambda n: pl.when(pl.col(n).cast(pl.Float64) >= 2).then(pl.col(n).cast(pl.Float64))
    return table.select(
        stay_id="RecordID",
        died=pl.col("In-hospital_death") == "1",
        hospital_days=days("Length_of_stay"),
        survival_days=days("Survival"),
    )
