"""A table's predictors: named, read alike at prediction, and guarded against leaks."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import icurisk
from icurisk.errors import InputError, UsageError
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.dataset import build_dataset
from icurisk.feature_sets.leaks import refuse_leaks
from icurisk.sources.table import read_table
from icurisk.spec import load_spec

BASELINE = (
    "age,sex,dzgroup,num.co,ca,scoma,hday,meanbp,wblc,hrt,resp,temp,pafi,alb,bili,crea,sod,ph,"
    "glucose,bun,urine"
)


def labelled(source, **options):
    spec = load_spec(**{"outcome": "died", **options})
    return build_dataset(read_table(source, spec), FEATURE_SETS["table"], spec).labelled(), spec


def guard(source, **options):
    refuse_leaks(*labelled(source, **options))


@pytest.fixture(scope="module")
def stays():
    rng = np.random.default_rng(0)
    lactate = rng.gamma(2, 1.5, 400)
    return pl.DataFrame(
        {
            "id": range(400),
            "lactate": lactate,
            "ward": rng.choice(["north", "south", "east"], 400),
            "died": rng.random(400) < expit(0.5 * lactate - 2.5),
        }
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name the predictors"),
        ({"predictors": "lactate,Died"}, "'Died' is given as --outcome"),
        ({"predictors": "lactate,id", "id": "id"}, "'id' is given as --id"),
        ({"predictors": "lactate,Lactate"}, "occurs twice"),
        ({"predictors": "lactate", "categorical": "ward"}, "not in --predictors"),
    ],
)
def test_predictors_are_named_and_are_not_the_answer(stays, options, message):
    with pytest.raises(UsageError, match=message):
        labelled(stays, **options)


def test_a_misspelt_outcome_matters_only_where_it_is_needed(stays):
    assert read_table(stays, load_spec(outcome="dide")).stays["died"].is_null().all()
    with pytest.raises(InputError, match=r"no column 'dide'.*Did you mean 'died'"):
        labelled(stays, outcome="dide", predictors="lactate")


def test_an_empty_outcome_is_excluded_and_counted(stays):
    unknown = stays.with_columns(died=pl.when(pl.col("id") >= 7).then("died"))
    assert labelled(unknown, predictors="lactate")[0].flow()["excluded"] == {"outcome unknown": 7}


def test_a_patients_id_is_one_in_any_case_and_spacing():
    source = pl.DataFrame({"mrn": ["2", "ab", "AB "]})
    patients = read_table(source, load_spec(patient="mrn")).stays["patient_id"]
    assert patients.to_list() == ["2", "ab", "ab"]


def test_prediction_reads_each_column_as_training_did(stays):
    model = icurisk.train(stays, model="logistic", outcome="died", predictors="lactate,ward").model
    together = icurisk.predict(model, stays).table["risk"]
    assert icurisk.predict(model, stays.drop("died")[5]).table["risk"][0] == together[5]

    def one(lactate, ward):
        source = pl.DataFrame({"lactate": [lactate], "ward": [ward]})
        return icurisk.predict(model, source).table.row(0, named=True)

    assert one("2,5", "NORTH")["risk"] == one(2.5, "north")["risk"]
    assert "ward '4' was not in training" in one(2.5, 4)["note"]
    assert 0 < one(None, None)["risk"] < 1
    with pytest.raises(InputError, match=r"lactate.*high"):
        one("high", "north")


def test_a_mapped_category_is_read_alike_at_prediction(stays):
    codes = {"north": "medical", "south": "elective surgery", "east": "emergency surgery"}
    mapping = {"ward": {"variable": "AdmissionType", "codes": codes}}
    options = {"outcome": "died", "predictors": "ward", "variables": mapping}
    model = icurisk.train(stays, model="logistic", **options).model
    assert icurisk.predict(model, stays).table["risk"].n_unique() == 3


def test_support2_stops_on_death_and_not_on_its_baseline(real_data):
    path = real_data / "tables" / "support2.csv"
    guard(path, outcome="hospdead", predictors=f"{BASELINE},sps,aps,surv2m,prg2m")
    with pytest.raises(
        InputError, match=r"'death' \(.*where it is 0, 0 of 2,904 died.*confirm=.death"
    ):
        icurisk.train(path, model="logistic", outcome="hospdead", predictors=f"{BASELINE},death")
    guard(path, outcome="hospdead", predictors="age,death", confirm="DEATH")


@pytest.mark.parametrize(
    ("leak", "sign"),
    [
        (pl.col("died") * 5 + pl.col("lactate") / 10, "AUROC of 1.000"),
        (pl.when("died").then(pl.col("lactate")), "where it is empty, 0 of"),
        (
            pl.when(pl.col("died") & (pl.col("id") < 200)).then(pl.lit("morgue")).otherwise("ward"),
            r"'morgue', (\d+) of \1 died",
        ),
    ],
)
def test_leaks_are_named(stays, leak, sign):
    with pytest.raises(InputError, match=f"'later'.*{sign}"):
        guard(stays.with_columns(later=leak), predictors="lactate,later")


def test_a_confirmed_name_must_be_a_predictor(stays):
    with pytest.raises(UsageError, match="Did you mean 'lactate'"):
        guard(stays, predictors="lactate", confirm="lactat")


@pytest.mark.parametrize("count", [300, 3000, 50_000])
def test_a_strong_score_is_no_leak(count):
    """Its AUROC is about 0.92, and next to nobody dies at its lowest value."""
    for seed in range(5):
        rng = np.random.default_rng(seed)
        points = np.clip(rng.normal(6, 4.5, count).round(), 0, 24)
        source = pl.DataFrame(
            {
                "points": points,
                "band": points // 5,
                "code": rng.choice([f"c{n}" for n in range(200)], count),
                "died": rng.random(count) < expit(0.6 * points - 6.5),
            }
        )
        guard(source, predictors="points,band,code")


def test_the_value_for_death_is_remembered_only_for_its_own_column(stays):
    source = stays.with_columns(survived=~pl.col("died"))
    options = {"outcome": "survived", "died": "0", "predictors": "lactate"}
    model = icurisk.train(source, model="logistic", **options).model
    for outcome in (None, "Survived", "died"):
        spec = model.reading_spec(load_spec(outcome=outcome))
        assert read_table(source, spec).stays["died"].to_list() == stays["died"].to_list()


@pytest.mark.parametrize(
    ("values", "code"),
    [(pl.col("lactate"), 999), (pl.col("lactate"), -1), (pl.col("id") % 2, 9), (pl.col("id"), -99)],
)
def test_a_code_for_unknown_is_not_learnt_as_a_value(stays, values, code):
    source = stays.with_columns(x=pl.when(pl.col("id") < 7).then(code).otherwise(values))
    with pytest.raises(InputError, match=f"'x': {code} occurs in 7 rows.*--confirm x"):
        labelled(source, predictors="x")
    assert (labelled(source, predictors="x", confirm="x")[0].features.values == code).sum() == 7


@pytest.mark.parametrize("code", [999, -1])
@pytest.mark.parametrize("rows", [1, 200])
def test_a_code_for_unknown_is_not_given_a_risk(stays, code, rows):
    options = {"model": "logistic", "outcome": "died", "predictors": "lactate"}
    model = icurisk.train(stays, **options).model
    coded = stays.with_columns(lactate=pl.when(pl.col("id") < 1).then(code).otherwise("lactate"))
    with pytest.raises(InputError, match=f"'lactate': {code} occurs in 1 row,.*confirm=.lactate"):
        icurisk.predict(model, coded.head(rows))
    assert icurisk.predict(model, coded.head(rows), confirm="lactate").table["risk"].count() == rows
    confirmed = icurisk.train(coded, confirm="lactate", **options).model
    assert icurisk.predict(confirmed, coded.head(rows)).table["risk"].count() == rows


def test_a_value_that_was_usual_in_training_is_no_code_in_a_single_row(stays):
    source = stays.with_columns(x=np.resize([0] * 40 + [1] * 20 + [4, 9], stays.height))
    model = icurisk.train(source, model="logistic", outcome="died", predictors="x").model
    assert icurisk.predict(model, pl.DataFrame({"x": [9]})).table["risk"].count() == 1


@pytest.mark.parametrize("values", [[0, 4, 9], [0, 9], [-1, 0, 1], range(-5, 20), range(18, 100)])
def test_real_values_are_not_taken_for_codes(stays, values):
    source = stays.with_columns(x=np.resize(values, stays.height))
    assert set(labelled(source, predictors="x")[0].features.values[:, 0]) == set(values)
