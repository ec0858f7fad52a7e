from dataclasses import replace

import polars as pl
import pytest

from icurisk.clinical.dictionary import dictionary, name_key, variables
from icurisk.clinical.icd import CHAPTERS, chapter_of
from icurisk.clinical.mimic_items import mimic_items


def chapters(codes, version):
    found = pl.DataFrame({"code": codes}).select(chapter_of(pl.col("code"), pl.lit(version)))
    return [None if index is None else CHAPTERS[index] for index in found.to_series()]


@pytest.mark.parametrize(
    ("code", "version", "chapter"),
    [
        ("0389", 9, "infectious"),
        ("1400", 9, "neoplasms"),
        ("E8790", 9, "external causes"),
        ("E119", 10, "endocrine and metabolic"),
        ("V3000", 9, "health status"),
        ("V892", 10, "external causes"),
        ("D3A0", 10, "neoplasms"),
        ("D509", 10, "blood"),
        ("O9A1", 10, "pregnancy and childbirth"),
        ("U071", 10, None),
        ("NoDx", 10, None),
        ("42", 9, None),
    ],
)
def test_chapter_of_a_code(code, version, chapter):
    assert chapters([code], version) == [chapter]


def test_icd9_categories_fill_the_19_chapters_in_order():
    found = chapters([f"{number:03}" for number in range(1, 1000)] + ["E000", "V01"], 9)
    assert tuple(dict.fromkeys(found)) == CHAPTERS
    assert len(CHAPTERS) == 19


def test_no_spelling_names_two_variables():
    owners = {}
    for name, variable in dictionary().items():
        for spelling in (name, variable.label, *variable.aliases):
            assert owners.setdefault(name_key(spelling), name) == name


@pytest.mark.parametrize(
    ("name", "unit", "raw", "standard"),
    [
        ("Bilirubin", "umol/l", 102.6, 6),
        ("Temp", "[degF]", 102.2, 39),
        ("Temp", "Cel", 37, 37),
        ("PaO2", "mm[Hg]", 80, 80),
        ("WBC", "x10E9/L", 7, 7),
        ("Platelets", "10*3/uL", 150, 150),
    ],
)
def test_spellings_of_units(name, unit, raw, standard):
    conversion = variables()[name].conversion(unit, "here")
    assert pl.select(conversion.apply(pl.lit(float(raw)))).item() == standard


def test_a_faulty_item_mapping_is_refused():
    with pytest.raises(ValueError, match="mapped twice"):
        replace(mimic_items(), outputs={"Urine": (211,)})
    with pytest.raises(ValueError, match="not in the dictionary"):
        replace(mimic_items(), outputs={"Urin": (1,)})
