from datetime import date

import polars as pl
import pytest

from icurisk.errors import UsageError
from icurisk.validation.periods import period_labels


@pytest.mark.parametrize(
    ("days", "kind", "labels"),
    [
        (["2014-01-01", "2015-01-01"], "year", ["2014", "2015"]),
        (["2014-07-01", "2015-07-01"], "year", ["2014", "2015"]),
        (["2014-03-31", "2014-06-30"], "quarter", ["2014 Q1", "2014 Q2"]),
        (["2014-01-15", "2014-02-15"], "month", ["2014-01", "2014-02"]),
        (["2014-01-01", None, "2015-01-02"], "month", ["2014-01", None, "2015-01"]),
    ],
)
def test_periods_are_no_finer_than_the_dates(days, kind, labels):
    found, each = period_labels(pl.Series(days).str.to_date())
    assert (found, each.to_list()) == (kind, labels)


def test_months_cannot_be_made_from_years():
    with pytest.raises(UsageError, match="only the year"):
        period_labels(pl.Series([date(2014, 1, 1), date(2015, 1, 1)]), "month")
