import polars as pl

import icurisk
from icurisk.sources.warehouse import blocks, tables


def test_items_merge_into_the_dictionarys_units(mimic):
    for hours, item, value in [(1, 211, 80), (2, 220045, 90), (1, 678, 102.2), (2, 223762, 37)]:
        mimic.chart(hours, item, value)
    mimic.chart(1, 677, 39)
    mimic.chart(3, 226531, 220)
    mimic.chart(1, 99999, 5)
    assert mimic.read().events.height == 5
    assert mimic.values("HR") == [(1, 80), (2, 90)]
    assert mimic.values("Temp") == [(1, 39), (2, 37)]
    assert mimic.values("Weight") == [(3, 99.7903214)]


def test_body_size_from_before_the_icu_stands_once_at_hour_zero(mimic):
    for item, value in [(226707, 67), (226730, 170), (226531, 176), (226512, 80)]:
        mimic.chart(-5, item, value)
    mimic.read()
    assert (mimic.values("Height"), mimic.values("Weight")) == ([(0, 170)], [(0, 80)])


def test_oxygen_as_fraction_or_percent(mimic):
    for hours, value in enumerate([0.5, 50, 1.0, 4]):
        mimic.chart(hours, 223835, value)
    mimic.lab(5, 50816, 35)
    assert sum(mimic.read().unread.values()) == 1
    assert mimic.values("FiO2") == [(0, 0.5), (1, 0.5), (2, 1), (5, 0.35)]


def test_error_flags_drop_rows_and_empty_ones_do_not(iii):
    for hours, flag in enumerate([None, 0, 1]):
        iii.chart(hours, 211, 80, error=flag)
        iii.chart(hours, 40055, 50, table="outputevents", iserror=flag)
    iii.chart(4, 211, 80, STAY=None)
    unread = iii.read().unread
    assert unread == {"rows flagged as errors": 2, "rows without a stay or a time": 1}
    assert [len(iii.values(name)) for name in ("HR", "Urine")] == [2, 2]


def test_an_intubated_verbal_response_is_one_point(mimic):
    for hours, number in [(1, 1), (2, None), (3, 0)]:
        mimic.chart(hours, 220739, 1)
        mimic.chart(hours, 223901, 1)
        mimic.chart(hours, 223900, number, "No Response-ETT")
    mimic.read()
    assert mimic.values("GCS") == [(1, 3), (2, 3), (3, 3)]


def test_gcs_parts_carry_forward_six_hours_within_a_stay_and_never_back(iii):
    iii.add("icustays", STAY=101, intime=100, outtime=150)
    for hours, item, value in [(0, 184, 4), (1, 454, 6), (1, 723, 5), (6, 454, 4), (6.5, 454, 3)]:
        iii.chart(hours, item, value)
    for item, value in [(198, 9), (184, 2), (454, 4), (723, 3)]:
        iii.chart(20, item, value)
    iii.chart(121, 184, 4, STAY=101)
    assert iii.read().unread == {"GCS chartings that lack a part": 3}
    assert iii.values("GCS") == [(1, 15), (6, 13), (20, 9)]
    assert iii.values("GCS", stay=1) == []


def test_signs_of_ventilation(mimic):
    mimic.chart(1, 220339, 5)
    mimic.chart(1, 224685, 500)
    mimic.chart(2, 223848, None, "Other")
    mimic.chart(3, 467, None, "Ventilator")
    mimic.chart(4, 467, None, "Nasal Cannula")
    mimic.chart(5, 226732, None, "Bipap mask ")
    mimic.chart(6, 720, None)
    mimic.add("procedureevents", starttime=7, itemid=225792)
    mimic.add("procedureevents", starttime=8, itemid=225792, statusdescription="Rewritten")
    mimic.read()
    assert mimic.values("MechVent") == [(1, 1), (3, 1), (7, 1)]
    assert mimic.values("CPAP") == [(5, 1)]


def test_zeros_negatives_and_repeated_times_are_kept(mimic):
    for volume in (0, 30, 30):
        mimic.chart(1, 226559, volume, table="outputevents")
    mimic.lab(1, 50802, -6)
    mimic.read()
    assert mimic.values("Urine") == [(1, 0), (1, 30), (1, 30)]
    assert mimic.values("BaseExcess") == [(1, -6)]


def test_irrigant_is_not_urine(iv):
    iv.chart(2, 227488, 3000, table="outputevents")
    iv.chart(2, 227489, 3200, table="outputevents")
    assert icurisk.features(iv.write(), set="saps2").table["Urine"].item() == 200
    iv.change("outputevents", value=4000)
    assert icurisk.features(iv.write(), set="saps2").table["Urine"].item() == 0


def test_a_sentinel_and_a_wrong_unit_are_dropped_and_counted(iv):
    for hours, item, value in [(1, 223762, 98.9), (2, 223762, 37), (3.1, 220051, -1)]:
        iv.chart(hours, item, value)
    dropped = icurisk.features(iv.write())["flow"]["dropped"]
    assert dropped == {"implausible DiasABP": 1, "implausible Temp": 1}


def test_labs_belong_to_the_patient_until_the_window_or_the_stay_ends(mimic):
    mimic.add("icustays", STAY=101, intime=100, outtime=110)
    for hours in (-9000, 48, 49, 105, 111):
        mimic.lab(hours, 50983, 140, hadm_id=None, flag="abnormal" if hours == 48 else "delta")
    mimic.lab(1, 50983, 120, subject_id=2)
    events = mimic.read().events
    assert [hours for hours, _ in mimic.values("Na")] == [-9000, 48]
    assert [hours for hours, _ in mimic.values("Na", stay=1)] == [-9100, -52, -51, 5]
    assert events.filter("abnormal")["hours"].to_list() == [48, -52]


def test_other_labs_have_one_name_in_both_versions(mimic):
    mimic.add("d_labitems", itemid=51200, label="Eosinophils")
    mimic.lab(1, 51200, 2)
    mimic.lab(1, 51003, None, "<0.01")
    mimic.lab(2, 51003, None, "HOLD.  DISCARD GREATER THAN 4 HOURS OLD.")
    mimic.lab(1, 50861, None, "GREATER THAN 10,000")
    events = mimic.read().events
    assert dict(events.select("variable", "value").rows()) == {
        "lab 51200 Eosinophils": 2,
        "TroponinT": 0.01,
        "ALT": 10000,
    }
    assert events.height == 3


def test_a_limit_in_the_comments_is_read(iv):
    iv.lab(1, 51003, None, comments='<0.01.  A "rise",\nif any, suggests MI.')
    iv.read()
    assert iv.values("TroponinT") == [(1, 0.01)]


def test_only_gases_marked_arterial_are_arterial(mimic, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 40)
    monkeypatch.setattr(tables, "BATCH_ROWS", 2)
    mimic.add("d_labitems", itemid=50821, label="pO2")
    for hours, value in [(1, 90), (2, 40), (3, 60), (4, 95)]:
        mimic.lab(hours, 50821, value, specimen_id=hours)
    item, dot = (50800, "") if mimic.version == "iii" else (52033, ".")
    for hours, specimen, kind in [(1, 1, "ART"), (2, 2, "VEN"), (4, 4, "ART"), (4, 5, "MIX")]:
        mimic.lab(hours, item, None, kind + dot, specimen_id=specimen)
    mimic.read()
    # MIMIC-III cannot tell two samples of one time apart.
    assert mimic.values("PaO2") == [(1, 90)] + [(4, 95)] * (mimic.version == "iv")
    assert mimic.values("lab 50821 pO2")[:2] == [(2, 40), (3, 60)]


def test_infusions_are_sampled_hourly_while_they_run(mimic):
    def infuse(item, start, end, rate, unit="mcg/kg/min", **cells):
        times = {"starttime": start, "endtime": end}
        mimic.add("inputevents", itemid=item, rate=rate, rateuom=unit, **times, **cells)

    infuse(221906, -3.5, 2, 0.1)
    infuse(221906, 46.5, 60, 16, "mcg/min", patientweight=80)
    infuse(221906, 5, 6, 9, statusdescription="Rewritten")
    infuse(221662, 1.25, 1.5, 5, "mL/hour")
    assert mimic.read().unread["doses without a known unit or weight"] == 1
    assert mimic.values("Norepinephrine") == [
        *((-3.5, 0.1), (0, 0.1), (1, 0.1)),
        *((46.5, 0.2), (47, 0.2), (48, 0.2)),
    ]


def test_a_dose_uses_no_later_weight(iii):
    for hours in (1, 3, 5):
        iii.add("inputevents_cv", charttime=hours, itemid=30047, rate=10, rateuom="mcgmin")
    for hours, weight in [(2, 50), (2.5, 0), (4, 100)]:
        iii.chart(hours, 763, weight)
    iii.read()
    assert iii.values("Norepinephrine") == [(3, 0.2), (5, 0.1)]


def test_the_future_changes_no_feature(mimic):
    mimic.chart(48, 211, 80)
    mimic.chart(47, 184, 4)
    mimic.lab(1, 50813, 2)

    def tables():
        sets = (icurisk.features(mimic.write(), set=name) for name in ("rich", "steinmeyer"))
        return [result.table.drop("died") for result in sets]

    before = tables()
    mimic.lab(49, 50813, 12)
    for item in (454, 723):
        mimic.chart(48.5, item, 1)
    mimic.add("diagnoses_icd", icd9_code="V667", icd_code="V667")
    mimic.add("services", transfertime=50, curr_service="SURG")
    mimic.add("icustays", STAY=101, intime=100, outtime=101)
    mimic.change("admissions", hospital_expire_flag=1, deathtime=102, dischtime=102)
    assert all(map(pl.DataFrame.equals, before, tables(), strict=True))
