"""Several tables give what each gives alone, or a message."""

import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec


def tables(first, second):
    return [pl.DataFrame({"id": [name], **own}) for name, own in (("a", first), ("b", second))]


def test_row_numbers_do_not_identify_the_stays_of_several_tables():
    with pytest.raises(UsageError, match="--id"):
        read_cohort([pl.DataFrame({"age": [60]})] * 2, load_spec())


def test_categories_and_sites_are_spelt_one_way():
    spec = load_spec(id="id", predictors="ward", site="ward")
    cohort = read_cohort(tables({"ward": ["North"]}, {"ward": ["NORTH"]}), spec)
    assert set(cohort.columns["ward"]) == set(cohort.stays["site"]) == {"North"}


def test_numbers_in_one_table_do_not_become_categories():
    with pytest.raises(InputError, match=r"'x' holds numbers in .* but words in"):
        read_cohort(tables({"x": [1.5]}, {"x": ["high"]}), load_spec(id="id", predictors="x"))


def test_an_item_that_one_table_lacks_is_not_taken_for_normal():
    both = tables({"age": [50], "GCS": [3]}, {"Age": [50], "Glasgow": [15]})
    assert icurisk.score("saps2", both, id="id").table["score"].to_list() == [33, 7]
    with pytest.raises(InputError, match="has no column like 'GCS'"):
        icurisk.score("saps2", [both[0], both[1].drop("Glasgow")], id="id")
