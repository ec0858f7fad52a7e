import sqlite3
import traceback
from contextlib import closing
from urllib.parse import quote

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sources.standards.test_omop import TABLES
from typer.testing import CliRunner

import icurisk
from icurisk.cli.app import build_app
from icurisk.errors import InputError, UsageError
from icurisk.sources import companions
from icurisk.sources.reading import read_cohort
from icurisk.sources.warehouse import Database, database_address, drivers
from icurisk.spec import Spec, load_spec


def frames_in(folder, pattern="*.csv*"):
    """With the types and the lower-case names that a loading script gives them."""
    return {
        file.name.split(".")[0].lower(): pl.DataFrame(
            list(map(typed, pl.read_csv(file, infer_schema=False)))
        ).rename(str.lower)
        for file in sorted(folder.glob(pattern))
    }


def typed(text):
    if text.name.lower().endswith(("time", "_at")) and text.count():
        return text.str.to_datetime()
    for kind in () if text.name.lower().endswith("code") else (pl.Int64, pl.Float64):
        if (values := text.cast(kind, strict=False)).count() == text.count() > 0:
            return values
    return text


def features(data, **options):
    return icurisk.features(data, **options).table


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("databases") / "export"
    icurisk.simulate(stays=12, layout="export", out=folder)
    return frames_in(folder, "[se]*.csv"), features(folder)


@pytest.fixture
def fetched(monkeypatch):
    """The frames of events that have come from a database."""
    frames, query = [], Database.query

    def recorded(self, sql, *arguments):
        for frame in query(self, sql, *arguments):
            frames.extend([frame] * ("variable" in frame and "LIMIT" not in sql))
            yield frame

    monkeypatch.setattr(Database, "query", recorded)
    return frames


def test_an_export_gives_the_features_of_its_files_and_is_never_stale(database, export, tmp_path):
    tables, expected = export
    database.load(tables)
    cache = tmp_path / "cache"
    assert_frame_equal(features(database.url, cache=cache), expected, check_exact=True)
    database.execute("DELETE FROM events WHERE variable = 'Heart rate'")
    assert "HR" not in read_cohort(database.url, load_spec(cache=cache)).events["variable"]
    assert not list(cache.glob("*"))
    assert '"Creatinine" = {' in icurisk.draft_mapping(database.url)["mapping"]


def test_names_are_quoted_and_only_the_stays_asked_for_are_fetched(
    database, export, fetched, monkeypatch
):
    tables, _ = export
    for size, count in {"_SPREAD": 1, "_FEWEST_OF_A_SITE": 0, "_NEAREST": 2}.items():
        monkeypatch.setattr(companions, size, count)
    name, column = 'Chart"; DROP TABLE stays; --', 'the "stay" 100%'
    database.load({"stays": tables["stays"], name: tables["events"].rename({"stay_id": column})})
    options = load_spec(
        stays={"query": "SELECT * FROM stays WHERE stay_id % 4 = 0 -- a quarter"},
        site="",
        events={"table": name, "stay": column},
    )
    first = tables["stays"].filter(pl.col("stay_id") % 4 == 0).sort("admitted_at")["stay_id"][0]
    for only, count in ((None, 3), (str(first), 1)):
        fetched.clear()
        cohort = read_cohort(database.url, options, only_stay=only)
        assert cohort.stays.height == cohort.events["stay"].n_unique() == count
        assert {str(id) for frame in fetched for id in frame[column]} == {*cohort.stays["stay_id"]}


def test_a_query_cannot_write(database, export):
    database.load(export[0])
    queries = [
        "DELETE FROM stays RETURNING *",
        "SELECT 1) AS a; DELETE FROM stays; SELECT * FROM (SELECT 1",
    ]
    for query in queries:
        with pytest.raises(InputError, match="query of stays: cannot be read"):
            read_cohort(database.url, load_spec(stays={"query": query}))
    assert read_cohort(database.url, Spec()).stays.height == 12


def test_a_function_on_the_server_cannot_write_either(postgresql, export):
    postgresql.load(export[0])
    postgresql.execute(
        "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM events RETURNING 1' LANGUAGE sql"
    )
    with pytest.raises(InputError, match="read-only transaction"):
        read_cohort(postgresql.url, load_spec(stays={"query": "SELECT *, wipe() FROM stays"}))


def test_mimic_in_schemas_gives_the_features_of_its_files(database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mimic") / "iii"
    icurisk.simulate(stays=6, layout="mimic-iii", out=folder)
    database.load(frames_in(folder), "mimiciii")
    assert_frame_equal(features(database.url), features(folder), check_exact=True)


def test_the_mimic_iv_demo_in_the_schemas_of_mimic_code(postgresql, real_data):
    folder = real_data / "mimic-iv-demo"
    for module in ("hosp", "icu"):
        postgresql.load(frames_in(folder / module), f"mimiciv_{module}")
    postgresql.execute("ALTER TABLE mimiciv_icu.outputevents ALTER value TYPE real")
    postgresql.execute("ALTER TABLE mimiciv_hosp.patients ALTER dod TYPE date USING dod::date")
    assert_frame_equal(features(postgresql.url), features(folder), check_exact=True)


def test_omop_gives_the_cohort_of_its_files(database, tmp_path):
    for name, text in TABLES.items():
        lines = (f"{line.strip()}\n" for line in text.splitlines())
        (tmp_path / f"{name}.csv").write_text("".join(lines))
    database.load(frames_in(tmp_path), "cdm")
    files, fetched = (read_cohort(data, Spec()) for data in (tmp_path, database.url))
    assert_frame_equal(fetched.stays, files.stays)
    assert_frame_equal(fetched.events, files.events, check_row_order=False)
    assert files.events.height > 4


def test_a_table_in_two_schemas_needs_its_schema(postgresql, export):
    postgresql.load(export[0], "last_year")
    postgresql.load({name: rows.head(5) for name, rows in export[0].items()}, "this_year")
    with pytest.raises(UsageError, match=r"could be last_year\.stays, this_year\.stays"):
        read_cohort(postgresql.url, Spec())
    assert read_cohort(f"{postgresql.url}?schema=this_year", Spec()).stays.height == 5


def test_a_connection_lost_half_way_is_an_error_and_leaves_nothing(
    postgresql, export, monkeypatch, tmp_path
):
    postgresql.load(export[0])
    monkeypatch.setattr(drivers, "FETCHED_ROWS", 2500)
    query = Database.query

    def cut(self, sql, *arguments):
        for frame in query(self, sql, *arguments):
            yield frame
            if frame.height and "ANY" in sql:
                postgresql.execute(
                    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                    f"WHERE application_name = 'icurisk' AND datname = '{postgresql.name}'"
                )

    monkeypatch.setattr(Database, "query", cut)
    with pytest.raises(InputError, match="table events: reading broke off after 2,500 rows"):
        features(postgresql.url, out=tmp_path / "features.csv", cache=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_password_comes_from_the_usual_places(postgresql, export, monkeypatch, tmp_path):
    postgresql.load(export[0])
    password, file = postgresql.server["password"], tmp_path / "pgpass"
    url = postgresql.url.replace(f":{password}", "")
    monkeypatch.setenv("PGPASSFILE", str(file))
    monkeypatch.delenv("PGPASSWORD", raising=False)
    with pytest.raises(InputError, match="no password supplied"):
        read_cohort(url, Spec())
    file.touch(0o600)
    file.write_text("*:*:*:ann:" + password.replace(":", "\\:"))
    assert read_cohort(url, Spec()).stays.height == 12
    file.unlink()
    monkeypatch.setenv("PGPASSWORD", password)
    assert read_cohort(url, Spec()).stays.height == 12


def test_the_password_reaches_no_output(postgresql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    icurisk.simulate(stays=150, layout="export", out="export")
    tables = frames_in(tmp_path / "export", "[se]*.csv")
    postgresql.load(tables | {"events": tables["events"].gather_every(10)})
    url, said = postgresql.url, []
    fitting = ["--model", "logistic", "--set", "saps2", "--folds", "2"]
    for status, *arguments in (
        (0, "train", url, *fitting, "--out", "m.icurisk", "--report", "report", "--cache", "cache"),
        (0, "draft-mapping", url),
        (1, "features", url.replace("rd?x", "rd?y"), "--out", "f.csv"),
        (1, "predict", url, "m.icurisk", "--out", "f.csv"),
        (2, "features", url.replace("postgresql", "mysql"), "--out", "f.csv"),
    ):
        result = CliRunner().invoke(build_app(), arguments)
        assert result.exit_code in ((1, 2) if status else (0,)), result.output
        said.append(result.output)
    wrong = url.replace("rd?x", "rd?y")
    with pytest.raises(InputError, match="password authentication failed") as caught:
        features(wrong)
    said += [*traceback.format_exception(caught.value), repr(database_address(url))]
    said += [repr(vars(icurisk.load_model("m.icurisk")))]
    for file in tmp_path.rglob("*"):
        said += [file.name, file.read_text("latin-1") if file.is_file() else ""]
    assert not [text for text in said if "s3cr" in text]


@pytest.mark.parametrize("password", ["pw", "p@ss", "a/b", "1234", "a?b=c", "x:y#z", "p w&x"])
def test_a_password_is_found_whatever_signs_it_holds(password):
    expected = {"user": "ann", "password": password, "host": "db", "port": "5433", "dbname": "icu"}
    for url in (
        f"postgresql://ann:{password}@db:5433/icu",
        f"postgresql+psycopg://ann:{quote(password, safe='')}@db:5433/icu",
        f"postgres://ann@db:5433/icu?password={quote(password, safe='@')}",
    ):
        assert database_address(url).settings == expected


@pytest.mark.parametrize(
    "text", ["host=db password=s3cr", "postgresql://ann:s3cr/icu", "mssql://ann:s3cr@db/icu"]
)
def test_an_address_that_is_not_understood_is_not_repeated(text):
    with pytest.raises(UsageError) as caught:
        features(text)
    assert "s3cr" not in str(caught.value)


def test_a_column_without_a_name_is_passed_over(export, tmp_path):
    with closing(sqlite3.connect(tmp_path / "icu.sqlite")) as connection:
        for name, frame in export[0].items():
            frame.to_pandas().to_sql(name, connection, index=False)
            connection.execute(f'ALTER TABLE {name} ADD COLUMN ""')
    assert read_cohort(tmp_path / "icu.sqlite", Spec()).stays.height == 12
