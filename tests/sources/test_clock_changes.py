from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.models.moments import hours_in_unit
from icurisk.sources.elapsed import in_utc
from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec

SPRING, AUTUMN = datetime(2024, 3, 28, 9, tzinfo=UTC), datetime(2024, 10, 24, 9, tzinfo=UTC)


def export(start, zone="Europe/Berlin", form="%Y-%m-%d %H:%M", every=1, count=8):
    """Stays of six days, whose heart rate tells the true hour."""

    def written(hours):
        return (start + timedelta(hours=hours)).astimezone(ZoneInfo(zone)).strftime(form)

    stays = {"stay_id": range(count), "admitted_at": written(0), "discharged_at": written(144)}
    events = [
        {"stay_id": stay, "time": written(hour + 0.25), "variable": "HR", "value": 50 + hour}
        for stay in range(count)
        for hour in range(0, 144, every)
    ]
    return {"stays": pl.DataFrame(stays), "events": pl.DataFrame(events)}


def read(data, **options):
    return read_cohort(data, load_spec(**options))


def test_a_stated_zone_gives_what_offsets_give():
    true = read(export(SPRING, form="%Y-%m-%d %H:%M%z"))
    local = read(export(SPRING), time_zone="Europe/Berlin")
    assert_frame_equal(local.events, true.events, check_row_order=False)
    assert local.stays["hours_observed"].to_list() == [144] * 8
    assert local.stays["admitted_at"][0].hour == 10


def test_no_reading_of_the_doubled_hour_is_known_too_soon():
    events = read(export(AUTUMN), time_zone="Europe/Berlin").events
    late = events["hours"] - (events["value"] - 50 + 0.25)
    assert dict(late.value_counts().rows()) == {0: 8 * 143, 1: 8}


def test_a_skipped_time_keeps_its_order():
    times = pl.Series(["01:50", "02:30", "03:10"]).str.replace("^", "2024-03-31 ").str.to_datetime()
    assert in_utc(times, "Europe/Berlin").dt.to_string("%H:%M").to_list() == [
        "00:50",
        "01:00",
        "01:10",
    ]


@pytest.mark.parametrize(
    ("start", "zone", "stated"),
    [
        (SPRING, "Europe/Berlin", None),
        (SPRING, "Europe/London", "Europe/Berlin"),
        (datetime(2023, 3, 9, 9, tzinfo=UTC), "America/New_York", None),
    ],
)
def test_a_skipped_hour_stops_the_run_unless_the_zone_explains_it(start, zone, stated):
    with pytest.raises(InputError, match=f"is empty, as when the clocks of {zone} go forward"):
        read(export(start, zone), time_zone=stated)


def test_times_that_follow_no_change_pass_and_refute_a_zone():
    for every in (1, 2, 4):
        for start in (SPRING, SPRING + timedelta(hours=1)):
            read(export(start, "UTC", every=every))
    with pytest.raises(InputError, match="12 stays have readings in an hour that the clocks"):
        read(export(SPRING, "UTC", count=12), time_zone="Europe/Berlin")


def test_a_zone_is_a_place_and_needs_clock_times():
    with pytest.raises(UsageError, match="such as Europe/Berlin"):
        load_spec(time_zone="Europe/Berln")
    with pytest.raises(UsageError, match="cannot be 'EST'"):
        load_spec(time_zone="EST")
    with pytest.raises(UsageError, match="has no effect"):
        icurisk.describe(pl.DataFrame({"age": [50, 60]}), time_zone="UTC")


def test_the_age_of_a_stay_that_goes_on_follows_its_zone():
    data = export(SPRING)
    data["stays"] = data["stays"].drop("discharged_at")
    cohort = read(data, time_zone="Europe/Berlin")
    assert f"{cohort.newest_at:%Y-%m-%d %H:%M}" == data["events"]["time"].max()
    assert cohort.stays.select(hours_in_unit(cohort)).to_series().to_list() == [143.25] * 8
