import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError
from icurisk.sources.companions import with_companions
from icurisk.sources.partitions import Partitions
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec


def test_companions_cover_every_site_and_the_stays_own_time():
    order = np.random.default_rng(0).permutation(9000)
    stays = pl.DataFrame({"site": order % 3 + (order > 8990) * 10, "admitted_at": order})
    row = int(np.flatnonzero(order == 6000)[0])
    chosen = stays[with_companions(stays, row)]
    assert chosen.height < 500
    assert chosen["site"].n_unique() == stays["site"].n_unique()
    assert set(range(5880, 6120, 3)) <= set(chosen["admitted_at"])


def test_explain_stops_at_a_changed_unit_that_its_own_stay_does_not_show(tmp_path):
    rng = np.random.default_rng(0)
    stays = pl.DataFrame({"stay_id": range(120), "died": rng.random(120) < 0.3, "icu_hours": 60})
    events = stays.select("stay_id", hours=40, variable=pl.lit("Bilirubin"), unit=pl.lit("mg/dL"))
    events = events.with_columns(value=rng.lognormal(0, 0.3, 120))
    model = icurisk.train({"stays": stays, "events": events}, model="logistic", set="rich").model
    # Stay 0 keeps its value, so only the others can show the change.
    changed = events.with_columns(pl.col("value") * pl.when(stay_id=0).then(1).otherwise(17.1))
    with closing(sqlite3.connect(tmp_path / "icu.sqlite")) as connection:
        for name, frame in {"stays": stays, "events": changed}.items():
            frame.to_pandas().to_sql(name, connection)
    cohort = read_cohort({"stays": stays, "events": changed}, Spec())
    parts = [
        Partitions.of(cohort.take(rows).events, len(rows)) for rows in np.split(np.arange(120), [1])
    ]
    for data in (tmp_path / "icu.sqlite", replace(cohort, event_store=Partitions.joined(parts))):
        with pytest.raises(InputError, match="'Bilirubin': values lie near"):
            icurisk.explain(model, data, stay=0)
