"""Differences between new data and a model's training data."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from registries import OPTIONS, registry

import icurisk
from icurisk.models.checks.shift import shift_findings
from icurisk.models.storage.model_file import load_model
from icurisk.sources.simulation import simulate_cohort
from icurisk.spec import Spec

VARIABLE = pl.col("variable")


@pytest.fixture(scope="module")
def differences(logistic_file):
    model, cohort = load_model(logistic_file), simulate_cohort(200, seed=5)[0]

    def of(change=lambda events: events, stays=range(200)):
        changed = replace(cohort, event_store=change(cohort.events)).take(np.array(stays))
        return shift_findings(model, model.dataset(changed, model.reading_spec(Spec()))[0])

    return of


def test_data_like_the_training_data_raises_no_alarm_however_few_the_stays(differences):
    assert differences() == []
    assert [differences(stays=range(first, first + 2)) for first in range(0, 16, 2)] == [[]] * 8


@pytest.mark.parametrize(
    ("change", "code", "start"),
    [
        (lambda events: events.filter(VARIABLE != "HR"), "absent", "The data lacks HR,"),
        (
            lambda events: events.filter((VARIABLE != "HR") | (pl.col("stay") % 3 == 0)),
            "measured less",
            "Far fewer stays than in training have HR.",
        ),
        (
            lambda events: events.filter((VARIABLE != "HR") | (pl.col("hours") < 8)),
            "charted less",
            "There are far fewer readings a stay than in training of HR.",
        ),
        (
            lambda events: events.with_columns(pl.col("value") + 40 * (VARIABLE == "HR")),
            "values differ",
            "The case mix differs much from that of training in HR.",
        ),
    ],
)
def test_each_kind_of_difference_is_named(differences, change, code, start):
    (finding,) = differences(change)
    assert finding.code == code
    assert finding.text.startswith(start)


def test_a_tables_shift_in_standard_deviations_and_in_missing_values():
    model = icurisk.train(registry(), model="gam", **OPTIONS).model
    later = registry().with_columns(
        pl.col("noise") + 0.5 * pl.col("noise").std(),
        severity=pl.when(pl.int_range(900) % 2 == 0).then("severity"),
    )
    result = icurisk.evaluate(later, model=model)
    rows = {row["variable"]: row for row in result["shift"]["variables"]}
    assert rows["noise"]["standardised_difference"] == pytest.approx(0.5)
    assert (rows["ward"]["standardised_difference"], rows["noise"]["flags"]) == (0, [])
    assert (rows["severity"]["here"]["measured"], rows["severity"]["flags"]) == (
        0.5,
        ["measured less"],
    )
    assert "Far fewer stays than in training have severity." in result.notices
