import polars as pl
import pytest

from icurisk.errors import InputError

CLIF = {
    "clif_patient": "patient_id,sex_category,death_dttm\n007,Female,2021-05-01 00:00:00\nb,Male,",
    "clif_hospitalization": """patient_id,hospitalization_id,admission_dttm,discharge_dttm,\
age_at_admission,discharge_category
    007,A,2021-01-01 06:00:00+00:00,2021-01-09 06:00:00+00:00,70,Missing
    b,B,2021-01-01 06:00:00+00:00,,50,Still Admitted""",
    "clif_adt": """hospitalization_id,hospital_id,in_dttm,out_dttm,location_category,location_type
    A,North,2021-01-01 09:00:00+01:00,2021-01-02 08:00:00+00:00,ICU,medical_icu
    A,North,2021-01-02 08:00:00+00:00,,icu,surgical_icu
    A,North,2021-01-04 08:00:00+00:00,2021-01-09 06:00:00+00:00,ward,
    B,South,2021-01-01 08:00:00+00:00,,icu,general_icu""",
    "clif_vitals": """hospitalization_id,recorded_dttm,vital_category,vital_value
    A,2021-01-01 06:30:00+00:00,weight_kg,50
    B,2021-01-04 08:00:00+00:00,heart_rate,90""",
}
MEDS = """subject_id,time,code,numeric_value
    1,,GENDER//F,
    1,1950-01-01 00:00:00,MEDS_BIRTH,
    1,2020-01-01 06:00:00,HOSPITAL_ADMISSION//EMERGENCY,
    1,2020-01-01 08:00:00,ICU_ADMISSION//MICU,
    1,2020-01-01 08:00:00,ICU_ADMISSION_WEIGHT,80
    1,2020-01-01 09:00:00,LOINC/8867-4,88
    1,2020-01-01 09:00:00,LAB//Creatinine//umol/L,88.4
    1,2020-01-01 09:00:00,LAB//LOCAL7//mmol/L,140
    1,2020-01-01 09:00:00,LAB//220045//bpm,33
    1,2020-01-01 09:00:00,MEDICATION//Potassium,4
    1,2020-01-02 08:00:00,ICU_DISCHARGE//MICU,
    1,2020-01-02 08:00:00,ICU_ADMISSION//SICU,
    1,2020-01-04 08:00:00,ICU_DISCHARGE//SICU,
    1,2020-01-09 08:00:00,HOSPITAL_DISCHARGE//HOME,
    1,2020-05-01 06:00:00,HOSPITAL_ADMISSION//EMERGENCY,
    1,2020-05-01 08:00:00,ICU_ADMISSION//CCU,
    1,2020-05-02 08:00:00,ICU_DISCHARGE//CCU,
    1,2020-05-02 08:00:00,HOSPITAL_DISCHARGE//Expired//Death,
    1,2020-05-02 08:00:00,MEDS_DEATH,
    2,2020-01-01 06:00:00,HOSPITAL_ADMISSION//EMERGENCY,
    2,2020-01-01 08:00:00,ICU_ADMISSION//MICU,
    2,2020-01-01 18:00:00,LOINC/8867-4,70"""


def test_clif_stays(read):
    columns = ("stay_id", "patient_id", "site", "icu_type", "hours_observed", "ongoing", "died")
    assert read(CLIF).stays.select(columns).rows() == [
        ("A-1", "007", "North", "medical", 72, False, False),
        ("B-1", "b", "South", "general_icu", 72, True, None),
    ]


def test_clif_events(read, series):
    cohort = read(
        CLIF
        | {
            "clif_labs": """hospitalization_id,lab_collect_dttm,lab_category,lab_value_numeric,\
reference_unit
            A,2021-01-01 09:00:00,troponin_t,50,ng/L
            A,2021-01-01 09:00:00,wbc,9,"10^3/µL\t"
            A,2021-01-01 09:00:00,po2_venous,40,mmHg""",
            "clif_patient_assessments": """hospitalization_id,recorded_dttm,assessment_category,\
numerical_value
            A,2021-01-01 09:00:00,gcs_total,15
            A,2021-01-01 09:00:00,gcs_eye,2
            A,2021-01-01 09:00:00,gcs_motor,4
            A,2021-01-01 09:00:00,gcs_verbal,0
            A,2021-01-02 09:00:00,gcs_total,14""",
            "clif_respiratory_support": """hospitalization_id,recorded_dttm,device_category,fio2_set
            A,2021-01-01 09:00:00,IMV,0.6
            A,2021-01-01 10:00:00,High Flow NC,""",
            "clif_medication_admin_continuous": """hospitalization_id,admin_dttm,med_category,\
med_dose,med_dose_unit,mar_action_category
            A,2021-01-01 08:30:00,norepinephrine,5,mcg/min,start
            A,2021-01-01 10:30:00,norepinephrine,5,mcg/min,stop
            A,2021-01-01 10:30:00,norepinephrine,0.2,mcg/kg/min,start
            A,2021-01-01 11:15:00,norepinephrine,0.2,mcg/kg/min,stop""",
        }
    )
    assert series(cohort, "Weight") == [(0, 50)]
    assert (series(cohort, "TroponinT"), series(cohort, "WBC")) == ([(1, 0.05)], [(1, 9)])
    assert series(cohort, "GCS") == [(1, 7), (25, 14)]
    assert (series(cohort, "MechVent"), series(cohort, "FiO2")) == ([(1, 1)], [(1, 0.6)])
    doses = [(0.5, 0.1), (1, 0.1), (2, 0.1), (2.5, 0.2), (3, 0.2)]
    assert series(cohort, "Norepinephrine") == doses


def test_meds_of_any_hospital(read, series, tmp_path):
    (tmp_path / "metadata").mkdir()
    codes = pl.DataFrame({"code": ["LAB//LOCAL7//mmol/L"], "parent_codes": [["LOINC/2951-2"]]})
    codes.write_parquet(tmp_path / "metadata" / "codes.parquet")
    cohort = read({"data/0": MEDS})
    columns = ("admission_id", "icu_type", "hours_observed", "ongoing", "died", "age", "sex")
    assert cohort.stays.select(columns).rows() == [
        ("1-1", "medical", 72, False, False, 70, "female"),
        ("1-2", "coronary", 24, False, True, 70, "female"),
        ("2-1", "medical", 10, True, None, None, None),
    ]
    found = {name: series(cohort, name) for name in ("HR", "Creatinine", "Na", "K")}
    assert found == {"HR": [(1, 88)], "Creatinine": [(1, 1)], "Na": [(1, 140)], "K": []}


def test_meds_with_its_own_codes_for_stays(read):
    own = {"data/0": MEDS.replace("ICU_", "ITS_")}
    with pytest.raises(InputError, match=r"no code starts an ICU stay.*ITS_ADMISSION"):
        read(own)
    cohort = read(own, date="ITS_ADMISSION", stays={"discharged": "ITS_DISCHARGE"})
    assert cohort.stays["hours_observed"].to_list() == [72, 24, 10]


def test_a_venous_gas_that_is_also_filed_as_arterial_is_left_out(read, series):
    rows = {"09": (7.31, 7.31, 40), "10": (7.4, 7.36, 95)}  # A copy, and a true pair.
    lines = [
        f"A,2021-01-01 {hour}:00:00,{name},{value}"
        for hour, values in rows.items()
        for name, value in zip(("ph_arterial", "ph_venous", "po2_arterial"), values, strict=True)
    ]
    header = "hospitalization_id,lab_collect_dttm,lab_category,lab_value_numeric"
    cohort = read(CLIF | {"clif_labs": "\n".join([header, *lines])})
    assert (series(cohort, "pH"), series(cohort, "PaO2")) == ([(2, 7.4)], [(2, 95)])
    assert cohort.unread["arterial blood gases that repeat a venous one"] == 2
    assert not cohort.events["variable"].cast(pl.String).str.contains("venous").any()


def test_stray_marks_lose_no_stay_and_split_no_site(read):
    adt = CLIF["clif_adt"].replace(",icu,general", ",ICU.,general").replace("South", " North\u00a0")
    assert read(CLIF | {"clif_adt": adt}).stays["site"].to_list() == ["North", "North"]
