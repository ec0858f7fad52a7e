from datetime import datetime

import pandas as pd
import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError
from icurisk.feature_sets.eligibility import exclusion_reasons
from icurisk.sources.reading import read_cohort
from icurisk.spec import Spec, load_spec

TIMES = "stay_id,admitted_at,discharged_at\n"


def reasons(cohort):
    return exclusion_reasons(cohort, 48, keep_short_stays=False).to_list()


def test_own_headers_codes_and_split_times(export):
    cohort = export.read(
        "7;02.03.2024;00:15;HF;80,5",
        header="Fall;Tag;Zeit;Was;Wert\n",
        stays="Fall;Pat;Tag;Uhr;Ende;Geb;G;Art;Station;Aus;kg;Met\n"
        "7;p;01.03.2024;22:45;14.03.2024 22:45;02.03.1954;2;N;CCU;2;80;ja\n"
        "8;p;01.04.2024;08:00;02.04.2024 08:00;02.03.1954;2;N;Stroke;1;;nein\n",
        mapping="""
            id = "Fall"
            patient = "Pat"
            date = "Tag"
            outcome = "Aus"
            died = 1
            [stays]
            admitted_clock = "Uhr"
            discharged = "Ende"
            born = "Geb"
            sex = "G"
            icu_type = "Station"
            admission_type = "Art"
            codes.sex = { 1 = "male", 2 = "female" }
            codes.admission_type = { N = "medical" }
            [events]
            time = "Tag"
            clock = "Zeit"
            variable = "Was"
            value = "Wert"
            [variables]
            HF = { variable = "HR" }
            kg = { variable = "Weight", unit = "kg" }
            Met = { variable = "metastases" }
        """,
    )
    shown = ["patient_id", "age", "sex", "icu_type", "admission_type", "hours_observed", "died"]
    assert cohort.stays[shown].rows() == [
        ("p", 69, "female", "coronary", "medical", 13 * 24, False),
        ("p", 70, "female", "Stroke", "medical", 24, True),
    ]
    assert cohort.events[:, :4].rows() == [(0, 1.5, "HR", 80.5), (0, 0, "Weight", 80)]
    assert cohort.meanings["Met"].variable == "MetastaticCancer"
    assert cohort.clinical["Met"].to_list() == [1, 0]
    assert {file.name for file in cohort.files} == {"stays.csv", "events.csv", "mapping.toml"}


@pytest.mark.parametrize("stated", ['"2024-03-04 10:00"', "2024-03-04T10:00:00"])
def test_a_stay_without_discharge_is_observed_until_the_export(export, stated):
    stays = "stay_id,admitted_at,discharged_at,died\na,2024-03-01 10:00,,0\nb,2024-03-03 10:00,,\n"
    cohort = export.read(stays=stays, mapping=f"stays.exported_at = {stated}")
    assert cohort.stays["hours_observed"].to_list() == [72, 24]
    assert reasons(cohort) == [None, "not yet observed for 48 hours"]
    assert cohort.stays["died"].to_list() == [None, None]


def test_without_a_time_of_export_it_is_observed_until_its_last_event(export):
    stays = TIMES + "a,2024-03-01 10:00,\nb,2024-03-01 10:00,\n"
    cohort = export.read("a,2024-03-04 10:00,HR,80,", stays=stays)
    assert cohort.stays["hours_observed"].to_list() == [72, 0]


def test_deaths_with_a_time_a_day_or_neither(export):
    ends = ["2024-03-01 09:00", "2024-03-02 16:00", "2024-03-03", ""]
    rows = [
        f"{n},2024-03-01 10:00,2024-03-03 15:00,1,{end}\n"
        for n, end in zip("abcd", ends, strict=True)
    ]
    cohort = export.read(stays="stay_id,admitted_at,discharged_at,died,died_at\n" + "".join(rows))
    assert reasons(cohort) == ["died before ICU admission", "died within 48 hours", None, None]
    assert cohort.stays["died"].all(ignore_nulls=False)


@pytest.mark.parametrize(
    ("header", "time"), [("hours", "1.5"), ("hours", "01:30"), ("minutes", 90)]
)
def test_times_since_admission_need_no_dates(export, header, time):
    cohort = export.read(
        f"a,{time},HR,80",
        header=f"stay_id,{header},variable,value\n",
        stays="stay_id,icu_days\na,3\n",
    )
    assert (cohort.events["hours"].item(), cohort.stays["hours_observed"].item()) == (1.5, 72)


@pytest.mark.parametrize(("mapping", "hours"), [("", 1), ('events.minutes = "minutes"', 5)])
def test_clock_times_go_first_unless_the_mapping_names_another_column(export, mapping, hours):
    header = "stay_id,time,minutes,variable,value\n"
    cohort = export.read("a,2024-03-01 11:00,300,HR,80", header=header, mapping=mapping)
    assert cohort.events["hours"].item() == hours


def test_ids_match_as_pandas_writes_them(export):
    cohort = export.read("7.0,2024-03-01 11:00,HR,80,", stays=TIMES + "7,2024-03-01 10:00,\n")
    assert cohort.events.height == 1


def test_any_column_or_the_option_settles_day_and_month(export):
    stays = TIMES + "a,01/02/2024 10:00,05/03/2024 10:00\n"
    assert export.read("a,13/02/2024 10:00,HR,80,", stays=stays).events["hours"].item() == 12 * 24
    cohort = export.read("a,01/03/2024 10:00,HR,80,", stays=stays, options={"date_order": "mdy"})
    assert cohort.events["hours"].item() == 24


def test_offsets_carry_across_a_change_of_the_clocks(export):
    stays = TIMES + "a,2024-03-31T00:00+01:00,2024-04-04T00:00+02:00\n"
    assert export.read("a,2024-03-31T04:00+02:00,HR,80,", stays=stays).events["hours"].item() == 3


@pytest.mark.parametrize(
    ("stays", "event", "message"),
    [
        (
            "a,01/02/2024 10:00,",
            "a,01/02/2024 11:00",
            "row 2, column 'admitted_at'.* day or its mon",
        ),
        ("a,2024-03-01 10:00,\n" * 2, "a,", "stays.csv, row 3, column 'stay_id': 'a' is also"),
        ("a,2024-03-01 10:00,2024-02-01 10:00", "a,", "row 2.* is before the ICU admission"),
        ("a,,", "a,", "row 2.* gives no time of ICU admission"),
        ("a,2024-03-01,", "a,", "'admitted_at': holds days without their time"),
        ("a,01.03.2000,13.03.2000 10:00", "a,", "'admitted_at': holds days without their time"),
        ("a,2024-03-01 00:00,", "a,2024-03-02", "'time': holds days without their time"),
        ("a,2024-03-01 10:00,", "a,2024-03-01T11:00Z", "'time' has a time zone, but"),
        ("a,2024-03-01 00:00,", "a,2024-03-01 11:00 +0200", "'time' has a time zone, but"),
    ],
)
def test_faulty_stays_and_times_name_their_place(export, stays, event, message):
    with pytest.raises(InputError, match=message):
        export.read(f"{event},HR,80,", stays=f"{TIMES}{stays}\n")


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("sex", "1", "codes.sex"),
        ("admission_type", "URGENT", "codes.admission_type"),
        ("weight", "150", "column 'weight'.* could be in kg or lb"),
        ("age", "25000", "no possible age"),
        ("earlier_stays", "-1", "cannot be a count"),
    ],
)
def test_descriptors_are_never_guessed(export, column, cell, message):
    with pytest.raises(InputError, match=message):
        export.read(stays=f"stay_id,admitted_at,{column}\na,2024-03-01 10:00,{cell}\n")


def test_missing_and_doubled_tables_columns_and_keys_are_named(export):
    with pytest.raises(InputError, match=r"events\.csv: no column .* `value` under \[events\]"):
        export.read("a,2024-03-01 11:00,HR", header="stay_id,time,variable\n")
    with pytest.raises(InputError, match="no such key"):
        export.read(mapping='stays.dischrged = "x"')
    (export.path / "events.parquet").touch()
    with pytest.raises(InputError, match=r"holds events\.csv and events\.parquet"):
        export.read(mapping="")
    for file in export.path.glob("events.*"):
        file.unlink()
    with pytest.raises(InputError, match="has no events table"):
        read_cohort(export.path, Spec())


def test_the_spec_goes_over_the_folders_mapping_key_by_key(export):
    stays = "stay_id,in,out,x,y\na,2024-03-01 10:00,2024-03-02 10:00,1,2\n"
    mapping = 'date = "in"\nhours = 6\n[stays]\ndischarged = "out"\nage = "x"'
    with pytest.warns(UserWarning, match="also sets hours"):
        cohort = export.read(stays=stays, mapping=mapping, options={"stays": {"age": "y"}})
    assert cohort.stays.select("age", "hours_observed").row(0) == (2, 24)


def test_frames_of_either_kind_and_the_columns_that_options_name():
    start = datetime(2024, 3, 1, 10)
    stays = {"stay_id": [1, 2], "admitted_at": [start] * 2, "icu_hours": [50, 60]}
    stays |= {"old": [0.2, 0.7], "ward": ["x", "y"], "payer": ["p", "q"]}
    events = {"stay_id": [2.0], "time": [start], "variable": ["HR"], "value": [80]}
    spec = load_spec(risk="old", site="ward", subgroups="payer")
    for kind in (pl.DataFrame, pd.DataFrame):
        cohort = read_cohort({"stays": kind(stays), "events": kind(events)}, spec)
        assert cohort.events[:, :4].rows() == [(1, 0, "HR", 80)]
        assert cohort.columns.select("old", "payer").rows() == [(0.2, "p"), (0.7, "q")]
        assert cohort.stays["site"].to_list() == ["x", "y"]


def test_a_lab_after_the_window_changes_no_feature(export):
    before = icurisk.features(export.write("Lactate,2,mmol/L")).table
    later = export.write("Lactate,2,mmol/L", "a,2024-03-03 11:00,Lactate,9,mmol/L")
    assert icurisk.features(later).table.equals(before)


@pytest.mark.parametrize("never", ["9999-12-31 23:59", "31.12.4712", "1900-01-01"])
def test_a_placeholder_is_neither_a_discharge_nor_a_death(export, never):
    stays = (
        f"stay_id,admitted_at,discharged_at,died_at,died\na,2024-03-01 10:00,{never},{never},0\n"
    )
    cohort = export.read(stays=stays)
    assert reasons(cohort) == ["not yet observed for 48 hours"]
    assert cohort.stays.select("died", "survival_days").row(0) == (None, None)


@pytest.mark.parametrize("column", ["hospital_discharged_at", "died_at"])
@pytest.mark.parametrize(
    ("mapping", "included"),
    [("", [True, True, False, False]), ('stays.exported_at = "2024-06-01 00:00"', [True] * 4)],
)
def test_without_icu_discharges_the_outcome_does_not_decide_who_is_included(
    export, column, mapping, included
):
    stays = f"stay_id,admitted_at,died,{column}\n"
    for stay, died in zip("abcd", (0, 1, 0, 1), strict=True):
        end = "2024-03-20 10:00" if died or column != "died_at" else ""
        stays += f"{stay},2024-03-01 10:00,{died},{end}\n"
    events = [f"{s},2024-03-0{day} 11:00,HR,80," for s, day in zip("abcd", "4411", strict=True)]
    cohort = export.read(*events, stays=stays, mapping=mapping)
    assert [reason is None for reason in reasons(cohort)] == included


def test_pandas_times_with_a_zone_are_not_set_against_those_without():
    start = pd.Timestamp("2024-03-01 10:00")
    stays = pd.DataFrame({"stay_id": [1], "admitted_at": [start]})
    events = {"stay_id": [1], "time": [start.tz_localize("Etc/GMT-5")], "variable": "HR"}
    with pytest.raises(InputError, match="'time' has a time zone, but"):
        read_cohort({"stays": stays, "events": pd.DataFrame(events | {"value": 80})}, Spec())


def test_a_day_alone_is_midnight_only_where_r_could_have_written_it(export):
    timed, bare = "a,2024-03-01 11:00,HR,80,", "a,2024-03-02,{},5,"
    cohort = export.read(timed, bare.format("HR"), "a,2024-03-02 00:00,GCS,5,")
    assert cohort.events["hours"].sort().to_list() == [1, 14, 14]
    with pytest.raises(InputError, match=r"row 3, column 'time': '2024-03-02' .* rows of 'GCS'"):
        export.read(timed, bare.format("GCS"))
    stays = "stay_id,admitted_at\na,2024-03-01 10:00\nb,2024-03-01\nc,2024-03-02\nd,2024-03-03\n"
    with pytest.raises(InputError, match=r"row 3 \(and others\), column 'admitted_at'"):
        export.read(stays=stays)
