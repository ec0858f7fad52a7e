"""The five scores from a table of values or of points."""

import numpy as np
import polars as pl
import pytest
from running import icurisk_command, icurisk_process

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.scores.catalogue import score_names
from icurisk.scores.points_table import points_table

_ = None
# B and C are patients 1 and 2 of Table 4 in Lancet Respir Med 2015;3:42.
EXAMPLES = {
    "patient": ["A", "B", "C", "D", "E"],
    "age": [39, 40, 80, 74.9, 67],
    "hr_min": [70, 120, 100, 38, 69.5],
    "hr_max": [119, 120, 100, 165, 110],
    "Lowest systolic BP": [100, 95, 85, 60, 105],
    "Highest systolic BP": [199, 95, 85, 205, 200],
    "temp_min": [38.9, 35.5, 38, 36, 37.2],
    "temp_max": [38.9, 35.5, 38, 39, 37.2],
    "PaO2/FiO2 (mmHg)": [_, 300, 200, 100, 150],
    "ventilated": ["no", "yes", "yes", "yes", "no"],
    "urine_ml": [1000, 700, 700, 500, 200],
    "urine_hours": [24, 24, 24, 72, 8],
    "BUN [mg/dL]": [27.9, _, _, 83.5, _],
    "urea_mmol_l": [_, 7, 10, _, _],
    "wbc_min": [1.0, 9, 19, 0.9, _],
    "wbc_max": [19.9, 9, 19, 25, _],
    "potassium_min": [3.0, 4, 4.8, 5, 2.9],
    "potassium_max": [4.9, 4, 4.8, 5, 2.9],
    "sodium_min": [125, 142, 142, 124, 145],
    "sodium_max": [144, 142, 142, 146, 145],
    "bicarbonate": [20, 18, 18, 15, _],
    "bilirubin (mg/dL)": [3.9, 0.8, 0.8, _, _],
    "bilirubin (µmol/L)": [_, _, _, 68.4, _],
    "GCS": [14, 8, 14, 11, 10],
    "metastatic cancer": [0, 0, 0, 1, 0],
    "haematologic malignancy": [0, 0, 0, 1, 0],
    "AIDS": [0, 0, 0, 0, 0],
    "admission type": ["Scheduled surgical", "emergency surgery", "medical", "medical", "medical"],
}
GIVITI_POINTS = {
    "age": "age",
    "HR": "heart_rate",
    "BP": "systolic_pressure",
    "temp": "temperature",
    "paFiIfVent": "oxygenation",
    "urine": "urine",
    "urea": "urea",
    "WBC": "white_cells",
    "potassium": "K",
    "sodium": "sodium",
    "HCO3": "bicarbonate",
    "bili": "bilirubin",
    "gcs": "gcs",
    "chronic": "chronic_disease",
    "adm": "admission_type",
}


def examples():
    return pl.DataFrame(EXAMPLES, strict=False)


def points(name, item, columns, **options):
    table = icurisk.score(name, pl.DataFrame(columns, strict=False), **options).table
    return table[f"{item}_points"].to_list()


def test_the_worked_examples():
    table = icurisk.score("saps2", examples(), id="patient").table
    assert table["score"].to_list() == [0, 50, 48, 109, 37]
    risks = [0.000425, 0.460662, 0.414604, 0.993015, 0.196366]
    assert table["risk"].to_list() == pytest.approx(risks, abs=5e-7)
    assert table["missing_items"].to_list() == [
        *[None] * 4,
        "urea;white_cells;bicarbonate;bilirubin",
    ]
    assert table.select("^.*_points$").row(3) == (15, 11, 13, 3, 9, 4, 6, 12, 3, 5, 3, 4, 5, 10, 6)
    for row in range(5):
        alone = icurisk.score("SAPS II", examples()[row], id="patient").table
        assert alone.equals(table[row])


def test_the_command_reads_a_european_file_without_heavy_imports(tmp_path):
    source, out = tmp_path / "stays.csv", tmp_path / "scores.csv"
    examples().write_csv(source, separator=";", decimal_comma=True)
    report = "import sys; print({'sklearn', 'scipy', 'matplotlib', 'jax'} & set(sys.modules))"
    done = icurisk_process("score", "saps2", source, "--id", "patient", "--out", out, after=report)
    assert done.stdout.endswith("set()\n"), done.stderr
    written = pl.read_csv(out)
    assert written.columns[:5] == ["stay_id", "score", "risk", "missing_items", "age_points"]
    assert written["score"].to_list() == [0, 50, 48, 109, 37]
    assert icurisk_command("score", "saps2", source, "--out", source).exit_code == 2


def test_giviti_is_reproduced_from_its_points(real_data):
    path = real_data / "tables" / "giviti-saps2.csv"
    mapping = {f"{c}_NUM": {"variable": item, "points": True} for c, item in GIVITI_POINTS.items()}
    table, theirs = icurisk.score("saps2", path, variables=mapping).table, pl.read_csv(path)
    assert table["score"].to_list() == theirs["sapsScore"].to_list()
    np.testing.assert_allclose(table["risk"], theirs["probSaps"], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "item", "columns", "expected"),
    [
        ("saps2", "urea", {"BUN (mg/dL)": [83, 83.5, 84]}, [6, 6, 10]),
        ("saps2", "urea", {"urea (g/L)": [0.59, 0.6, 1.8]}, [0, 6, 10]),
        ("saps2", "urea", {"urea (mg/dL)": [59, 60, 180]}, [0, 6, 10]),
        ("saps2", "bilirubin", {"bilirubin_umol_l": [68.3, 68.4, 102.6]}, [0, 4, 9]),
        ("saps2", "temperature", {"temp (°F)": [102.1, 102.2]}, [0, 3]),
        ("saps2", "urine", {"urine (L/day)": [0, 0.5, 1, 12]}, [11, 4, 0, 0]),
        ("saps2", "urine", {"urine_ml": [3200, 10], "urine_irrigant": [3000, 50]}, [11, 11]),
        ("saps2", "white_cells", {"WBC": ["<1", "1", ">20"]}, [12, 0, 3]),
        ("saps2", "oxygenation", {"PaO2_mmHg": [55], "FiO2": [0.55], "vent": [1]}, [9]),
        (
            "saps2",
            "oxygenation",
            {"PaO2_mmHg": [55], "FiO2 (%)": [55], "vent": [0], "CPAP": [1]},
            [9],
        ),
        ("saps2", "oxygenation", {"PF (kPa)": [13.2, 13.3, 26.6], "vent": [1] * 3}, [11, 9, 6]),
        ("saps2", "oxygenation", {"PF (mmHg)": [90, 90, _], "vent": [0, _, 1]}, [0, _, _]),
        ("saps1", "urea", {"urea (mmol/L)": [3.4, 3.5, 7.4, 7.5]}, [1, 0, 0, 1]),
        ("saps1", "glucose", {"glucose (mg/dL)": [27, 250.2, 251]}, [4, 0, 1]),
        ("saps1", "respiratory_rate", {"RR": [55, 55, 14], "vent": [1, 0, 1]}, [3, 4, 3]),
        ("apache2", "gcs", {"GCS": [3, 9, 15]}, [12, 6, 0]),
        ("apache2", "acid_base", {"pH": [7.4, _, 7.15], "HCO3": [10, 10, 24]}, [0, 4, 3]),
        ("apache2", "creatinine", {"crea (mg/dL)": [2, 2], "acute renal failure": [0, 1]}, [3, 6]),
        (
            "apache2",
            "oxygenation",
            {"PaO2_mmHg": [70, 71, 70, 70], "FiO2": [0.3, 0.3, 0.5, 1], "PaCO2_mmHg": [40] * 4},
            [1, 0, 2, 4],
        ),
        ("sofa", "liver", {"bilirubin (µmol/L)": [19, 20, 33, 204, 205]}, [0, 1, 2, 3, 4]),
        ("sofa", "kidneys", {"crea (µmol/L)": [109, 171, 50], "urine_ml": [_, _, 499]}, [0, 2, 3]),
        (
            "sofa",
            "respiration",
            {"PF (mmHg)": [90, 90, 250, 400], "vent": [0, 1, 1, 1]},
            [2, 4, 2, 0],
        ),
        (
            "sofa",
            "circulation",
            {"MAP": [69, 80, 80, 80], "dopamine (mcg/kg/min)": [0, 0, 5, 5.1]},
            [1, 0, 2, 3],
        ),
        ("sofa", "circulation", {"MAP": [80, 80], "noradrenaline_ug_kg_min": [0.1, 0.11]}, [3, 4]),
        ("sofa", "kidneys", {"crea (mg/dL)": [1.2, _], "crea (µmol/L)": [_, 60]}, [1, 0]),
        ("saps2", "age", {"Age (yrs)": [39, 40]}, [0, 7]),
        ("oasis", "age", {"age": [23, 53.5, 89, 90]}, [0, 3, 9, 7]),
        ("oasis", "heart_rate", {"HR": [88, 89, 125, 126]}, [0, 1, 3, 6]),
        ("oasis", "temperature", {"temp_min": [33, 33], "temp_max": [34, 36.5]}, [4, 3]),
        ("oasis", "stay_before_icu", {"hours before ICU": [0, 23, 24, 312]}, [5, 0, 0, 1]),
    ],
)
def test_bands_cutoffs_and_units(name, item, columns, expected):
    assert points(name, item, columns) == expected


def test_own_names_units_and_codes():
    mapping = {
        "Harnstoff": {"variable": "Urea", "unit": "mg/dL"},
        "Aufnahme": {
            "variable": "AdmissionType",
            "codes": {"1": "medical", "2": "elective surgery"},
        },
    }
    columns = {"harnstoff": [60, 30], "Aufnahme": [1, 2], "urea": ["high", "low"]}
    assert points("saps2", "urea", columns, variables=mapping) == [6, 0]
    assert points("saps2", "admission_type", columns, variables=mapping) == [6, 0]
    with pytest.raises(InputError, match=r"row 1.*'3' is none of.*codes"):
        points("saps2", "urea", {"Harnstoff": [60], "Aufnahme": [3]}, variables=mapping)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"bilirubin": [12, 20]}, "'bilirubin': has values without a unit.* mg/dL or µmol/L"),
        ({"temp": [98.1, 98.9, 100.4]}, "without a unit, which could be in °F"),
        ({"temp (°C)": [98.1]}, "cannot be Temperature in °C. They look like °F"),
        ({"GCS (motor)": [6]}, "unit 'motor' cannot be converted"),
        ({"WBC": [9000, 12000]}, "could be in /µL"),
        ({"temp (K)": [310]}, "unit 'K' cannot be converted"),
        ({"HR": ["80", "fast"]}, "row 2, column 'HR': 'fast' is not a number"),
        ({"gcs_points": [15]}, "15 cannot be SAPS II points for gcs"),
        ({"shoe": [42]}, "holds no SAPS II item"),
    ],
)
def test_what_cannot_be_scored_says_why(columns, message):
    with pytest.raises(InputError, match=message):
        icurisk.score("saps2", pl.DataFrame(columns))


def test_a_vasopressor_that_was_given_is_not_taken_for_a_dose_of_one():
    with pytest.raises(InputError, match="'noradrenaline': has values without a unit"):
        icurisk.score("sofa", pl.DataFrame({"MAP": [80, 80], "noradrenaline": [0, 1]}))


def test_every_column_whose_unit_is_unclear_is_named_at_once():
    rates = pl.DataFrame({"urine": [80], "crea": [0.08], "PF": [300]})
    with pytest.raises(InputError, match=r"'urine'.*without a unit.*\n.*'crea'.*without a unit"):
        icurisk.score("sofa", rates)
    assert points("sofa", "respiration", {"PF": [300]}) == [1]


def test_misspelt_names_get_a_suggestion():
    with pytest.raises(UsageError, match="Did you mean 'apache2'"):
        icurisk.score("apach2", examples())
    for meaning, hint in (
        ({"variable": "Bilirubine"}, "Bilirubin"),
        ({"variable": "gsc", "points": True}, "gcs"),
    ):
        with pytest.raises(UsageError, match=f"Did you mean '{hint}'"):
            icurisk.score("saps2", pl.DataFrame({"x": [0]}), variables={"x": meaning})


def test_one_impossible_value_is_dropped_and_counted():
    result = icurisk.score(
        "saps2", pl.DataFrame({"temp": [37, 98.9, 39.5], "age": [50] * 3}, strict=False)
    )
    assert result.table["temperature_points"].to_list() == [0, None, 3]
    assert result["flow"]["dropped"] == {"implausible temp": 1}


@pytest.mark.parametrize(
    ("change", "item"),
    [
        (lambda frame: frame.drop("admission type"), "admission_type"),
        (lambda frame: frame.drop("ventilated"), "oxygenation"),
        (lambda frame: frame.drop("PaO2/FiO2 (mmHg)"), "oxygenation"),
        (lambda frame: frame.drop("AIDS"), "chronic_disease"),
        (lambda frame: pl.concat([frame] * 6).with_columns(GCS=None), "gcs"),
    ],
)
def test_a_partial_score_gets_no_published_risk(change, item):
    result = icurisk.score("saps2", change(examples()))
    assert result["flow"]["partial"] == [item]
    assert result.table["risk"].is_null().all()
    assert result.table["note"].str.contains(f"partial .no {item}").all()
    assert not result.table["score"].has_nulls()


def test_stays_that_the_equation_does_not_suit():
    more = pl.DataFrame({"patient": ["nothing", "little"], "age": [None, 90.0]})
    child = examples()[1].with_columns(patient=pl.lit("child"), age=9.0)
    table = icurisk.score("saps2", pl.concat([examples(), more, child], how="diagonal")).table[5:]
    assert table.select("score", "risk", "note").rows() == [
        (None, None, "no item was measured"),
        (18, None, "more than half of the items are missing"),
        (43, None, "aged under 18"),
    ]


def given_points(name, totals):
    """A table of points per item that add up to each of `totals`."""
    table, rows = points_table(name), []
    for total in totals:
        sums = {0: []}
        for item in table.items:
            sums = {
                s + p: [*own, p] for s, own in sums.items() for p in table.possible_points(item)
            }
        rows.append(sums[total])
    return pl.DataFrame(rows, [f"{item}_points" for item in table.items], orient="row")


def test_apache_needs_a_diagnostic_weight():
    frame = given_points("apache2", [10, 20, 30, 20, 20])
    result = icurisk.score("apache2", frame)
    assert result.table["risk"].is_null().all()
    assert "needs a diagnostic weight and the admission type" in result.table["note"][0]

    frame = frame.with_columns(
        diagnostic_weight=pl.Series([0, 0, 0, -0.603, None], dtype=pl.Float64),
        admission_type=pl.Series([*["medical"] * 3, "emergency surgery", "medical"]),
    )
    table = icurisk.score("apache2", frame).table
    assert table["risk"][:4].to_list() == pytest.approx(
        [0.113347, 0.35503, 0.703287, 0.35503], abs=1e-6
    )
    assert table.select("risk", "note").row(4) == (None, "the equation needs a diagnostic weight")


def test_the_other_equations():
    risk = icurisk.score("oasis", given_points("oasis", [35])).table["risk"][0]
    assert risk == pytest.approx(0.152892, abs=1e-6)
    table = icurisk.score("sofa", given_points("sofa", [9])).table
    assert table.select("score", "risk").row(0) == (9, None)
    assert "no published mortality equation" in table["note"][0]


@pytest.mark.parametrize("name", score_names())
def test_the_output_reads_back_as_points(name):
    table = points_table(name)
    ends = {f"{item}_points": table.possible_points(item) for item in table.items}
    given = pl.DataFrame({header: [own[0], own[-1]] for header, own in ends.items()}, strict=False)
    first = icurisk.score(name, given).table
    assert first["score"].to_list() == pytest.approx([table.lowest, table.highest])
    assert icurisk.score(name, first).table.equals(first)
