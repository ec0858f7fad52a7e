"""What MIMIC's texts and times say of ventilation, sedation, surgery and the end of a stay."""

import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError

PEEP = (220339, 5, None)


@pytest.mark.parametrize(
    ("rows", "invasive", "mask"),
    [
        ([(1, 223849, None, "CMV/ASSIST")], [1], []),
        ([(1, 229314, None, "APV (cmv)")], [1], []),
        ([(1, 223849, None, "Standby")], [], []),
        ([(1, 223849, None, "Standby"), (1, 223848, None, "Drager"), (1, *PEEP)], [], []),
        ([(1, 720, None, "Other/Remarks")], [], []),
        *[([(1, 229314, None, m), (1, *PEEP)], [], [1]) for m in ("NIV", "NIV-ST", "DuoPaP")],
        ([(1, 226732, None, "Bipap mask "), (1, 223849, None, "CMV"), (3, *PEEP)], [], [1, 3]),
        ([(1, *PEEP), (1.1, 226732, None, "CPAP mask ")], [], [1, 1.1]),
        ([(1, *PEEP), (2, 226732, None, "CPAP mask ")], [1], [2]),
        (
            [(1, 467, None, "Bipap Mask"), (2, 226732, None, "Endotracheal tube"), (3, *PEEP)],
            [3],
            [1],
        ),
    ],
)
def test_invasive_or_by_mask(iv, rows, invasive, mask):
    for row in rows:
        iv.chart(*row)
    iv.read()
    assert [[hours for hours, _ in iv.values(n)] for n in ("MechVent", "CPAP")] == [invasive, mask]


@pytest.mark.parametrize(
    ("services", "expected"),
    [
        ([(-5, "CMED"), (10 / 60, "CSURG")], "unscheduled surgical"),
        ([(-5, "CMED"), (11 / 60, "CSURG")], "medical"),
        ([(2, "CSURG"), (30, "CMED")], "unscheduled surgical"),
    ],
)
def test_the_service_has_ten_minutes_of_grace(iv, services, expected):
    iv.rows["services"].clear()
    for hours, service in services:
        iv.add("services", transfertime=hours, curr_service=service)
    assert iv.read().stays["admission_type"].item() == expected


def test_a_drain_is_not_urine(iii):
    for item in (40085, 40086):
        iii.chart(1, item, item % 100, table="outputevents")
    iii.read()
    assert iii.values("Urine") == [(1, 85)]


def test_rows_after_icu_discharge_are_dropped_and_counted(mimic):
    mimic.change("icustays", outtime=6)
    mimic.chart(6, 211, 80)
    mimic.chart(9, 211, 20)
    assert mimic.read().unread == {"events after ICU discharge": 1}
    assert mimic.values("HR") == [(6, 80)]


def test_gases_without_a_specimen_are_counted_and_stop_if_all_are(mimic):
    mimic.lab(1, 50821, 90, specimen_id=1)
    mimic.lab(2, 50821, 60, specimen_id=2)
    mimic.lab(1, 59999, None, "ART.", specimen_id=1)
    with pytest.raises(InputError, match="no blood gas has a row that names its specimen"):
        mimic.read()
    mimic.lab(1, 52033, None, "ART.", specimen_id=1)
    assert mimic.read().unread == {"blood gas results without a specimen": 1}


def test_a_tube_is_no_coma_in_a_score(iii):
    for item, number, text in [
        (184, 1, None),
        (454, 1, None),
        (723, 1, "1.0 ET/Trach"),
        (198, 3, None),
    ]:
        iii.chart(2, item, number, text)
    assert icurisk.score("saps2", iii.write()).table["gcs_points"].item() == 0
    assert icurisk.features(iii.write(), set="saps2").table["GCS"].item() == 3


@pytest.mark.parametrize(("name", "mean"), [("saps2", 42.6), ("sofa", 4.7), ("oasis", 34.7)])
def test_the_demos_mean_scores_are_near_mimic_codes(real_data, name, mean):
    scores = icurisk.score(name, real_data / "mimic-iii-demo").table["score"]
    assert scores.mean() == pytest.approx(mean, abs=1)


def test_the_texts_of_the_mimic_iv_demo(real_data):
    def points(name, item, stays):
        table = icurisk.score(name, real_data / "mimic-iv-demo").table
        rows = table.filter(pl.col("stay_id").cast(int).is_in(stays))
        return rows[f"{item}_points"].to_list()

    operated = [32155744, 30057454, 39268883, 36558922, 34629895, 30665396]
    assert points("saps2", "admission_type", operated) == [8] * 6
    assert points("oasis", "ventilation", [37507305, 34807493, 38229329]) == [0] * 3
    assert points("oasis", "ventilation", operated).count(9) == 5
    # Both come from theatre with a GCS of 3: `No Response-ETT`, and a plain `No Response`.
    assert points("saps2", "gcs", [39268883])[0] < 26
    assert points("saps2", "gcs", [36558922]) == [26]
