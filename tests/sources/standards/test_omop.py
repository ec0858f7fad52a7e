import re
import sqlite3
import tomllib
from contextlib import closing

import polars as pl
import pytest

import icurisk
from icurisk.errors import InputError
from icurisk.sources.reading import read_cohort
from icurisk.spec import load_spec

BIG = 2**62 + 1  # A float cannot hold it.
MEASUREMENT = (
    "person_id,measurement_concept_id,measurement_datetime,value_as_number,unit_concept_id,"
    "unit_source_value"
)
DETAIL = (
    "visit_detail_id,visit_occurrence_id,visit_detail_concept_id,care_site_id,"
    "visit_detail_start_datetime,visit_detail_end_datetime,visit_detail_type_concept_id"
)
TABLES = {
    "person": f"person_id,gender_concept_id,year_of_birth\n{BIG},8507,1950\n2,8532,1960\n3,0,1970",
    "care_site": "care_site_id,care_site_name\n1,North\n2,South",
    "visit_occurrence": f"""visit_occurrence_id,person_id,visit_start_datetime,visit_end_datetime,\
discharged_to_concept_id,visit_type_concept_id
    10,{BIG},2020-01-01 06:00:00,2020-01-20 12:00:00,4216643,32817
    20,2,2020-02-01 06:00:00,2020-02-09 12:00:00,0,32817
    30,3,2020-03-01 06:00:00,2020-03-05 00:00:00,0,32220""",
    "visit_detail": f"""{DETAIL}
    12,10,4305366,2,2020-01-02 08:00:00,2020-01-04 08:00:00,32817
    11,10,40481392,1,2020-01-01 08:00:00,2020-01-02 08:00:00,32817
    13,10,9201,2,2020-01-04 08:00:00,2020-01-10 08:00:00,32817
    14,10,32037,1,2020-01-10 08:00:00,2020-01-11 08:00:00,32817
    21,20,32037,1,2020-02-01 08:00:00,2020-02-04 08:00:00,32817
    31,30,32037,1,2020-03-01 08:00:00,2020-03-05 00:00:00,32220""",
    "death": "person_id,death_date\n2,2020-06-01",
    "measurement": f"""{MEASUREMENT}
    {BIG},3020891,2020-01-01 09:00:00,98.6,9289,
    {BIG},3020891,2020-01-02 09:00:00,38,0,Cel
    {BIG},3016723,2020-01-01 07:00:00,88.4,8749,
    {BIG},3027315,2020-01-01 09:00:00,40,8876,
    {BIG},3022875,2020-01-01 09:00:00,5,0,cmH2O
    {BIG},3027018,2020-01-06 09:00:00,90,8541,
    {BIG},999,2020-01-01 09:00:00,3,0,mmol/L
    3,3027018,2020-03-04 08:00:00,90,8541,""",
}


@pytest.mark.parametrize("column", ["discharged_to_concept_id", "discharge_to_concept_id"])
def test_adjacent_transfers_are_one_stay_and_later_deaths_do_not_count(read, column):
    visits = TABLES["visit_occurrence"].replace("discharged_to_concept_id", column)
    stays = read(TABLES | {"visit_occurrence": visits}).stays.sort("stay_id")
    columns = ("stay_id", "patient_id", "icu_type", "hours_observed", "ongoing", "died", "age")
    assert stays.select(columns).rows() == [
        ("11", str(BIG), "medical", 72, False, True, 70),
        ("14", str(BIG), "mixed", 24, False, True, 70),
        ("21", "2", "mixed", 72, False, False, 60),
        ("31", "3", "mixed", 72, True, None, 50),
    ]
    assert stays["earlier_stays"].to_list() == [0, 1, 0, 0]


def test_a_death_in_the_visit_counts_without_a_discharge_concept(read):
    stays = read(TABLES | {"death": "person_id,death_date\n2,2020-02-09"}).stays
    assert stays.filter(stay_id="21").select("died", "death_hours").row(0) == (True, 8 * 24 + 4)


def test_without_any_record_of_deaths_nobody_is_called_a_survivor(read):
    visits = TABLES["visit_occurrence"].replace("4216643", "0")
    cohort = read(TABLES | {"visit_occurrence": visits, "death": "person_id,death_date"})
    assert cohort.stays["died"].count() == 0


def test_measurements_are_placed_by_time_and_converted_by_their_own_unit(read, series):
    cohort = read(TABLES)
    first, second = (cohort.stays["stay_id"].index_of(stay) for stay in ("11", "14"))
    assert series(cohort, "Temp", first) == [(1, 37), (25, 38)]
    assert series(cohort, "MechVent", first) == [(1, 1)]
    assert series(cohort, "Creatinine", first) == [(-1, 1)]
    assert series(cohort, "Creatinine", second) == [(-217, 1)]
    assert series(cohort, "PaO2", first) == series(cohort, "Temp", second) == []
    assert cohort.unread == {
        "blood gases that are not coded as arterial": 1,
        "events outside the ICU stays": 1,
        "rows of variables that the dictionary lacks": 1,
    }


def test_ids_as_pandas_writes_them(read):
    def pointed(text):
        return re.sub(r"(?<=,)(3\d{6}|32037|9289|8749|8541)(?=,)", r"\1.0", text)

    plain = read(TABLES)
    assert read({name: pointed(text) for name, text in TABLES.items()}).events.equals(plain.events)


def test_empty_cells_as_r_writes_them(read):
    plain = read(TABLES)
    gaps = TABLES["measurement"].replace("38,0,Cel", "38,NA,Cel") + "\n2,3027018,NA,NA,NA,NA"
    assert read(TABLES | {"measurement": gaps}).events.equals(plain.events)


def test_a_database_gives_what_its_files_do(read, tmp_path):
    files = read(TABLES)
    with closing(sqlite3.connect(tmp_path / "cdm.sqlite")) as database, database:
        for name in TABLES:
            rows = pl.read_csv(tmp_path / f"{name}.csv")
            database.execute(f"CREATE TABLE {name.upper()} ({', '.join(rows.columns)})")
            marks = ", ".join("?" * rows.width)
            database.executemany(f"INSERT INTO {name} VALUES ({marks})", rows.rows())
    cohort = read_cohort(tmp_path / "cdm.sqlite", load_spec(), 48)
    assert cohort.stays.equals(files.stays)
    assert sorted(cohort.events.rows()) == sorted(files.events.rows())
    assert cohort.unread == files.unread


def test_the_folders_mapping_adds_concepts_and_units(read, series, tmp_path):
    (tmp_path / "mapping.toml").write_text(
        '[stays]\ncodes.icu_type = { South = "surgical" }\n'
        '[variables]\n999 = { variable = "Lactate" }\n3027315 = { variable = "PaO2" }'
    )
    cohort = read(TABLES)
    stay = cohort.stays["stay_id"].index_of("11")
    assert cohort.stays["hours_observed"][stay] == 240
    assert (series(cohort, "Lactate", stay), series(cohort, "PaO2", stay)) == ([(1, 3)], [(1, 40)])


def test_the_draft_offers_what_is_not_read_and_changes_nothing(read, tmp_path):
    before = read(TABLES)
    text = icurisk.draft_mapping(tmp_path)["mapping"]
    assert '# "3027315" = { variable = "PaO2" }  # CHECK' in text
    assert '"999"' in text
    assert tomllib.loads(text) == {"stays": {"codes": {"icu_type": {}}}, "variables": {}}
    assert read({}).events.equals(before.events)


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("measurement", MEASUREMENT, "no row holds a known variable"),
        (
            "measurement",
            MEASUREMENT + "\n2,3016723,2020-02-02 00:00:00,1,8840," * 20,
            "'3016723' have no time of day",
        ),
        (
            "measurement",
            MEASUREMENT + "\n2,3016723,,1,8840," * 20,
            "'3016723' have no time of day",
        ),
        (
            "measurement",
            MEASUREMENT + "".join(f"\n2,3025315,2020-02-02 09:{n}:00,80,0," for n in range(10, 30)),
            "could be in kg or lb",
        ),
        (
            "visit_detail",
            f"{DETAIL}\n1,10,9201,1,2020-01-02 08:00:00,2020-01-04 08:00:00,0",
            "no row has a concept of intensive care",
        ),
        (
            "visit_detail",
            DETAIL + "".join(f"\n{n},{n}0,32037,1,2020-0{n}-01,2020-0{n}-04,0" for n in (1, 2, 3)),
            "days without their time of day",
        ),
    ],
)
def test_data_that_would_give_wrong_windows_or_values_is_refused(read, table, text, message):
    with pytest.raises(InputError, match=message):
        read(TABLES | {table: text})


def test_local_times_are_read_in_their_zone_beside_times_with_an_offset(read):
    tables = {
        name: text.replace("03-01", "03-07").replace("03-04", "03-11").replace("03-05", "03-12")
        for name, text in TABLES.items()
    }
    zoned = tables | {"measurement": tables["measurement"].replace(":00:00,", ":00:00-04:00,")}
    for each in (tables, zoned):
        cohort = read(each, time_zone="America/New_York")
        assert cohort.stays.filter(stay_id="31")["hours_observed"].item() == 4 * 24 - 1
    with pytest.raises(InputError, match="Name the zone of the others with --time-zone"):
        read(zoned)
