import numpy as np
import polars as pl
import pytest

from icurisk.clinical.dictionary import variables
from icurisk.clinical.harm import GROSS, harms
from icurisk.feature_sets.hourly import Record, measured_columns
from icurisk.feature_sets.hourly.signals import signal, signals_of
from icurisk.feature_sets.hourly.sparse import Charting
from icurisk.feature_sets.hourly.summaries import PATTERN
from icurisk.sources.cohort import EVENTS, conform


def events_of(readings):
    rows = [(0, float(hour), name, float(value)) for name, hour, value in readings]
    return conform(pl.DataFrame(rows, ["stay", "hours", "variable", "value"], orient="row"), EVENTS)


def features(readings, hour, inputs=None):
    signals = signals_of(inputs or tuple(dict.fromkeys(name for name, _, _ in readings)))
    row = Record(events_of(readings), 1, signals).at(np.zeros(1, int), np.array([hour]))[0]
    return dict(zip((column.name for column in measured_columns(signals)), row, strict=True))


def hourly(name, value, start=0, end=48, step=1.0):
    return [(name, hour, value) for hour in np.arange(start + step, end + step / 2, step)]


@pytest.mark.parametrize("name", harms())
def test_a_scale_is_in_the_dictionarys_units_and_a_gross_value_counts_on_both_sides(name):
    harm, own = harms()[name], signal(name)
    assert set(own.sources) <= set(variables())
    if name != "PaO2/FiO2":
        low, high = variables()[own.sources[0]].plausible
        assert all(low <= value <= high for value in (*harm.low, *harm.high))
    for side, scale in enumerate(harm.scales.values()):
        points = np.array(harm.points(np.array(scale, dtype=float)))
        assert points[side].tolist() == pytest.approx(list(range(len(scale))))
        assert (points[:, 2:] >= GROSS - 1e-9).all()


def test_summaries_weigh_time_and_not_the_number_of_readings():
    found = features(hourly("HR", 72, 0, 36) + hourly("HR", 110, 36, 48, step=0.25), 48)
    summaries = ("latest", "mean_6h", "mean_24h", "mean_48h", "min_24h", "q80_48h")
    assert [found[f"HR.high.{name}"] for name in summaries] == [1, 1, 0.5, 0.25, 0, 1]
    assert (found["HR.part1"], found["HR.part8"], found["HR.mean"]) == (72, 110, 81.5)
    assert found["HR.sd"] == pytest.approx(np.std([72] * 36 + [110] * 12))


def test_the_latest_reading_has_no_part_in_a_pattern():
    before = hourly("HR", 80, 0, 20) + hourly("HR", 95, 20, 23)
    calm, fast = (features([*before, ("HR", 24, value)], 24) for value in (80, 145))
    assert all(calm[f"HR.{name}"] == fast[f"HR.{name}"] for name in PATTERN)
    assert fast["HR.high.latest"] == fast["HR.low.latest"] == 2


def test_a_lab_runs_straight_from_one_result_to_the_next():
    found = features([("Lactate", 1, 6), ("Lactate", 47.5, 1)], 48)
    assert found["Lactate.high.mean_48h"] == pytest.approx(1, abs=0.03)
    assert found["Lactate.high.rise"] == -2


def test_later_readings_have_no_part_and_the_window_moves_on():
    early = [*hourly("HR", 110), ("Lactate", 30, 6)]
    later = [*early, *hourly("HR", 72, 48, 120), ("Lactate", 48.01, 12), ("Lactate", 60, 1)]
    np.testing.assert_equal(features(later, 48), features(early, 48))
    day_five = features(later, 120)
    assert day_five["HR.high.mean_48h"] == day_five["Lactate.high.mean_48h"] == 0


def test_pooled_variables_are_one_series_and_the_worst_of_a_tie_is_the_latest():
    inputs = ("MAP", "HCT", "SaO2")
    one = features([("MAP", 3, 62), ("HCT", 3, 24), ("SaO2", 3, 91)], 4, inputs)
    other = features([("NIMAP", 3, 62), ("Hemoglobin", 3, 8), ("SpO2", 3, 91)], 4, inputs)
    np.testing.assert_equal(one, other)
    assert one["HCT.low.latest"] == 1
    assert features([("MAP", 3, 62), ("NIMAP", 3, 100)], 4)["MeanBP.low.latest"] == 1


@pytest.mark.parametrize("step", [1, 4, 12])
def test_urine_is_a_rate_however_often_it_is_emptied(step):
    found = features(hourly("HR", 80) + hourly("Urine", 30 * step, step=step), 48)
    assert found["Urine.mean"] == 30
    assert found["Urine.low.mean_24h"] == 1


def test_irrigant_is_taken_from_the_urine():
    found = features(hourly("Urine", 530) + hourly("UrineIrrigant", 500), 48)
    assert found["Urine.mean"] == 30


def test_a_hole_in_the_record_is_neither_anuria_nor_extubation():
    whole = hourly("HR", 80) + hourly("Urine", 60) + hourly("MechVent", 1, step=4)
    found = features([reading for reading in whole if not 24 < reading[1] <= 36], 48)
    assert found["Urine.min"] == 60
    assert found["MechVent.high.mean_48h"] > 0.85
    assert found["SilentHours"] == 7


def test_when_all_data_stops_the_window_ends_with_it():
    readings = hourly("HR", 80, 0, 36) + hourly("MechVent", 1, 0, 36, step=4)
    found = features(readings, 48)
    assert (found["Hour"], found["SilentHours"], found["MechVent.high.latest"]) == (38, 10, 1)
    extubated = features(readings + hourly("HR", 80, 36, 48), 48)
    assert (extubated["Hour"], extubated["MechVent.high.latest"]) == (48, 0)


def test_a_feed_is_missing_if_absent_and_stale_if_seldom_charted():
    found = features([*hourly("HR", 80, 0, 24), ("GCS", 1, 9)], 24, ("HR", "GCS", "BUN"))
    assert found["Feed.vital signs"] == 1
    assert found["Feed.GCS"] == pytest.approx(7 / 24)
    assert np.isnan(found["Feed.labs"])


def test_a_sparse_copy_keeps_all_the_urine_and_drops_a_lacking_signal():
    signals = signals_of(("HR", "Urine", "MAP"))
    readings = hourly("HR", 80) + hourly("Urine", 50) + hourly("NIMAP", 70)
    kept = Charting(np.array([[4, 8, np.nan]]), signals).applied(
        events_of(readings), np.zeros(1, int)
    )
    totals = kept.group_by("variable").agg(pl.len(), pl.sum("value"))
    assert sorted(totals.rows()) == [("HR", 13, 1040), ("Urine", 7, 2400)]
