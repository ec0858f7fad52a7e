"""SAPS 3, APACHE III and IV, and MPM II: worked examples, and the answers that real data stores."""

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

import icurisk
from icurisk.scores.catalogue import score_in_header

SAPS3_NORMAL = {
    **dict.fromkeys(("cancer therapy", "NYHA IV", "haematologic malignancy", "cirrhosis"), 0),
    **dict.fromkeys(("AIDS", "metastases", "vasoactive before ICU", "unplanned", "ventilated"), 0),
    **dict.fromkeys(("nosocomial infection", "respiratory infection"), 0),
    "age": 30,
    "hours before ICU": 5,
    "came from": "theatre",
    "admission reason": "other",
    "admission type": "elective surgery",
    "surgery site": "other",
    "GCS": 15,
    "bilirubin (mg/dL)": 0.5,
    "temp": 37.0,
    "creatinine (mg/dL)": 0.8,
    "HR": 80,
    "WBC": 8,
    "pH": 7.4,
    "platelets": 250,
    "SBP": 130,
    "PaO2 (mmHg)": 90,
    "FiO2 (%)": 21,
}
SEPTIC = {
    "age": 65,
    "came from": "emergency room",
    "unplanned": 1,
    "admission type": "medical",
    "admission reason": "septic shock",
    "respiratory infection": 1,
    "HR": 125,
    "SBP": 85,
}
APACHE_NORMAL = {
    **dict.fromkeys(("AIDS", "hepatic failure", "lymphoma", "metastases", "leukaemia"), 0),
    **dict.fromkeys(("immunosuppression", "cirrhosis", "ventilated", "chronic dialysis"), 0),
    "GCS eyes": 4,
    "GCS motor": 6,
    "GCS verbal": 5,
    "age": 40,
    "HR": 80,
    "MAP": 90,
    "RR": 16,
    "temp": 37.0,
    "HCT (%)": 45,
    "WBC": 8,
    "creatinine (mg/dL)": 1.0,
    "urine (mL)": 2500,
    "BUN (mg/dL)": 10,
    "Na": 140,
    "albumin (g/dL)": 4.0,
    "bilirubin (mg/dL)": 0.5,
    "pH": 7.4,
    "glucose (mg/dL)": 100,
    "PaO2 (mmHg)": None,
    "PaCO2 (mmHg)": 40,
    "FiO2 (%)": 21,
    "admission type": "medical",
    "came from": "emergency room",
    "hours before ICU (minutes)": 27,
    "APACHE IV diagnosis": "sepsis: pulmonary",
}
MPM_NORMAL = {
    **dict.fromkeys(("ventilated", "metastases", "cirrhosis", "mass effect", "CPR"), 0),
    **dict.fromkeys(("acute renal failure", "chronic renal failure", "dysrhythmia"), 0),
    **dict.fromkeys(("cerebrovascular incident", "GI bleeding", "confirmed infection"), 0),
    "age": 50,
    "GCS": 15,
    "admission type": "elective surgery",
    "HR": 80,
    "SBP": 120,
    "creatinine (mg/dL)": 1.0,
    "oliguria": 0,
    "vasoactive drugs": 0,
    "PaO2 (mmHg)": 90,
    "PT": 12,
}


def scored(name, normal, *changes):
    return icurisk.score(name, pl.DataFrame([normal | change for change in changes])).table


def test_saps3_examples_by_every_equation():
    table = scored("saps3", SAPS3_NORMAL, {}, SEPTIC)
    assert table["score"].to_list() == [16, 56]
    expected = {
        "risk": 0.275870,
        "risk_central_south_america": 0.379067,
        "risk_north_america": 0.249185,
        "risk_australasia": 0.253955,
        "risk_central_western_europe": 0.220143,
        "risk_eastern_europe": 0.298211,
        "risk_northern_europe": 0.257232,
        "risk_southern_europe": 0.289678,
    }
    assert table.select("^risk.*$").row(1, named=True) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("change", "points"),
    [
        ({"cirrhosis": 1, "metastases": 1}, 19),
        ({"admission reason": "rhythm disturbance"}, -5),
        ({"admission reason": "rhythm disturbance", "seizures": 1}, -4),
        ({"hours before ICU": 14 * 24}, 6),
        ({"pH": 7.25}, 3),
        ({"temp": 34.0, "temp max": 35.0}, 0),
        ({"PaO2 (mmHg)": 55}, 5),
        ({"PaO2 (mmHg)": 55, "FiO2 (%)": 60, "ventilated": 1}, 11),
        ({"PaO2 (mmHg)": None, "ventilated": 1}, 7),
    ],
)
def test_saps3_rules(change, points):
    assert scored("saps3", SAPS3_NORMAL, change)["score"].item() == 16 + points


def test_saps3_reads_only_the_hour_around_admission():
    charted = {"GCS": "GCS", "temp": "Temp", "HR": "HR", "SBP": "SBP", "ventilated": "MechVent"}
    events = [(0.5, name, SAPS3_NORMAL[header]) for header, name in charted.items()]
    events += [(-1.0, "HR", 125), (1.0, "SBP", 85), (1.1, "GCS", 3), (-1.1, "HR", 170)]
    export = {
        "stays": pl.DataFrame({"stay_id": [1], "age": [30], "hours_observed": [30]}),
        "events": pl.DataFrame(events, ["hours", "variable", "value"], orient="row").with_columns(
            stay_id=1
        ),
    }
    assert icurisk.score("saps3", export).table["score"].item() == 16 + 5 + 3


@pytest.mark.parametrize(
    ("change", "aps", "others"),
    [
        ({}, 0, 0),
        ({"RR": 10}, 8, 0),
        ({"RR": 10, "ventilated": 1}, 0, 0),
        ({"RR": 13, "ventilated": 1}, 7, 0),
        ({"PaO2 (mmHg)": 60, "FiO2 (%)": 50}, 5, 0),
        ({"PaO2 (mmHg)": 60, "FiO2 (%)": 50, "ventilated": 1}, 9, 0),
        ({"creatinine (mg/dL)": 2.0, "urine (mL)": 405}, 10 + 8, 0),
        ({"creatinine (mg/dL)": 2.0, "urine (mL)": 405, "chronic dialysis": 1}, 7 + 8, 0),
        ({"pH": 7.2, "PaCO2 (mmHg)": 30}, 6, 0),
        ({"pH": 7.6, "PaCO2 (mmHg)": 40}, 12, 0),
        ({"GCS eyes": 1, "GCS motor": 1, "GCS verbal": 1}, 48, 0),
        ({"GCS eyes": 2, "GCS motor": 4, "GCS verbal": 4}, 13, 0),
        ({"GCS eyes": 1, "GCS motor": 1, "GCS verbal": 1, "GCS untestable": 1}, 0, 0),
        ({"age": 85, "lymphoma": 1, "cirrhosis": 1}, 0, 24 + 13),
        ({"AIDS": 1, "admission type": "elective surgery"}, 0, 0),
    ],
)
def test_apache3_rules(change, aps, others):
    table = scored("apache3", APACHE_NORMAL, change)
    assert table.select("aps", "score").row(0) == (aps, aps + others)


def test_apache4_examples():
    first = {"age": 67, "HR": 160, "RR": 35}
    second = {"age": 66, "hours before ICU (minutes)": 23, "immunosuppression": 1, "HR": 160}
    second |= {"PaO2 (mmHg)": 120, "FiO2 (%)": 40, "GCS eyes": 2, "GCS motor": 5, "GCS verbal": 4}
    second |= {"RR": 35, "BUN (mg/dL)": 50}
    graft, infarct = ({"APACHE IV diagnosis": code} for code in ("S-CABG", "AMI:1"))
    table = scored("apache4", APACHE_NORMAL, first, second, graft, infarct)
    assert table["aps"][:2].to_list() == [26, 45]
    assert table["risk"][:2].to_list() == pytest.approx([0.032780, 0.137911], abs=1e-6)
    assert table["risk"][2:].to_list() == [None, None]
    assert "bypass grafts" in table["note"][2]
    assert "thrombolysis" in table["note"][3]


def test_a_total_gcs_cannot_stand_for_apaches_three_parts():
    row = {key: value for key, value in APACHE_NORMAL.items() if not key.startswith("GCS")}
    result = icurisk.score("apache4", pl.DataFrame([row | {"GCS": 8}]))
    assert (result["flow"]["partial"], result.table["risk"].item()) == (["gcs"], None)


def test_mpm2_examples():
    ill = {"age": 70, "admission type": "medical", "ventilated": 1}
    both = {"acute renal failure": 1, "chronic renal failure": 1}
    table = scored("mpm2", MPM_NORMAL, {}, ill | {"SBP": 85}, both, {"age": None})
    assert table["risk"][:2].to_list() == pytest.approx([0.019080, 0.429189], abs=1e-6)
    assert table["renal_failure_points"][2] == 1.4821
    assert table.select("risk", "note").row(3) == (None, "the equation needs age")
    later = scored("mpm2-24h", MPM_NORMAL, ill | {"vasoactive drugs": 1})
    assert later["risk"].item() == pytest.approx(0.269030, abs=1e-6)


@pytest.mark.parametrize("name", ["mpm2", "mpm2-24h"])
def test_mpm2_gives_no_risk_to_the_groups_that_its_authors_left_out(name):
    usual = {"icu_type": "MICU", "Burns": 0, "surgery site": "other", "vasoactive drugs": 0}
    groups = [{"icu_type": "CCU"}, {"icu_type": "CVICU"}, {"surgery site": "CABG"}, {"Burns": 1}]
    table = scored(name, MPM_NORMAL | usual, {}, *groups)
    assert (table["score"].count(), table["risk"].count()) == (5, 1)
    assert [note.split()[1] for note in table["note"][1:]] == [
        "coronary",
        "cardiac",
        "cardiac",
        "burns",
    ]


@pytest.mark.parametrize(
    ("header", "score"),
    [
        ("Saps3Points", "saps3"),
        ("SAPS III", "saps3"),
        ("SAPSII", "saps2"),
        ("saps_ii_score", "saps2"),
        ("APACHE_IV", "apache4"),
        ("apacheIII", "apache3"),
        ("SofaScore", "sofa"),
        ("sapsScore", None),
    ],
)
def test_a_header_names_its_score(header, score):
    assert score_in_header(header) == score


def test_the_saps3_equation_gives_every_risk_of_orchestra(real_data):
    path = real_data / "tables" / "orchestra.csv"
    options = {"outcome": "HospitalDischargeName", "score": "Saps3Points", "jobs": 1}
    risks = icurisk.predict(icurisk.train(path, model="saps3", **options).model, path).table["risk"]
    stored = pl.read_csv(path)["Saps3DeathProbabilityStandardEquation"]
    assert risks.count() == 13_709
    assert (100 * risks - stored).abs().max() <= 0.005 + 1e-9


def test_apache_equals_what_eicu_stores(real_data):
    folder = real_data / "eicu-demo"
    stored = pl.read_csv(folder / "apachePatientResult.csv.gz", infer_schema_length=None)
    ours = icurisk.score("apache4", folder).table.cast({"stay_id": int})
    both = stored.filter(pl.col("apachescore") >= 0, apacheversion="IV").join(
        ours, left_on="patientunitstayid", right_on="stay_id"
    )
    assert both.height == 1797
    assert ours["score"].count() == 2205
    assert both["aps"].equals(both["acutephysiologyscore"])
    assert both["score"].equals(both["apachescore"])

    given = pl.read_csv(folder / "apachePredVar.csv.gz", infer_schema_length=None)
    given = given.filter(pl.col("age").is_not_null(), pl.col("admitdiagnosis") != "S-CABG")
    compared = both.filter(pl.col("predictedhospitalmortality") > 0).join(
        given, on="patientunitstayid", how="semi"
    )
    gaps = logit(compared["risk"].to_numpy()) - logit(
        compared["predictedhospitalmortality"].to_numpy()
    )
    assert compared.height == 1583
    assert np.sum(np.abs(gaps) < 0.001) >= 1524
