import polars as pl
import pytest

from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec

STAYS = """\
stay_id,admitted_at,discharged_at,age,sex,died
a,2024-03-01 10:00,2024-03-04 10:00,70,F,0
b,2024-03-20 22:30,2024-03-23 10:30,55,M,1
"""
EVENTS_HEADER = "stay_id,time,variable,value,unit\n"


class Folder:
    """Writes an export and reads it. An event without its stay and time is stay a's, at hour 1."""

    def __init__(self, path):
        self.path = path

    def write(self, *events, stays=STAYS, header=EVENTS_HEADER, mapping=None):
        events = events or ("HR,80,",)
        short = header == EVENTS_HEADER
        rows = [f"a,2024-03-01 11:00,{e}" if short and e.count(",") == 2 else e for e in events]
        texts = {"stays.csv": stays, "events.csv": header + "".join(f"{row}\n" for row in rows)}
        for name, text in (texts | ({} if mapping is None else {"mapping.toml": mapping})).items():
            (self.path / name).write_text(text, encoding="utf-8")
        return self.path

    def read(self, *events, options=None, **files):
        self.cohort = read_cohort(self.write(*events, **files), load_spec(**(options or {})))
        return self.cohort

    def values(self, variable):
        return self.cohort.events.filter(pl.col("variable") == variable)["value"].to_list()


@pytest.fixture
def export(tmp_path):
    return Folder(tmp_path)
