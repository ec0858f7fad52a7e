"""What is charted twice, too late, under sedation or in another unit does not change a score."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec

DAY_ONE = [
    (1, *event)
    for event in [
        *(("HR", 90, "/min"), ("SBP", 120, "mmHg"), ("Temp", 37, "°C"), ("BUN", 15, "mg/dL")),
        *(("WBC", 8, "10^9/L"), ("K", 4, "mmol/L"), ("Na", 140, "mmol/L"), ("FiO2", 30, "%")),
        *(("HCO3", 24, "mmol/L"), ("Bilirubin", 0.5, "mg/dL"), ("PaO2", 95, "mmHg")),
        *(("MechVent", 1, None), ("GCS", 15, None)),
    ]
]
TIMES = (2, 5, 8, 11, 14)
ONCE = [(hours, "Urine", 90, "mL") for hours in TIMES]
ADULT = {"age": 70, "admission_type": "medical", "chronic_disease": "none", "hours_observed": 72}


def export(events, **stay):
    rows = [(1, float(hours), name, str(value), unit) for hours, name, value, unit in events]
    schema = {"stay_id": int, "hours": float, "variable": str, "value": str, "unit": str}
    return {
        "stays": pl.DataFrame([{"stay_id": 1} | ADULT | stay]),
        "events": pl.DataFrame(rows, schema, orient="row"),
    }


def urine(values, unit="mL", name="Urine"):
    return [(hours, name, value, unit) for hours, value in zip(TIMES, values, strict=True)]


@pytest.mark.parametrize(
    "rows",
    [
        ONCE,
        ONCE * 2,
        urine([450] * 5, "mL/24h"),
        urine([0.45] * 5, "L/day"),
        urine([18.75] * 5, "mL/h"),
        urine([450] * 5, name="Urine 24h"),
        ONCE + urine([450] * 5, name="Urine 24h"),
    ],
)
def test_450_ml_of_urine_however_it_is_charted(rows):
    data = export(DAY_ONE + rows)
    assert icurisk.score("saps2", data).table["score"].item() == 38
    assert icurisk.features(data, set="saps2").table["Urine"].item() == pytest.approx(450)


def test_exact_duplicates_are_counted_and_other_values_of_one_time_kept():
    result = icurisk.features(export([*DAY_ONE, *ONCE, *ONCE, (2, "Urine", 60, "mL")]), set="saps2")
    assert result.table["Urine"].item() == 510
    assert result["flow"]["unread"] == {"exact duplicates of events": 5}


def test_a_running_total_stops_until_the_mapping_says_what_it_is():
    data = export(DAY_ONE + urine([90, 180, 270, 360, 450]))
    with pytest.raises(InputError, match=r"running total.*90, 180, 270.*running_total = true"):
        icurisk.score("saps2", data)
    for running, score in [(True, 38), (False, 27)]:
        mapping = {"Urine": {"variable": "Urine", "running_total": running}}
        assert icurisk.score("saps2", data, variables=mapping).table["score"].item() == score


def test_one_sites_totals_that_restart_each_shift_stop_and_separate_volumes_do_not():
    stays = pl.DataFrame([ADULT | {"stay_id": i, "site": "AB"[i < 5]} for i in range(100)])
    volumes = np.random.default_rng(0).gamma(3, 25, (100, 3, 8)).round()

    def scored():
        events = {"stay_id": np.repeat(range(100), 24), "hours": np.tile(range(1, 25), 100)}
        events |= {"variable": "Urine", "value": volumes.ravel(), "unit": "mL"}
        return icurisk.score("sofa", {"stays": stays, "events": pl.DataFrame(events)})

    assert scored().table["kidneys_points"].count() == 100
    volumes[:5] = volumes[:5].cumsum(axis=2)
    with pytest.raises(InputError, match="running total"):
        scored()


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ({"died": 1, "died_at": "2024-03-01 14:00"}, "events after death"),
        ({"died": 0}, "events after ICU discharge"),
    ],
)
def test_events_after_the_stay_are_dropped_and_counted(ending, reason):
    late = [(9, "HR", 20, "/min"), (9, "SBP", 40, "mmHg"), (9, "GCS", 3, None)]
    stay = {"admitted_at": "2024-03-01 08:00", "hours_observed": 6, **ending}
    result = icurisk.score("saps2", export([*DAY_ONE, (6, "Urine", 300, "mL"), *late], **stay))
    assert (result.table["score"].item(), result["flow"]["unread"]) == (27, {reason: 3})


def parts(hours, eyes, motor, verbal):
    values = {"GCS eyes": eyes, "GCS motor": motor, "GCS verbal": verbal}
    return [(hours, name, value, None) for name, value in values.items()]


@pytest.mark.parametrize(
    ("events", "points", "charted"),
    [
        (parts(2, 1, 1, 1), 26, 3),
        (parts(2, 1, 1, "T"), 0, 3),
        ([*parts(2, 1, 1, 1), (1, "MechVent", 1, None)], 0, 3),
        ([*parts(-3, 2, 4, 2), *parts(2, 1, 1, "ETT")], 13, 3),
        ([*parts(2, 1, 1, "1T"), *parts(30, 2, 4, 2)], 0, 3),
        ([(1, "GCS", 12, None), (2, "GCS", "3T", None)], 5, 3),
        ([(2, "GCS", 4, None), (2, "GCS untestable", "yes", None)], 0, 4),
    ],
)
def test_a_score_takes_the_gcs_before_sedation_and_features_the_charted(events, points, charted):
    assert icurisk.score("saps2", export(events)).table["gcs_points"].item() == points
    assert icurisk.features(export(events), set="saps2").table["GCS"].item() == charted


@pytest.mark.parametrize(
    ("variable", "value", "unit", "item", "points"),
    [
        ("Creatinine", 108, "µmol/L", "kidneys", 0),
        ("Creatinine", 1.22, "mg/dL", "kidneys", 1),
        ("Creatinine", 172, "umol/l", "kidneys", 2),
        ("Bilirubin", 20, "µmol/L", "liver", 1),
        ("PaO2", 26.65, "kPa", "respiration", 1),
    ],
)
def test_printed_cutoffs_hold_for_tables_and_events_alike(variable, value, unit, item, points):
    events = export([(1, variable, value, unit), (1, "FiO2", 50.05, "%")])
    table = pl.DataFrame({f"{variable} ({unit})": [value], "FiO2 (%)": [50.05]})
    for data in (table, events):
        assert icurisk.score("sofa", data).table[f"{item}_points"].item() == points


@pytest.mark.parametrize("name", ["saps2", "saps2-custom"])
def test_a_model_of_format_1_goes_on_scoring_the_charted_gcs(name):
    path = Path(__file__).parents[1] / "models" / "format-1" / f"table-{name}.icurisk"
    awake, hindered, comatose = (
        icurisk.predict(path, export([*DAY_ONE, *ONCE, (2, "GCS", gcs, None)])).table["risk"].item()
        for gcs in (15, "3T", 3)
    )
    assert awake < hindered == comatose


def test_a_mapping_can_name_the_word_for_a_tube():
    mapping = {"GCS verbal": {"variable": "GCSVerbal", "codes": {"Tubus": "T"}}}
    table = icurisk.score("sofa", export(parts(2, 1, 1, "Tubus")), variables=mapping).table
    assert table["nervous_system_points"].item() == 0


def test_each_value_is_scored_in_its_own_unit():
    events = export([(1, "Creatinine", 108, "µmol/L"), (2, "Creatinine", 0.9, "mg/dL")])
    table = pl.DataFrame({"crea max (µmol/L)": [108], "crea min (mg/dL)": [0.9]})
    assert [icurisk.score("sofa", d).table["kidneys_points"].item() for d in (events, table)] == [
        0,
        0,
    ]


def test_a_dropped_value_is_named_and_its_item_is_missing():
    doses = {"Norepinephrine (µg/kg/min)": [0, 0.05, 0.3, 14, 14], "MAP": [80, 80, 80, 80, 60]}
    table = icurisk.score("sofa", pl.DataFrame(doses, strict=False).with_columns(GCS=15)).table
    assert table["circulation_points"].to_list() == [0, 3, 4, None, 1]
    dropped = [False, False, False, True, True]
    assert table["missing_items"].str.contains("circulation").to_list() == dropped
    assert (
        table["note"].str.contains("dropped as impossible: Norepinephrine 14").to_list() == dropped
    )

    events = export([(1, "Norepinephrine", 14, "µg/kg/min"), (1, "MAP", 80, None), *DAY_ONE])
    row = icurisk.score("sofa", events).table.row(0, named=True)
    assert row["circulation_points"] is None
    assert "Norepinephrine 14" in row["note"]


@pytest.mark.parametrize("stays", [1, 29, 30, 200])
def test_the_number_of_stays_decides_no_risk(stays):
    row = {f"{name} ({unit})" if unit else name: value for _, name, value, unit in DAY_ONE}
    table = pl.DataFrame([row | ADULT | {"urine (mL)": 450}] * stays)

    def risks(empty):
        return icurisk.score("saps2", table.with_columns(pl.lit(None).alias(empty))).table["risk"]

    assert risks("Bilirubin (mg/dL)").to_list() == pytest.approx([0.2127] * stays, abs=1e-3)
    assert risks("GCS").count() == 0


def test_oasis_limits_belong_to_the_band_below():
    table = pl.DataFrame({"hours before ICU": [24.0, 24.01, 311.8, 311.81]})
    assert icurisk.score("oasis", table).table["stay_before_icu_points"].to_list() == [0, 2, 2, 1]


@pytest.mark.parametrize(
    ("header", "value", "item", "points"),
    [
        ("Leucocyte", 25, "white_cells", 3),
        ("Blood leukocyte count (10^9/L)", 0.5, "white_cells", 12),
        ("Blood sodium", 120, "sodium", 5),
        ("serum_potassium_max", 6, "potassium", 3),
        ("Plasma bicarbonate level", 14, "bicarbonate", 6),
        ("hr_first", 130, "heart_rate", 4),
        ("GCS on admission", 7, "gcs", 13),
        ("SBP (initial)", 80, "systolic_pressure", 5),
        ("Urine sodium", 120, "sodium", None),
        ("hr_last", 130, "heart_rate", None),
    ],
)
def test_usual_headers(header, value, item, points):
    table = icurisk.score("saps2", pl.DataFrame({header: [value], "age": [50]})).table
    assert table[f"{item}_points"].item() == points


def test_one_list_of_words_for_an_abnormal_result():
    words = ["f", "nein", "FALSE", "non", "0.0", "negative", "t", "ja", "H"]
    data = export([(hours, "Na", 140, "mmol/L") for hours in range(len(words))])
    data["events"] = data["events"].with_columns(abnormal=pl.Series(words))
    flags = read_cohort(data, Spec()).events.sort("hours")["abnormal"]
    assert flags.to_list() == [False] * 6 + [True] * 3
