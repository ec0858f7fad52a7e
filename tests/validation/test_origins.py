"""What evaluate, audit and recalibrate say of the stays that made a model."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import icurisk
from icurisk.report.page import Text

SCORE = {"outcome": "died", "score": "points"}
COMMANDS = {
    "evaluate": lambda model, table: icurisk.evaluate(table, model=model),
    "audit": lambda model, table: icurisk.audit(table, model=model),
    "recalibrate": icurisk.recalibrate,
}


def scored(seed, stays=800):
    """So few distinct scores that every stay has its like in every sample."""
    rng = np.random.default_rng(seed)
    points = 5 * rng.integers(2, 14, stays)
    died = rng.random(stays) < expit(points / 15 - 4)
    return pl.DataFrame({"points": points, "died": died * 1})


@pytest.fixture(scope="module")
def published():
    return icurisk.train(scored(0), model="saps2", **SCORE).model


@pytest.fixture(scope="module")
def custom():
    return icurisk.train(scored(0), model="saps2-custom", threshold=0.3, **SCORE).model


def from_simulation(model):
    return replace(model, training=model.training | {"simulated": True})


def text(result):
    blocks = (block for section in result.page.sections for block in section.blocks)
    return " ".join([result.page.subtitle, *(b.text for b in blocks if isinstance(b, Text))])


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_simulated_origin_is_named_and_real_stays_are_not_called_simulated(
    command, custom, published
):
    local = icurisk.recalibrate(custom, scored(1)).model
    rehearsed = replace(local, recalibrations=(local.recalibrations[0] | {"simulated": True},))
    cases = {
        "was trained on simulated data": from_simulation(custom),
        "was recalibrated on simulated data": rehearsed,
        "threshold is from simulated data": from_simulation(published),
    }
    for words, model in cases.items():
        result = command(model, scored(2))
        assert words in " ".join(result.page.notices)
        assert not result.page.simulated
    assert "simulated" not in repr(command(local, scored(2)))


def test_another_sample_of_the_same_size_is_not_taken_for_the_training_stays(custom):
    other = icurisk.evaluate(scored(1), model=custom)
    assert (other["overlap"]["matched"], other["overlap"]["overlaps"]) == (800, False)
    assert icurisk.recalibrate(custom, scored(1))["flow"]["stays"] == 800
    assert icurisk.evaluate(scored(0), model=custom)["overlap"]["overlaps"]


def test_an_overlap_that_cannot_be_seen_is_admitted(custom, published):
    part = scored(0).head(600)
    assert "too coarse" in repr(icurisk.audit(part, model=custom))
    assert "too coarse" not in repr(icurisk.evaluate(part, model=published))
    local = icurisk.recalibrate(published, scored(0)).model
    assert "too coarse" in repr(icurisk.evaluate(part, model=local))


def test_stays_of_a_recalibration_are_not_new_to_the_model(published):
    local = icurisk.recalibrate(published, scored(1)).model
    result = icurisk.evaluate(scored(1), model=local)
    test = result["hosmer_lemeshow"]
    assert "not all of them new to it" in result.summary[0]
    assert test["df"] == len(test["groups"]) - 2


def test_the_methods_claim_no_learning_that_did_not_happen(custom, published):
    assert "trained on" not in text(icurisk.evaluate(scored(1), model=published))
    given = text(icurisk.evaluate(scored(1), model=custom))
    assert "trained on 800 stays" in given
    assert "balanced sensitivity" not in given
