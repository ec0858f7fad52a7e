"""A table as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import sys
import zipfile
from datetime import datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from icurisk.errors import InputError, UsageError
from icurisk.sources.table import delimited, read_table, sheet, workbook
from icurisk.spec import load_spec

CLEAN = """\
id,admitted,age,unit,lactate,urine,died
007,2024-01-15,71,Médecine,1.25,1450,0
008,2024-02-03,58,Surgery,4.5,320,1
009,2024-11-30,83,Médecine,,12050,0
"""
OPTIONS = {"id": "id", "date": "admitted", "outcome": "died"}
PREDICTORS = "age,unit,lactate,urine"
COLUMNS = {
    "age": [71.0, 58.0, 83.0],
    "unit": ["Médecine", "Surgery", "Médecine"],
    "lactate": [1.25, 4.5, None],
    "urine": [1450.0, 320.0, 12050.0],
}
DATES = [datetime(2024, 1, 15), datetime(2024, 2, 3), datetime(2024, 11, 30)]
EUROPEAN = CLEAN.replace(",", ";").replace("1.25", "1,25").replace("4.5", "4,5")
HEADER, *ROWS = CLEAN.splitlines()


def read(source, **options):
    return read_table(source, load_spec(**{"predictors": PREDICTORS, **OPTIONS, **options}))


def saved(folder, content, name="stays.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_clean(cohort):
    assert cohort.columns.to_dict(as_series=False) == COLUMNS
    assert cohort.stays["stay_id"].to_list() == ["007", "008", "009"]
    assert cohort.stays["died"].to_list() == [False, True, False]
    assert cohort.stays["admitted_at"].to_list() == DATES
    assert cohort.stays["age"].to_list() == COLUMNS["age"]


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "Excel's separator line": "sep=;\n" + EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Registry export, age and outcome\n\n" + CLEAN,
    "padded title": '"Export\nof 2024",,,,,,\nage,adults only,,,,,\n,,,,,,\n' + CLEAN,
    "empty rows": "\n".join([HEADER, "", ROWS[0], ",,,,,,", ROWS[1], "  ", ROWS[2], ",,", "", ""]),
    "capitals in the header": "\n".join([HEADER.upper(), *ROWS]),
    "capitals in a category": CLEAN.replace("83,Médecine", "83,MÉDECINE"),
    "spaces": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace(",", "\u00a0,"),
    "quotes": "\n".join('"' + line.replace(",", '","') + '"' for line in [HEADER, *ROWS]),
    "quotes after spaces": "\n".join(
        '"' + line.replace(",", '", "') + '"' for line in [HEADER, *ROWS]
    ),
    "trailing separators": "\n".join([HEADER, *(row + ",," for row in ROWS)]),
    "pandas' index": "\n".join([f",{HEADER}", *(f"{n},{row}" for n, row in enumerate(ROWS))]),
    "a remark with inches": "\n".join([f"{HEADER},remark", *(f"{r},5'10\"" for r in ROWS)]),
    "a remark over two lines": "\n".join([f"{HEADER},remark", *(f'{r},"a,\nb"' for r in ROWS)]),
    "NA": CLEAN.replace(",,", ",NA,"),
    "thousands": CLEAN.replace("1450", '"1,450"').replace("12050", '"12,050"'),
    "spaced thousands": EUROPEAN.replace("1450", "1 450").replace("12050", "12\u202f050"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_other_spellings_give_the_clean_result(form, tmp_path):
    assert_clean(read(saved(tmp_path, SAME[form])))


REFUSED = {
    "": "the file is empty",
    "\n" * 200 + CLEAN: "no column names in its first 100 rows",
    HEADER: "no rows under its header",
    CLEAN[:-5]: "row 4: the header has 7 cells, and this row has 6.*cut short",
    CLEAN.replace("58,", ""): "row 3: the header has 7 cells, and this row has 6",
    CLEAN.replace("4.5", "4,5"): "row 3: .*this row has 8.*quotes",
    CLEAN.replace(",1\n", ',"1\n'): "row 3: a quoted cell does not end",
    "A title\n\n" + CLEAN.replace("4.5", "haemolysed"): "row 5, column 'lactate': 'haemolysed'",
    CLEAN.replace("008", "007"): "row 3, column 'id': '007' is also an earlier row's id",
    CLEAN.replace("008", ""): "row 3, column 'id': an empty cell",
    CLEAN.replace("unit,", "age,"): "2 columns are called 'age'",
    CLEAN.replace("lactate", "lactat"): "no column 'lactate'.*Did you mean 'lactat'",
    CLEAN + "Total,,212,,5.75,13820,1\n": "row 5.*a row of totals",
    EUROPEAN.replace("1450", "1.450"): "row 2, column 'urine': '1.450'.*--decimal",
}


@pytest.mark.parametrize(("text", "message"), REFUSED.items(), ids=range(len(REFUSED)))
def test_a_faulty_file_is_refused_with_its_place_and_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=f"stays.csv.*{message}"):
        read(saved(tmp_path, text))


def test_decimal_option_settles_thousands_written_with_points(tmp_path):
    text = EUROPEAN.replace("1450", "1.450").replace("12050", "12.050")
    assert_clean(read(saved(tmp_path, text), decimal=","))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_then_read(encoding, tmp_path):
    path = saved(tmp_path, CLEAN.encode(encoding))
    with pytest.raises(InputError, match=f"not utf-8.*--encoding.*{encoding}"):
        read(path)
    assert_clean(read(path, encoding=encoding))
    with pytest.raises(UsageError, match="no text encoding 'klingon'"):
        read(path, encoding="klingon")


@pytest.mark.parametrize("late", ["4,5", "<4.5", "NA", " 4.5 ", "pending"])
def test_a_late_odd_cell_in_a_long_numeric_column_is_not_lost(late, tmp_path):
    path = saved(tmp_path, "a;lactate\n" + "1;1.25\n" * 1500 + f"1;{late}\n")
    spec = load_spec(predictors="lactate")
    if late == "pending":
        with pytest.raises(InputError, match="row 1502, column 'lactate': 'pending'"):
            read_table(path, spec)
    else:
        last = read_table(path, spec).columns["lactate"][-1]
        assert last == (None if late == "NA" else pytest.approx(4.5))


@pytest.mark.parametrize("row", ["x,,", "NA,NA,NA", ",NA,"])
def test_a_stay_whose_predictors_are_all_missing_keeps_its_row(row, tmp_path):
    path = saved(tmp_path, f"a,b,c\n1,2,3\n{row}\n\n4,5,6\n")
    cohort = read_table(path, load_spec(predictors="b"))
    assert cohort.columns["b"].to_list() == [2.0, None, 5.0]
    assert cohort.stays["stay_id"].to_list() == ["1", "2", "3"]


def test_a_row_of_data_is_not_taken_for_the_header(tmp_path):
    path = saved(tmp_path, "ward,history,test,kind,x\nnorth,AIDS,HR,NA,1\n")
    assert read_table(path, load_spec(predictors="x")).columns["x"].to_list() == [1.0]


def test_a_workbook_without_rows(tmp_path):
    frame().clear().write_excel(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="no rows under its header"):
        read(tmp_path / "a.xlsx")


def frame():
    return pl.DataFrame(
        {"id": ["007", "008", "009"], "admitted": DATES, **COLUMNS, "died": [False, True, False]}
    )


def test_parquet_and_polars_frames(tmp_path):
    typed = frame().with_columns(
        pl.col("age").cast(pl.Int8),
        pl.col("unit").cast(pl.Categorical),
        pl.col("admitted").cast(pl.Date),
        pl.col("lactate").fill_null(float("nan")),
    )
    typed.write_parquet(tmp_path / "stays [1].parquet")
    for source in (typed, typed.lazy(), tmp_path / "stays [1].parquet"):
        assert_clean(read(source))


def test_single_precision_keeps_its_written_value():
    source = pl.DataFrame({"x": [7.33]}, schema={"x": pl.Float32})
    assert read_table(source, load_spec(predictors="x")).columns["x"][0] == 7.33


def test_pandas_frames_need_no_pyarrow(monkeypatch):
    plain = pd.DataFrame(frame().to_dict(as_series=False))
    zoned = plain.assign(
        admitted=plain["admitted"].dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-2")
    )
    sources = [
        plain,
        zoned,
        plain.convert_dtypes(),
        plain.astype(object),
        plain.astype({"unit": "category"}).set_index("id"),
    ]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for source in sources:
        assert_clean(read(source))


def test_what_is_no_table_is_refused():
    with pytest.raises(UsageError, match="type int"):
        read(5)
    with pytest.raises(InputError, match="column 'age': its type is List"):
        read(frame().with_columns(age=[1]))


def write_book(path, titles=("Stays",), top=0, left=0, extra=None):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd.mm.yyyy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported by the registry")
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Notes!$A$1:$A$2"})
        book.add_chartsheet("Chart").set_chart(chart)
        for title in titles:
            page = book.add_worksheet(title)
            if top:
                page.write(1, left, "Admissions of 2024")
            page.write_row(top, left, frame().columns)
            for number, row in enumerate(frame().rows()):
                page.write_row(top + 1 + 2 * number, left, row)
            for cell, value in (extra or {}).items():
                page.write(cell, value)
    return path


@pytest.mark.parametrize(("top", "left"), [(0, 0), (4, 2)])
def test_workbook_with_a_title_empty_rows_and_other_sheets(top, left, tmp_path):
    assert_clean(read(write_book(tmp_path / "a.xlsx", top=top, left=left)))


def test_workbook_cells_typed_as_text(tmp_path):
    assert_clean(read(write_book(tmp_path / "a.xlsx", extra={"E4": "4,5", "B4": "3 Feb 2024"})))
    with pytest.raises(InputError, match="row 8, column 'lactate': 'clotted'"):
        read(write_book(tmp_path / "b.xlsx", top=4, extra={"E8": "clotted"}))


def test_two_fitting_worksheets_need_a_name(tmp_path):
    path = write_book(tmp_path / "a.xlsx", titles=("2023", "2024"))
    with pytest.raises(UsageError, match=r"2023, 2024.*--sheet"):
        read(path)
    assert_clean(read(path, sheet="2024"))
    with pytest.raises(UsageError, match=r"no worksheet 'Note'.*Notes"):
        read(path, sheet="Note")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.xlsx", "a.parquet"])
def test_a_file_cut_in_half_is_named(name, tmp_path):
    path = saved(tmp_path, gzip.compress(CLEAN.encode()), name)
    if name == "a.xlsx":
        write_book(path)
    if name == "a.parquet":
        frame().write_parquet(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}: .*cut short"):
        read(path)


def test_limits(tmp_path, monkeypatch):
    wide = ",".join(f"c{n}" for n in range(sheet.MAX_COLUMNS + 1))
    with pytest.raises(InputError, match="10,001 columns"):
        read(saved(tmp_path, f"{wide}\n{wide}\n"))

    with pytest.raises(InputError, match="spans 1,000,000 rows by 702 columns"):
        read(write_book(tmp_path / "far.xlsx", extra={"ZZ1000000": 1}))

    monkeypatch.setattr(delimited, "EXPANSION_ALLOWANCE", 1000)
    with pytest.raises(InputError, match="200 times its size"):
        read(saved(tmp_path, gzip.compress(b"0" * 10**6)))

    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 10**5)
    path = write_book(tmp_path / "big.xlsx")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/media/picture", b"0" * 10**6)
    with pytest.raises(InputError, match="limit for a workbook"):
        read(path)


def test_support2_reads_as_polars_reads_it(real_data):
    path = real_data / "tables" / "support2.csv"
    text = pl.read_csv(path, infer_schema=False)
    names = ["age", "meanbp", "prg6m", "urine", "charges"]
    cohort = read_table(path, load_spec(predictors=names, outcome="hospdead"))
    expected = text.select(pl.col(names).str.strip_chars().cast(pl.Float64))
    assert_frame_equal(cohort.columns.select(names), expected, check_exact=True)
    assert cohort.stays["died"].sum() == 2360


def test_points_typed_into_a_workbook_may_separate_thousands(tmp_path):
    def urine(*cells, **options):
        with xlsxwriter.Workbook(tmp_path / "typed.xlsx") as book:
            book.add_worksheet().write_column(0, 0, ["urine", *cells])
        spec = load_spec(predictors="urine", **options)
        return read_table(tmp_path / "typed.xlsx", spec).columns["urine"].to_list()

    with pytest.raises(InputError, match=r"'1\.250' could hold a decimal mark or a thousands"):
        urine("1.250", "350")
    assert urine("1.250", "350", decimal=",") == [1250, 350]
    assert urine(1.251, 0.35, "2,5", decimal=",") == [1.251, 0.35, 2.5]


def test_an_accent_is_the_same_however_it_is_stored():
    source = pl.DataFrame({"unit": ["Su\u0308d", "S\u00fcd"]})
    assert set(read_table(source, load_spec(predictors="unit")).columns["unit"]) == {"S\u00fcd"}
