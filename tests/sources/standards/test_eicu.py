import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.sources.reading import read_cohort
from icurisk.spec import ReadingOptions
from icurisk.validation.audit.admissions import first_stays
from icurisk.validation.risk_column import risk_dataset

HEADER = (
    "patientunitstayid,patienthealthsystemstayid,uniquepid,hospitalid,age,gender,unittype,"
    "unitstaytype,unitvisitnumber,hospitaladmitoffset,unitdischargeoffset,unitdischargestatus,"
    "hospitaldischargeoffset,hospitaldischargestatus,admissionheight,admissionweight"
)
ONE = {"patient": f"{HEADER}\n7,70,a,5,> 89,Female,MICU,admit,1,-90,3000,Alive,6000,Alive,170,80"}


def test_stays_are_ordered_within_an_admission_and_step_down_is_no_icu(read):
    cohort = read(
        {
            "patient": f"""{HEADER}
            1,70,a,5,60,Male,MICU,readmit,3,-9000,3000,Expired,3100,Expired,,
            2,70,a,5,60,Male,MICU,stepdown/other,2,-3060,5940,Alive,9040,Expired,,
            3,70,a,5,60,Male,CTICU,admit,1,-60,3000,Alive,12040,Expired,,
            4,80,b,6,> 89,,Med-Surg ICU,admit,1,5,3000,Alive,4000,,,"""
        }
    )
    columns = ("stay_id", "site", "age", "earlier_stays", "hours_before_icu", "died", "icu_type")
    assert cohort.stays.filter(~pl.col("step_down")).select(columns).rows() == [
        ("3", "5", 60, 0, 1, True, "cardiac surgery"),
        ("1", "5", 60, 1, 150, True, "medical"),
        ("4", "6", 91, 0, 0, None, "Med-Surg ICU"),
    ]
    assert cohort.stays["death_hours"][2] == 50
    assert cohort.stays.filter("step_down")["stay_id"].to_list() == ["2"]


def test_monitor_and_nurse_charting(read, series):
    cohort = read(
        ONE
        | {
            "vitalPeriodic": """patientunitstayid,observationoffset,heartrate,sao2,temperature
            7,30,80,97,98.6
            7,60,,,37.5
            7,90,82,,55
            8,90,82,,""",
            "nurseCharting": """patientunitstayid,nursingchartoffset,nursingchartcelltypevallabel,\
nursingchartcelltypevalname,nursingchartvalue
            7,60,Glasgow coma score,Eyes,3
            7,60,Glasgow coma score,Motor,5
            7,60,Glasgow coma score,Verbal,4
            7,120,Glasgow coma score,GCS Total,Unable to score due to medication
            7,120,Non-Invasive BP,Non-Invasive BP Mean,71
            7,120,O2 Admin Device,O2 Admin Device,ventilator
            7,120,Pain Score/Goal,Pain Score,3""",
        }
    )
    assert series(cohort, "HR") == [(0.5, 80), (1.5, 82)]
    assert series(cohort, "SpO2") == [(0.5, 97)]
    assert series(cohort, "Temp") == [(0.5, 37), (1, 37.5)]
    assert series(cohort, "GCS") == [(1, 12)]
    assert series(cohort, "NIMAP") == [(2, 71)]
    assert series(cohort, "MechVent") == [(2, 1)]
    assert series(cohort, "Weight") == [(0, 80)]
    assert cohort.unread == {
        "Temp values that fit neither °C nor °F": 1,
        "events of unknown stays": 1,
        "events without a number": 1,
        "rows of variables that the dictionary lacks": 1,
    }


def test_labs_oxygen_urine_and_doses(read, series):
    path = "flowsheet|Flowsheet Cell Labels|I&O"
    cohort = read(
        ONE
        | {
            "lab": """patientunitstayid,labresultoffset,labname,labresult,labresulttext,\
labresultrevisedoffset
            7,-60,potassium,7.9,7.9,-30
            7,-60,potassium,4.1,4.1,20
            7,60,Base Deficit,6,6,60
            7,60,troponin - I,,<0.02,60""",
            "respiratoryCharting": """patientunitstayid,respchartoffset,respchartvaluelabel,\
respchartvalue
            7,60,FiO2,40%
            7,120,FiO2,0.5
            7,180,FiO2,4
            7,60,PEEP,5
            7,120,PEEP,0""",
            "intakeOutput": f"""patientunitstayid,intakeoutputoffset,cellpath,cellvaluenumeric
            7,60,{path}|Output (ml)|Urine,120
            7,60,{path}|Output (ml)|Urine Count,1
            7,60,{path}|Intake (ml)|Foley irrigation,500""",
            "infusionDrug": """patientunitstayid,infusionoffset,drugname,drugrate
            7,60,Norepinephrine (mcg/min),8
            7,120,Norepinephrine (mcg/kg/min),0.2
            7,180,Norepinephrine (ml/hr),30
            7,180,Phenylephrine (mcg/min),30""",
        }
    )
    assert series(cohort, "K") == [(-1, 4.1)]
    assert series(cohort, "BaseExcess") == [(1, -6)]
    assert series(cohort, "TroponinI") == [(1, 0.02)]
    assert series(cohort, "FiO2") == [(1, 0.4), (2, 0.5)]
    assert series(cohort, "MechVent") == [(1, 1)]
    assert series(cohort, "Urine") == [(1, 120)]
    assert series(cohort, "Norepinephrine") == [(1, 0.1), (2, 0.2)]
    assert series(cohort, "Epinephrine") == []
    assert cohort.unread["doses without a known unit or weight"] == 1


def test_apache_results_are_columns_and_its_values_are_no_events(read, series):
    tables = ONE | {
        "apachePatientResult": """patientunitstayid,apacheversion,predictedhospitalmortality,\
apachescore,acutephysiologyscore
        7,IV,-1,47,23
        7,IVa,3.5E-2,47,23""",
        "apacheApsVar": "patientunitstayid,heartrate,fio2,sodium\n7,140,60,-1",
    }
    cohort = read(tables, risk="apache_iva_risk", incumbent="apache_iv_risk")
    assert cohort.columns.row(0, named=True) == {"apache_iv_risk": None, "apache_iva_risk": 0.035}
    values = cohort.clinical.select(f"apacheapsvar.{c}" for c in ("heartrate", "fio2", "sodium"))
    assert values.row(0) == (140, 0.6, None)
    assert series(cohort, "HR") == []
    with pytest.raises(UsageError, match="Did you mean 'apache_iv"):
        read(tables, risk="apache_iv")


def test_apache_scores_neither_step_down_stays_nor_those_without_its_values(read, tmp_path):
    read(
        {
            "patient": f"""{HEADER}
            1,70,a,5,60,Male,MICU,stepdown/other,1,-60,3000,Alive,9000,Alive,,
            2,70,a,5,60,Male,MICU,admit,2,-3060,3000,Alive,6000,Alive,,
            3,80,b,5,60,Male,MICU,admit,1,-60,3000,Alive,6000,Expired,,""",
            "apacheApsVar": "patientunitstayid,heartrate\n1,140\n2,140",
            "apachePatientResult": """patientunitstayid,apacheversion,apachescore,\
acutephysiologyscore,predictedhospitalmortality
            1,IVa,47,23,0.1
            2,IVa,47,23,0.2
            3,IVa,47,23,0.3""",
        }
    )
    table = icurisk.score("apache4", tmp_path).table
    assert table["score"].is_null().to_list() == [True, False, True]
    assert table["note"][::2].to_list() == [
        "step-down unit",
        "the source has no worst values for it",
    ]
    options = ReadingOptions(risk="apache_iva_risk")
    counted, first = first_stays(risk_dataset(read_cohort(tmp_path, options), options)[0], options)
    assert first.to_list() == [False, True, True]
    assert counted.reasons.to_list() == ["step-down unit", None, None]


def test_a_repeated_stay_and_an_option_without_effect_are_refused(read, tmp_path):
    read(ONE)
    with pytest.raises(UsageError, match="outcome"):
        icurisk.features(tmp_path, outcome="unitdischargestatus")
    with pytest.raises(InputError, match="patientunitstayid 7 occurs twice"):
        read({"patient": ONE["patient"] + "\n" + ONE["patient"].splitlines()[1]})


def test_the_demo(real_data):
    options = ReadingOptions(risk="apache_iva_risk")
    cohort = read_cohort(real_data / "eicu-demo", options, 48)
    stays = cohort.stays
    distinct = [stays[c].n_unique() for c in ("stay_id", "admission_id", "patient_id", "site")]
    assert distinct == [2520, 2174, 1841, 186]
    assert (stays["died"].sum(), stays["died"].null_count()) == (212, 28)
    assert stays["step_down"].sum() == 279
    assert cohort.columns["apache_iva_risk"].count() == 1838 - 155


@pytest.mark.parametrize(("old", "new", "cause"), [("\n", "\r", "lines end"), (",", ";", "commas")])
def test_a_table_that_was_saved_another_way_is_refused(read, tmp_path, old, new, cause):
    rows = (
        "patientunitstayid,labresultoffset,labname,labresult,labresulttext,labmeasurenamesystem,"
        "labresultrevisedoffset,labid\n7,60,sodium,141,141,mmol/L,90,1\n"
    )
    (tmp_path / "lab.csv").write_bytes(rows.replace(old, new).encode())
    with pytest.raises(InputError, match=f"lab.csv.*{cause}"):
        read(ONE)


def test_a_standard_takes_the_time_of_its_export(read):
    cohort = read(ONE, stays={"exported_at": "2024-06-30T08:00:00+02:00"})
    assert f"{cohort.exported_at}" == "2024-06-30 06:00:00"
