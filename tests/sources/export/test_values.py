import pytest

from icurisk.errors import InputError


def variables(*lines):
    return "[variables]\n" + "\n".join(lines)


def test_names_and_mixed_units_become_the_dictionarys(export):
    export.read(
        *("Bilirubin,102.6,umol/L", "total bilirubin,2,mg/dl", "NA,140,mmol/L", "Urea,10,mmol/L"),
        *("Urea,120,mg/dL", "TropT,<0.01,ng/mL", "GCS,14,score", "base_excess,-6,mEq/L"),
        *("Urine,0,mL", "Urine,30,mL", "Urine,40,mL", "Ventilated,yes,", "Ventilated,no,"),
    )
    assert export.values("Bilirubin") == [6, 2]
    assert export.values("BUN") == [28, 56]
    assert export.values("TroponinT") == [pytest.approx(0.01)]
    assert export.values("Urine") == [0, 30, 40]
    assert [export.values(n) for n in ("Na", "GCS", "BaseExcess")] == [[140], [14], [-6]]
    assert export.values("MechVent") == [1]


def test_a_mapping_gives_names_units_and_codes(export):
    mapping = variables(
        'krea = { variable = "Creatinine", unit = "µmol/L" }',
        'Harnstoff = { variable = "BUN", codes = { "mg/dl" = "mg/dL urea" } }',
        'Augen = { variable = "GCSEyes" }',
        'Motorik = { variable = "GCSMotor" }',
        'Sprache = { variable = "GCSVerbal", codes = { Tubus = 1, "n.b." = "" } }',
        'Modus = { variable = "MechVent", codes = { SIMV = "yes", spontan = "no" } }',
        'Bett = { variable = "" }',
    )
    cohort = export.read(
        *("Krea,176.8,", "Harnstoff,60,mg/dl", "Augen,1,", "Motorik,1,", "Sprache,tubus,"),
        *("Sprache,n.b.,", "Modus,SIMV,", "Modus,spontan,", "Bett,12,"),
        mapping=mapping,
    )
    found = dict(cohort.events.select("variable", "value").rows())
    assert found == {"Creatinine": 2, "BUN": 28, "GCS": 3, "MechVent": 1}
    assert cohort.unread == {"events that the mapping leaves out": 1, "events without a value": 1}


def test_own_variables_stand_as_they_are_and_every_other_row_is_counted(export):
    cohort = export.read(
        *("CRP,120,mg/L", "crp,80,mg/l", "Rhythm,sinus,", "K,haemolysed,", "K,,", ",3,"),
        *("z,2024-03-01 11:00,K,4,mmol/L", "a,,K,4,mmol/L"),
    )
    assert export.values("CRP") == [120, 80]
    assert cohort.events.height + sum(cohort.unread.values()) == 8
    assert cohort.unread["events of unknown stays"] == 1


def test_the_mapping_mends_a_unit_that_cannot_be_right(export):
    export.read(
        *["Temp,98.6,°C"] * 3, mapping=variables('Temp = { variable = "Temp", unit = "F" }')
    )
    assert export.values("Temp") == [37]


def test_one_slip_is_left_for_cleaning_to_count(export):
    export.read("Temp,37,°C", "Temp,98.9,°C", "Temp,38,°C", "HR,80,")
    assert (export.values("Temp"), export.values("HR")) == ([37, 98.9, 38], [80])


@pytest.mark.parametrize(
    ("events", "mapping", "message"),
    [
        (["Temp,98.6,°C"] * 3, "", r"events.csv, variable 'Temp' \(from row 2\).* look like °F"),
        (["HR,80,", "Glucose,5,mol/kg"], "", "row 3.*the unit 'mol/kg' cannot be converted"),
        (["Bilirubin,20,"], "", "without a unit, which could be in mg/dL or µmol/L"),
        (["Norepinephrine,1,"], "", "without a unit, which could be in µg/kg/min or another"),
        (["Temp,98.6,"], "", "without a unit, which could be in °F"),
        (["CRP,1,mg/L", "CRP,1,mg/dL"], "", "'CRP'.* comes in mg/L, mg/dL"),
        (["B,20,umol/L"], 'B = { variable = "Bilirubin", unit = "mg/dL" }', "the mapping says mg"),
        (["S,140,"], 'S = { variable = "Sodum" }', "Did you mean 'Na'"),
        (["S,140,"], 'S = { variable = "Na", units = "mmol/L" }', "no such key"),
        (["GCS,good,"] * 5, "", "'good' is not a number, like many values of GCS"),
        ([",80,"], "", "holds no event that can be read .1 events without a variable"),
        (["x,2024-03-01 11:00,HR,80,"], "", "row 2, column 'stay_id': 'x' is not a stay"),
    ],
)
def test_what_cannot_be_read_safely_names_its_place(export, events, mapping, message):
    with pytest.raises(InputError, match=message):
        export.read(*events, mapping=variables(mapping))
