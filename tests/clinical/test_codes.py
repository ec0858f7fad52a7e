"""LOINC codes, OMOP concept ids and UCUM units are names and units of the dictionary."""

from collections import Counter

import polars as pl
import pytest

from icurisk.clinical.dictionary import dictionary, find_variable


def check_digit(body):
    """LOINC's, which is Luhn's."""
    digits = [int(digit) * (2 - place % 2) for place, digit in enumerate(reversed(body))]
    return -sum(digit // 10 + digit % 10 for digit in digits) % 10


def test_each_code_has_one_meaning_and_the_right_check_digit():
    codes = [str(c) for v in dictionary().values() for c in (*v.loinc, *v.omop, *v.any_blood)]
    assert max(Counter(codes).values()) == 1
    loinc = [code.split("-") for code in codes if "-" in code]
    assert len(loinc) > 60
    assert [body for body, digit in loinc if check_digit(body) != int(digit)] == []


@pytest.mark.parametrize(
    "code", ["2160-0", "LOINC/2160-0", "http://loinc.org|2160-0", "3016723", "3016723.0"]
)
def test_a_code_names_its_variable(code):
    assert find_variable(code) == "Creatinine"


@pytest.mark.parametrize("code", ["21600", "11556-8", "3027315"])
def test_a_local_item_or_a_gas_of_any_blood_is_not_taken_for_a_variable(code):
    assert find_variable(code) is None


@pytest.mark.parametrize(
    ("name", "unit", "given", "standard"),
    [
        ("HR", "{beats}/min", 80, 80),
        ("MAP", "mm[Hg]", 70, 70),
        ("Temp", "[degF]", 98.6, 37),
        ("Temp", "9289", 98.6, 37),
        ("Temp", "Cel", 37, 37),
        ("Weight", "[lb_av]", 100, 45.359237),
        ("Height", "[in_i]", 70, 177.8),
        ("WBC", "10*3/uL", 8, 8),
        ("Creatinine", "8749", 88.4, 1),
        ("HCT", "1", 0.4, 40),
        ("ALT", "[IU]/L", 30, 30),
    ],
)
def test_ucum_units_and_their_concept_ids_convert(name, unit, given, standard):
    converted = dictionary()[name].to_standard(pl.Series([float(given)]), unit, "test")
    assert converted[0] == pytest.approx(standard)
