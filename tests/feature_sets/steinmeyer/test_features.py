from dataclasses import replace

import numpy as np
import pytest
from handmade import cohort_of, features_of
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import Pipeline

from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.dataset import build_dataset
from icurisk.feature_sets.selection import FeatureSelector, elbow
from icurisk.feature_sets.steinmeyer import mimic
from icurisk.feature_sets.steinmeyer.engineered import ENGINEERED_VARIABLES
from icurisk.feature_sets.steinmeyer.imputation import PaperImputer
from icurisk.feature_sets.steinmeyer.preparation import (
    ChapterMortality,
    candidate_columns,
    paper_steps,
)
from icurisk.sources.reading import read_cohort
from icurisk.sources.simulation import simulate_cohort
from icurisk.spec import Spec


def one_stay(*events, name="steinmeyer", inputs=None, **stay):
    columns = features_of(cohort_of([(0, *event) for event in events], [stay]), name, inputs)
    return {name: values[0] for name, values in columns.items()}


def paper_data(cohort, name="steinmeyer"):
    return build_dataset(cohort, FEATURE_SETS[name], Spec()).labelled()


def test_there_are_112_features():
    columns = build_dataset(cohort_of(), FEATURE_SETS["steinmeyer"], Spec()).features.columns
    assert len(candidate_columns(columns)) == 112


def test_urine_entries_at_one_time_both_count_and_zero_is_real():
    stay = one_stay((1, "Urine", 100), (1, "Urine", 50), (2, "Urine", 0), (3, "Urine", 30))
    assert (stay["Urine_min"], stay["Urine.Sum_first"], stay["Urine.Sum_last"]) == (0, 150, 180)


@pytest.mark.parametrize(("drained", "urine"), [(3200, 200), (2900, 0)])
def test_irrigant_is_not_urine(drained, urine):
    stay = one_stay((5, "UrineIrrigant", 3000), (5, "Urine", drained))
    assert stay["Urine.Sum_last"] == urine


def test_clearance_uses_the_latest_weight():
    events = (0, "Weight", 72), (5, "Creatinine", 2), (10, "Weight", 90), (12, "Creatinine", 1)
    assert one_stay(*events, sex="female")["CreatinineClearance"] == pytest.approx(
        0.85 * (80 * 72 / 144 + 80 * 90 / 72) / 2
    )


@pytest.mark.parametrize(
    ("events", "grade"),
    [([], 0), ([(1, "TroponinT", 0.05), (2, "TroponinI", 4)], 1), ([(1, "TroponinT", 0.2)], 2)],
)
def test_troponins_merge_into_one_grade(events, grade):
    assert one_stay(*events)["Troponin"] == grade


def test_pressures_are_pooled_and_the_commoner_method_flagged():
    stay = one_stay((1, "SysABP", 100), (2, "SysABP", 110), (3, "NISysABP", 150), (4, "SysABP", 0))
    assert (stay["SysBP_mean"], stay["SysBP_last"], stay["InvasivePressure"]) == (120, 150, 1)
    assert one_stay((1, "MAP", 70), (2, "NIMAP", 70), (3, "NIMAP", 70))["InvasivePressure"] == 0


def test_a_trend_needs_enough_readings():
    stay = one_stay(*[(hour, "HR", 60 + hour) for hour in (1, 2, 3, 4, 5, 30, 31, 32, 33)])
    assert stay["HR_trend_day_one"] == pytest.approx(1)
    assert stay["HR_trend_day_two"] == stay["HR_trend_two_days"] == 0


def test_errors_are_dropped_and_counted():
    events = [(0, "Height", 1.8), (0, "Height", 431), (0, "Weight", 0), (1, "Temp", 98.9)]
    cohort = cohort_of([(0, *event) for event in [*events, (2, "Temp", 37), (3, "pH", 735)]])
    dropped = build_dataset(cohort, FEATURE_SETS["steinmeyer"], Spec()).features.dropped
    assert dropped == {
        f"implausible {n}": c for n, c in {"Height": 2, "Weight": 1, "Temp": 1, "pH": 1}.items()
    }
    assert features_of(cohort, "steinmeyer")["Temp_max"] == [37]


def test_imputation_follows_the_training_stays_of_the_same_sex():
    rng = np.random.default_rng(0)
    sexes = [{"sex": "female"}, {"sex": "male"}] * 200
    events = [
        (stay, 0, name, rng.normal(centres[stay % 2], 2))
        for stay in range(400)
        for name, centres in {"Weight": (60, 90), "Na": (130, 150), "GCS": (8, 10)}.items()
    ]
    training = paper_data(cohort_of(events, [*sexes[:-1], {"died": True}])).features
    new = cohort_of(
        [(stay, 1, "Creatinine", 1.0) for stay in range(400)],
        [sex | {"age": 20 + stay / 10} for stay, sex in enumerate(sexes)],
    )
    unfilled = build_dataset(new, FEATURE_SETS["steinmeyer"], Spec()).features.values
    imputer = PaperImputer(training.columns).fit(training.values)
    names = [column.name for column in candidate_columns(training.columns)]
    filled = dict(zip(names, imputer.transform(unfilled).T, strict=True))

    assert np.ptp(filled["AdmissionWeight"][::2]) == 0
    assert filled["AdmissionWeight"][:2] == pytest.approx([60, 90], abs=0.5)
    assert filled["CreatinineClearance"][0] == pytest.approx(0.85 * 120 * 60 / 72, rel=0.01)
    assert (filled["Na"][::2].mean(), filled["Na"][1::2].mean()) == pytest.approx(
        (130, 150), abs=0.6
    )
    assert filled["Na"][::2].std() == pytest.approx(2, rel=0.2)
    np.testing.assert_array_equal(filled["GCS_min"], filled["GCS_last"])
    np.testing.assert_array_equal(
        imputer.transform(unfilled[7:8]), imputer.transform(unfilled)[7:8]
    )


def test_chi_square_equals_its_formula():
    values, died = np.array([[1, 0], [1, 0], [0, 0], [0.5, 0]]), np.array([1, 1, 0, 0])
    # Totals of 2 and 0.5, where 1.25 each is expected.
    assert FeatureSelector().fit(values, died).scores_ == pytest.approx([2 * 0.75**2 / 1.25, 0])


def test_mrmr_passes_over_a_copy_and_scores_in_bits():
    rng = np.random.default_rng(0)
    strong, weak = rng.integers(2, size=(2, 2000))
    died = (rng.random(2000) < 0.1 + 0.5 * strong + 0.2 * weak).astype(int)
    values = np.column_stack([strong, strong, weak, np.zeros(2000)])
    selector = FeatureSelector("mrmr", count=None, min_score=-0.005).fit(values, died)
    assert selector.selected_.tolist() == [0, 2]
    gain = mutual_info_score(weak, died) - mutual_info_score(weak, strong)
    assert selector.scores_[2] == pytest.approx(gain / np.log(2))


def test_the_elbow_is_the_corner_of_the_curve():
    assert elbow(np.array([100, 70, 40, 5, 4, 3, 2, 1, 0.5, 0])) == 4


def test_set_a_ranks_as_the_paper_describes(set_a):
    data = paper_data(set_a)
    names = np.array([column.name for column in candidate_columns(data.features.columns)])

    def chosen(*settings):
        steps = paper_steps(data.features.columns, *settings)
        return list(names[Pipeline(steps).fit(data.features.values, data.died)[-1].selected_])

    assert {"Troponin", "ALP", "SaO2", "GCS_trend_two_days"} <= set(chosen("chi2", 20))
    assert 15 <= len(chosen("chi2", "elbow")) <= 25
    assert chosen("mrmr", 5)[0] == "GCS_last"


def test_mimic_takes_the_most_frequent_labs_that_have_100_values():
    labs = [(stay, 1, f"lab {lab:03}", 1.0) for lab in range(120) for stay in range(200 - lab)]
    rare = [(stay, 1, "HR", 80.0) for stay in range(99)]
    cohort = cohort_of(labs + rare, [{}] * 200)
    inputs = build_dataset(cohort, FEATURE_SETS["steinmeyer-mimic"], Spec()).features.inputs
    assert set(inputs) == {"Height", "MechVent", *(f"lab {lab:03}" for lab in range(99))}


def test_mimic_keeps_real_zeros_and_uses_the_papers_bounds():
    events = (
        (1, "BaseExcess", -6),
        (2, "BaseExcess", 0),
        (1, "HR", 0),
        (2, "HR", 390),
        (3, "HR", 401),
    )
    stay = one_stay(*events, name="steinmeyer-mimic", inputs=("BaseExcess", "HR"))
    assert (stay["BaseExcess_mean"], stay["HR_mean"]) == (-3, 390)


def test_mimic_counts_events_and_trends_before_admission():
    before = [(-hour, "Na", 140.0 + hour) for hour in range(1, 11)]
    events = *before, (1, "Na", 140), (2, "HR", 150), (49, "HR", 150)
    stay = one_stay(*events, name="steinmeyer-mimic", inputs=("Na",), earlier_stays=2)
    assert stay["Na_trend_before"] == pytest.approx(-1)
    assert stay["Na_mean"] == 140
    counts = ("PreviousStays", "PreviousEvents", "AbnormalPreviousEvents", "WindowEvents")
    assert [stay[name] for name in (*counts, "AbnormalWindowEvents")] == [2, 10, 5, 2, 1]


@pytest.mark.parametrize(("current", "chapters"), [(False, 1), (True, 2)])
def test_the_current_admissions_diagnoses_are_used_only_on_request(current, chapters):
    cohort = cohort_of(diagnoses=[(0, "4280", 9, False), (0, "J189", 10, True)])
    feature_set = replace(FEATURE_SETS["steinmeyer-mimic"], current_diagnoses=current)
    built = build_dataset(cohort, feature_set, Spec()).features
    flags = [column.name.startswith("ICD ") for column in built.columns]
    assert built.values[0, flags].sum() == chapters
    assert sum(c.variable in ENGINEERED_VARIABLES for c in candidate_columns(built.columns)) == 27


def test_chapter_death_rates_come_from_training_alone():
    flags = np.array([[1, 0], [1, 1], [0, 1], [0, 1], [0, 1]], dtype=float)
    rates = ChapterMortality([0, 1]).fit(flags, np.array([1, 1, 0, 0, 0]))
    np.testing.assert_allclose(
        rates.transform(np.array([[1.0, 1], [0, 0]]))[:, 2:], [[0.25, 0.625, 1], [0.4] * 3]
    )


def test_every_bounded_variable_occurs_in_mimic_by_that_name(real_data):
    cohort = read_cohort(real_data / "mimic-iii-demo", Spec())
    assert set(mimic.table_two()) <= set(cohort.events["variable"].unique())


@pytest.mark.parametrize("name", ["steinmeyer", "steinmeyer-mimic", "rich"])
def test_batches_give_the_features_of_the_whole(name, monkeypatch):
    cohort = simulate_cohort(80, layout="mimic-iii").cohort
    whole = paper_data(cohort, name).features
    monkeypatch.setattr("icurisk.feature_sets.building.BATCH_EVENTS", 3000)
    batched = paper_data(cohort, name).features
    np.testing.assert_array_equal(batched.values, whole.values)
    assert (batched.columns, batched.dropped) == (whole.columns, whole.dropped)
