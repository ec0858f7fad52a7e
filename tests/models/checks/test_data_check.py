"""The one check of data against a model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import icurisk
from icurisk.errors import InputError
from icurisk.sources.simulation import simulate_cohort

pytestmark = pytest.mark.usefixtures("figures_not_saved")

BILIRUBIN = "Bilirubin (mg/dL)"
PREDICTORS = ["age", BILIRUBIN, "urine_day", "t_first", "diabetes", "group", "gcs"]
FORMAT_1 = Path(__file__).parents[1] / "format-1"
SITE = pl.col("hospital")


def stays(count=1500, seed=0):
    rng = np.random.default_rng(seed)
    group = rng.choice(["sepsis", "heart", "liver", "trauma"], count, p=[0.5, 0.3, 0.1, 0.1])
    age = rng.normal(63, 15, count).clip(18, 102)
    bilirubin = rng.lognormal(-0.1 + 1.3 * (group == "liver"), 0.9)
    gcs = (15 - rng.exponential(3, count)).round().clip(3)
    risk = expit(-1.6 + (age - 63) / 30 + 0.5 * np.log(bilirubin) + (12 - gcs) / 4)
    return pl.DataFrame(
        {
            "age": age,
            BILIRUBIN: bilirubin,
            "urine_day": rng.gamma(2.5, 800, count) * (rng.random(count) > 0.03),
            "t_first": rng.normal(37.2, 1.1, count),
            "diabetes": (rng.random(count) < 0.04).astype(int),
            "group": group,
            "gcs": gcs,
            "hospital": rng.choice(list("ABCDE"), count),
            "died": (rng.random(count) < risk).astype(int),
        }
    )


def trained(table, model="logistic", **options):
    return icurisk.train(table, model=model, outcome="died", predictors=PREDICTORS, **options).model


@pytest.fixture(scope="module")
def model():
    return trained(stays())


NEW = stays(seed=1)
COMMANDS = {
    "predict": icurisk.predict,
    "method": lambda model, data, **options: model.predict(data, spec=options),
    "explain": lambda model, data, **options: icurisk.explain(model, data, stay=1, **options),
    "evaluate": lambda model, data, **options: icurisk.evaluate(data, model=model, **options),
    "recalibrate": icurisk.recalibrate,
    "audit": lambda model, data, **options: icurisk.audit(data, model=model, **options),
}


@pytest.mark.filterwarnings("ignore:The case mix")
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_every_command_stops_at_a_changed_unit_until_it_is_confirmed(model, command):
    changed = NEW.with_columns(pl.col(BILIRUBIN) * 17.1)
    with pytest.raises(InputError, match=r"divided by 17.1: they seem to be in µmol/L"):
        command(model, changed)
    command(model, changed, confirm=[BILIRUBIN])


@pytest.mark.parametrize(
    ("change", "rows", "words"),
    [
        (pl.col("urine_day") / 1000, 15, "'urine_day': .* multiplied by 1,000"),
        (pl.col(BILIRUBIN) * 17.1, 15, "divided by 17.1"),
        (pl.col("t_first") * 1.8 + 32, 1, "'t_first': .* in °F"),
        (pl.col("age") * 12, 1, "'age': .* divided by 12"),
        ((pl.col("age") - 63) / 15, 100, "'age'"),
        (pl.lit(None, pl.Float64).alias("gcs"), 20, "'gcs': it is empty"),
        ((1 - pl.col("diabetes")).alias("diabetes"), 100, "codes 0 and 1 seem to be swapped"),
        (pl.col("diabetes") + 1, 500, "have 2, but training had only 0, 1"),
        (pl.col("group").replace("trauma", "injury"), 500, r"not in training \('injury'\)"),
        (pl.col("t_first") * (1 + 9 * (pl.int_range(1500) % 5 == 0)), 500, "100 of 500 values"),
    ],
)
def test_a_change_is_named_in_small_batches_too(model, change, rows, words):
    with pytest.raises(InputError, match=words):
        icurisk.predict(model, NEW.with_columns(change).head(rows))


def test_a_change_in_training_is_found_though_its_column_was_confirmed_there():
    model = trained(stays().with_columns(pl.col("urine_day") / 1000), confirm="urine_day")
    with pytest.raises(InputError, match="divided by 1,000"):
        icurisk.predict(model, NEW.head(15))


@pytest.mark.parametrize("categorical", [[], ["sex"]])
def test_swapped_codes_of_even_shares_show_in_what_they_go_with(categorical):
    def with_sex(table):
        noise = np.random.default_rng(0).normal(size=(2, table.height))
        sex = 1 + (table["age"].to_numpy() + 30 * noise[0] > 63)
        return table.with_columns(sex=sex, height=160 + 12 * (sex - 1) + 7 * noise[1])

    options = {"outcome": "died", "predictors": "age,sex,height", "categorical": categorical}
    model, new = icurisk.train(with_sex(stays()), model="logistic", **options).model, with_sex(NEW)
    for group in (new, new.top_k(200, by="height"), new.top_k(200, by="age"), new.filter(sex=2)):
        assert icurisk.predict(model, group).table["risk"].count() == group.height
    at_c = pl.when(SITE == "C").then(3 - pl.col("sex")).otherwise("sex")
    with pytest.raises(InputError, match=r"'sex': at C, .* with 'height' the other way round"):
        icurisk.evaluate(new.with_columns(sex=at_c), model=model, site="hospital")


def test_a_model_of_events_stops_at_a_lost_feed_but_not_at_one_lost_test(logistic_file):
    cohort, model = simulate_cohort(40, seed=5)[0], icurisk.load_model(logistic_file)

    def keeping(variables):
        return cohort.with_events(cohort.events.filter(variables))

    name = pl.col("variable").cast(pl.String)
    assert icurisk.predict(model, keeping(name != "Na")).table["risk"].count() == 40
    with pytest.raises(InputError, match="'BUN': it is empty, but"):
        icurisk.predict(model, keeping(name.is_in(["HR", "GCS", "Temp", "Urine", "NIMAP"])))


def test_one_site_in_another_unit_is_named(model):
    changed = NEW.with_columns(pl.col(BILIRUBIN) * pl.when(SITE == "C").then(17.1).otherwise(1))
    with pytest.raises(InputError, match="at C, values lie near"):
        icurisk.evaluate(changed, model=model, site="hospital")


def test_subgroups_pass_and_keep_their_risks(model):
    table = NEW.with_columns(expected=model.predict(NEW)["risk"])
    groups = [table.filter(died=1), table.filter(group="liver"), table.filter(diabetes=1)]
    for name in ("age", BILIRUBIN, "urine_day", "gcs"):
        ordered = table.sort(name)
        groups += [ordered.head(150), ordered.tail(150), ordered.head(1), ordered.tail(1)]
    for group in groups:
        risks = icurisk.predict(model, group).table["risk"]
        assert risks.to_list() == pytest.approx(group["expected"].to_list())


def test_stated_units_are_converted(model):
    expected = pytest.approx(model.predict(NEW)["risk"].to_list())
    molar = NEW.with_columns(pl.col(BILIRUBIN) * 17.1)
    assert (
        model.predict(molar.rename({BILIRUBIN: "Bilirubin [umol/l]"}))["risk"].to_list() == expected
    )
    with pytest.raises(InputError, match="no column"):
        model.predict(molar.rename({BILIRUBIN: "Bilirubin (umol/l) min"}))

    def mapped(unit):
        return {"t_first": {"variable": "Temp", "unit": unit}}

    fahrenheit = NEW.with_columns(pl.col("t_first") * 1.8 + 32)
    found = icurisk.predict(
        trained(stays(), variables=mapped("°C")), fahrenheit, variables=mapped("°F")
    )
    assert found.table["risk"].to_list() == expected


@pytest.mark.parametrize("name", ["predict", "evaluate", "recalibrate", "audit"])
def test_a_rare_new_level_is_counted(model, name):
    rare = NEW.with_columns(
        group=pl.when(pl.int_range(1500) < 9).then(pl.lit("burn")).otherwise("group")
    )
    notices = " ".join(COMMANDS[name](model, rare).notices)
    assert "In 'group', 9 stays had a category new to the model" in notices


@pytest.mark.parametrize("recipe", ["ensemble", "boosting", "gam"])
@pytest.mark.parametrize("lacking", [0, 1, 9])
def test_no_effect_of_missingness_is_learnt_from_a_handful_of_deaths(recipe, lacking):
    table = stays(400).sort("died", descending=True, maintain_order=True)
    table = table.with_columns(gcs=pl.when(pl.int_range(400) >= lacking).then("gcs"))
    row = NEW.head(1)
    usual = table["gcs"].quantile(0.5, "lower")
    rows = pl.concat(row.with_columns(gcs=pl.lit(gcs, pl.Float64)) for gcs in (None, usual))
    found = icurisk.predict(trained(table, recipe), rows).table
    assert found["risk"][0] == found["risk"][1]
    assert found["note"].to_list() == ["missing, so taken as usual: gcs", None]


def test_a_site_that_lacks_an_input_opens_the_report_and_moves_no_recalibration(model):
    lacking = NEW.with_columns(gcs=pl.when(SITE != "B").then("gcs"))
    words = f"gcs is missing for all its {NEW.filter(SITE == 'B').height} stays"
    assert f"B ({words})" in icurisk.evaluate(lacking, model=model, site="hospital").summary[-1]
    updated = icurisk.recalibrate(model, lacking, site="hospital")
    assert f"B was left out: {words}." in updated.summary
    assert updated["update"] == icurisk.recalibrate(model, NEW.filter(SITE != "B"))["update"]


def test_events_in_another_unit_than_stated(logistic_file):
    cohort = simulate_cohort(60, seed=5)[0]
    factor = pl.when(pl.col("variable") == "Lactate").then(9.008).otherwise(1)
    changed = cohort.with_events(cohort.events.with_columns(pl.col("value") * factor))
    model = icurisk.load_model(logistic_file)
    as_format_1 = {
        name: {key: value for key, value in summary.items() if key not in ("quantiles", "codes")}
        for name, summary in model.profile.case_mix.items()
    }
    for each in (model, replace(model, profile=replace(model.profile, case_mix=as_format_1))):
        icurisk.predict(each, cohort)
        with pytest.raises(InputError, match=r"'Lactate': .* divided by 9.01"):
            icurisk.predict(each, changed)


def test_another_unit_at_a_small_site_stops_too(logistic_file):
    cohort = simulate_cohort(500, seed=5)[0]
    site = pl.when(pl.int_range(pl.len()) < 20).then(pl.lit("small")).otherwise(pl.lit("large"))
    cohort = replace(cohort, stays=cohort.stays.with_columns(site=site))

    chosen = (pl.col("variable") == "Lactate") & (pl.col("stay") < 20)
    value = pl.col("value") * pl.when(chosen).then(9.008).otherwise(1)
    with pytest.raises(InputError, match=r"'Lactate': at small, .* divided by 9.01"):
        icurisk.predict(logistic_file, cohort.with_events(cohort.events.with_columns(value)))


def test_a_model_of_format_1_is_checked_too():
    table = pl.read_csv(FORMAT_1 / "training.csv")
    model = icurisk.load_model(FORMAT_1 / "table-logistic.icurisk")
    with pytest.raises(InputError, match=r"'Age': .* divided by 12"):
        icurisk.predict(model, table.with_columns(pl.col("Age") * 12))


def test_support2(real_data):
    table = pl.read_csv(real_data / "tables" / "support2.csv", infer_schema=False)
    numbers = pl.col("age", "scoma", "meanbp", "bili", "crea", "urine", "hospdead")
    table = table.select(numbers.str.strip_chars().cast(float, strict=False), "dzgroup")
    predictors = table.drop("hospdead").columns
    model = icurisk.train(table, model="boosting", outcome="hospdead", predictors=predictors).model
    for group in (
        table.top_k(100, by="age"),
        table.filter(hospdead=1),
        *table.partition_by("dzgroup"),
    ):
        assert icurisk.predict(model, group).table["risk"].count() == group.height
    for change, rows, factor in (
        (pl.col("bili") * 17.1, 9105, "17.1"),
        (pl.col("bili") * 17.1, 15, "17.1"),
        (pl.col("urine") / 1000, 15, "1,000"),
    ):
        with pytest.raises(InputError, match=f"by {factor}"):
            icurisk.predict(model, table.drop_nulls("urine").head(rows).with_columns(change))


def test_many_tiny_sites_show_together_what_none_shows_alone(model):
    tiny = NEW.with_columns(pl.col(BILIRUBIN) * 17.1, hospital=pl.int_range(1500) // 3)
    with pytest.raises(InputError, match=r"\)': values lie near"):
        icurisk.evaluate(tiny, model=model, site="hospital")


def test_the_challenges_model_fits_eicu(set_a, real_data):
    model = icurisk.train(set_a, model="logistic", set="steinmeyer").model
    assert icurisk.predict(model, real_data / "eicu-export").table["risk"].count() == 915


def test_a_value_that_stands_for_a_blank_is_found(model):
    zeros = NEW.with_columns(
        t_first=pl.when(pl.int_range(1500) % 3 > 0).then("t_first").otherwise(0)
    )
    with pytest.raises(InputError, match=r'500 of 1,500 values are 0.* missing="t_first=0"'):
        icurisk.predict(model, zeros)
    icurisk.predict(model, zeros, missing="t_first=0")
    normal = NEW.with_columns(gcs=pl.when(SITE != "B").then("gcs").otherwise(15))
    result = icurisk.audit(normal, model=model, site="hospital")
    assert [each["site"] for each in result["sites"] if each["verdict"] == "no verdict"] == ["B"]
    assert "gcs is 15 in all" in " ".join(result.summary)


def test_a_column_of_risks_on_two_scales_or_with_every_row_twice(model):
    table = NEW.select("hospital", "died", risk=model.predict(NEW)["risk"])
    options = {"outcome": "died", "risk": "risk", "site": "hospital"}
    mixed = table.with_columns(pl.col("risk") * pl.when(SITE == "D").then(1).otherwise(100))
    for command in (icurisk.audit, icurisk.evaluate):
        with pytest.raises(InputError, match="no risk at D is above 1 %"):
            command(mixed, risk_unit="percent", **options)
        result = command(pl.concat([table, table]), **options)
        assert "Every row seems to be there 2 times" in " ".join([*result.summary, *result.notices])


def test_a_score_in_points_has_no_other_unit_but_its_risk_has():
    rng = np.random.default_rng(0)
    points = (16 + rng.gamma(4, 7, 3000)).round()
    risk = expit((points - 66) / 11)
    table = pl.DataFrame(
        {"Saps3Points": points, "Saps3Risk": risk, "died": rng.random(3000) < risk}
    )
    model = icurisk.train(table, outcome="died", formula="Saps3Points + Saps3Risk").model
    icurisk.predict(model, table.with_columns(pl.col("Saps3Points") * 1.7).head(40))
    with pytest.raises(InputError, match=r"'Saps3Risk'.*divided by 100"):
        icurisk.predict(model, table.with_columns(pl.col("Saps3Risk") * 100))


def test_options_without_an_effect_on_a_risk_are_refused(model):
    for option in ({"outcome": "died"}, {"patient": "hospital"}, {"date_order": "dmy"}):
        for command in ("predict", "explain"):
            with pytest.raises(InputError, match=f"{next(iter(option))}= has no effect"):
                COMMANDS[command](model, NEW.head(3), **option)
