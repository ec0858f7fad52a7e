import polars as pl
import pytest

from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec


@pytest.fixture
def read(tmp_path):
    """Writes tables, each given as the text of a CSV file, and reads their folder."""

    def written(tables, **options):
        for name, text in tables.items():
            lines = (line.strip() for line in text.strip().splitlines())
            (tmp_path / f"{name}.csv").parent.mkdir(exist_ok=True)
            (tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read_cohort(tmp_path, load_spec(**options), 48)

    return written


@pytest.fixture
def series():
    """The (hours, value) pairs of one variable in one stay."""

    def of(cohort, variable, stay=0):
        rows = cohort.events.filter(pl.col("variable") == variable, stay=stay)
        return rows.select(pl.col("hours", "value").round(6)).sort("hours", "value").rows()

    return of
