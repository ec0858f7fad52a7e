import pytest

from icurisk.feature_sets.eligibility import exclusion_reasons


def test_a_stay_is_described_alike_in_both_versions(mimic):
    if mimic.version == "iv":
        mimic.change("icustays", first_careunit="Medical Intensive Care Unit (MICU)")
    mimic.change("admissions", insurance="Medicare", dischtime=240)
    cohort = mimic.read(subgroups=("insurance",))
    assert cohort.source.layout == f"mimic-{mimic.version}"
    assert cohort.stays.row(0, named=True) == {
        "stay_id": "100",
        "patient_id": "1",
        "admission_id": "10",
        "site": "MICU",
        "age": 60,
        "sex": "female",
        "icu_type": "medical",
        "admission_type": "medical",
        "died": False,
        "hours_before_icu": 5,
        "earlier_stays": 0,
        "hours_observed": 72,
        "hospital_days": 10,
        "neonatal": False,
        "step_down": False,
        "ongoing": False,
        "death_hours": None,
        "died_in_icu": None,
        "survival_days": None,
        "admitted_at": None,
    }
    assert cohort.columns.to_dicts() == [{"insurance": "Medicare"}]


@pytest.mark.parametrize(
    ("born", "age"), [("1850-03-01", 91), ("2132-03-01 00:00:00", 18), ("2132-03-02", 17)]
)
def test_age_is_at_the_last_birthday_and_hidden_over_89(iii, born, age):
    iii.change("patients", dob=born)
    assert iii.read().stays["age"].item() == age


@pytest.mark.parametrize(
    ("admission", "stay", "reason"),
    [
        ({"deathtime": -1}, {}, "died before ICU admission"),
        ({"deathtime": 30}, {}, "died within 48 hours"),
        ({"dischtime": 30}, {}, "died within 48 hours"),
        ({}, {"outtime": 48}, None),
        ({}, {"outtime": 47.9}, "left the ICU within 48 hours"),
        ({}, {"outtime": None}, "length of stay unknown"),
        ({}, {"first_careunit": "NWARD"}, "neonatal unit"),
    ],
)
def test_a_death_with_or_without_its_time_and_who_is_left_out(iii, admission, stay, reason):
    iii.change("admissions", hospital_expire_flag=1, **admission)
    iii.change("icustays", **stay)
    cohort = iii.read()
    assert cohort.stays["died"].item() is True
    assert exclusion_reasons(cohort, 48, keep_short_stays=False).item() == reason


def test_an_empty_flag_is_no_survival(iv):
    iv.change("admissions", hospital_expire_flag=None)
    assert iv.read().stays["died"].item() is None


@pytest.mark.parametrize(
    ("kind", "service", "moved_at", "expected"),
    [
        ("SURGICAL SAME DAY ADMISSION", "CSURG", -1, "scheduled surgical"),
        ("URGENT", "ORTHO", 0, "unscheduled surgical"),
        ("ELECTIVE", "SURG", 1, "medical"),
    ],
)
def test_admission_type_follows_the_service_at_icu_admission(iv, kind, service, moved_at, expected):
    iv.change("admissions", admission_type=kind)
    iv.add("services", transfertime=moved_at, curr_service=service)
    assert iv.read().stays["admission_type"].item() == expected


def test_diagnoses_are_the_admissions_own_or_from_those_that_had_ended(mimic):
    spans = {11: (-900, -800), 12: (-100, 20), 13: (500, 600), 14: (300, -10)}
    for admission, (began, ended) in spans.items():
        mimic.add("admissions", hadm_id=admission, admittime=began, dischtime=ended)
    for admission in (10, *spans):
        code = f"0{admission}9"
        mimic.add("diagnoses_icd", hadm_id=admission, icd9_code=code, icd_code=code)
    mimic.add("icustays", STAY=101, hadm_id=11, intime=-890, outtime=-850)
    cohort = mimic.read()
    assert cohort.diagnoses.rows() == [
        (0, "0109", 9, True),
        (0, "0119", 9, False),
        (1, "0119", 9, True),
    ]
    assert cohort.stays["earlier_stays"].to_list() == [1, 0]
