"""Drafting a mapping, the same stays in two layouts, and damaged files."""

import random
import tomllib
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.sources.reading import read_cohort
from icurisk.sources.simulation.export import write_export
from icurisk.spec import Spec

STAYS = """\
Fall;Aufnahme;Entlassung;Geschlecht;Weight (kg);Outcome
7;13.03.2024 10:00;16.03.2024 10:00;W;80;died
8;14.03.2024 10:00;17.03.2024 10:00;M;70;alive
"""
HEADER = "Fall;Zeitpunkt;Messung;Wert;Einheit\n"
EVENTS = [
    f"7;13.03.2024 11:00;{rest}"
    for rest in (
        *("Heart Rate;80;/min", "Kreatinin;88,4;µmol/L", "Sodium;140;mmol/L", "CRP;5;mg/L"),
        *('"Odd ""name""\n= #1";5;mg/dL', "Rhythmus;Sinus;", "GCS E;4;", "Urine;50;mL"),
    )
]


def test_a_draft_finds_foreign_columns_and_leaves_guessed_variables_off(export):
    result = icurisk.draft_mapping(export.write(*EVENTS, header=HEADER, stays=STAYS))
    text = (export.path / "mapping.toml").read_text(encoding="utf-8")
    mapping = tomllib.loads(text)
    assert (mapping["id"], mapping["date"], mapping["outcome"]) == ("Fall", "Aufnahme", "Outcome")
    assert 'date = "Aufnahme"  # CHECK' in text
    assert '# "Kreatinin" = { variable = "Creatinine" }  # CHECK' in text
    assert str(text.count("# CHECK")) in result.notices[0]

    cohort = export.read(*EVENTS, header=HEADER, stays=STAYS)
    assert cohort.stays.select("sex", "died").rows() == [("female", True), ("male", False)]
    assert [export.values(n) for n in ("HR", "Weight", "Creatinine")] == [[80], [80, 70], []]
    export.read(*EVENTS, header=HEADER, stays=STAYS, mapping=text.replace('# "Krea', '"Krea'))
    assert export.values("Creatinine") == [1]


def test_a_draft_asks_for_a_missing_unit_and_never_replaces_a_file(export):
    text = icurisk.draft_mapping(export.write("Bilirubin,20,"))["mapping"]
    assert 'CHECK: add unit = "...": the values fit mg/dL or µmol/L' in text
    for out in (None, export.path / "stays.csv"):
        with pytest.raises(UsageError, match="exists, and is kept"):
            icurisk.draft_mapping(export.path, out=out)


def as_export(challenge, folder):
    """The adult stays, and their export. Like the records, it says no more than it must."""
    adults = challenge.take(np.flatnonzero(challenge.stays["age"] >= 18)[:200])
    once = adults.events.unique(["stay", "hours", "variable", "value"], maintain_order=True)
    adults = replace(adults, event_store=once)
    stays = adults.stays.with_columns(admitted_at=datetime(2024, 3, 1, 10, 7), hospital_days=None)
    write_export([replace(adults, stays=stays.cast({"hospital_days": float}))], folder)
    return adults


@pytest.mark.parametrize("source", ["simulated_sets", "set_a"])
def test_records_and_their_export_in_si_units_give_the_same_features_and_risks(
    source, request, tmp_path
):
    data = request.getfixturevalue(source)
    challenge = data if source == "set_a" else read_cohort(data / "set-b.tar.gz", Spec())
    records = as_export(challenge, tmp_path)
    assert "µmol/L" in (tmp_path / "events.csv").read_text(encoding="utf-8")
    exported = read_cohort(tmp_path, Spec())
    for name in ("rich", "steinmeyer"):
        ours, theirs = (icurisk.features(d, set=name).table for d in (exported, records))
        # An export can also hold what came before the stay, which records cannot.
        assert ours[theirs.columns].equals(theirs)
    model = icurisk.train(records, model="logistic").model
    ours, theirs = (icurisk.predict(model, d).table["risk"] for d in (tmp_path, records))
    # The readings of one real record stop early. In an export, that could be a feed that failed.
    assert (ours.null_count(), theirs.count()) == (int(source == "set_a"), 200)
    same_stays = records.take(ours.is_not_null().arg_true().to_numpy())
    assert ours.drop_nulls().equals(icurisk.predict(model, same_stays).table["risk"])


def test_a_simulated_export_reads_back_whole(tmp_path):
    truth = icurisk.simulate(stays=40, layout="export", out=tmp_path / "export").table
    cohort = read_cohort(tmp_path / "export", Spec())
    assert cohort.simulated
    assert set(cohort.unread) <= {"exact duplicates of events"}
    assert cohort.stays.select("stay_id", pl.col("died").cast(int)).equals(truth["stay_id", "died"])
    assert (
        not cohort.stays.drop("death_hours", "died_in_icu", "survival_days")
        .null_count()
        .sum_horizontal()
        .item()
    )


def test_damage_gives_a_result_or_a_clear_error(export):
    folder = export.write(*EVENTS, header=HEADER, stays=STAYS)
    icurisk.draft_mapping(folder)
    rng = random.Random(0)
    oddities = ["", '"', "-1", "1e308", "nan", "inf", "\n", ";", "9" * 30, "<", "1.234", "NA", "\0"]
    oddities += ["0001-01-01 00:00", "31.12.9999 23:59", "30.02.2024 10:00", "Fall", "25:61", "°F"]
    cohorts = []
    for trial in range(60):
        path = folder / rng.choice(["stays.csv", "events.csv"])
        whole = path.read_text(encoding="utf-8")
        rows = [line.split(";") for line in whole.splitlines()]
        position, oddity = rng.randrange(5), rng.choice(oddities)
        for row in rng.choice([rows[1:], [rng.choice(rows)], [rng.choice(rows)]]):
            row[position % len(row)] = oddity
        path.write_text("".join(";".join(row) + "\n" for row in rows), encoding="utf-8")
        with suppress(InputError):
            if trial % 4:
                cohorts.append(read_cohort(folder, Spec()))
            else:
                tables = {name: folder / f"{name}.csv" for name in ("stays", "events")}
                tomllib.loads(icurisk.draft_mapping(tables)["mapping"])
        path.write_text(whole, encoding="utf-8")
    assert 5 < len(cohorts) < 45
    for cohort in cohorts:
        events = cohort.events.select("hours", "value")
        assert all(column.is_finite().fill_null(False).all() for column in events)
