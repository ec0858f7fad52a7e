from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from handmade import cohort_of, features_of

from icurisk.feature_sets.rich import MAX_OWN_VARIABLES, choose_inputs
from icurisk.sources.simulation import simulate_cohort


def one_stay(*events, inputs=None, **options):
    found = features_of(cohort_of([(0, *event) for event in events]), "rich", inputs, **options)
    return {name: float(values[0]) for name, values in found.items()}


def same(left, right):
    assert left.keys() == right.keys()
    np.testing.assert_array_equal(np.array(list(left.values())), np.array(list(right.values())))


@pytest.fixture(scope="module")
def simulated():
    return simulate_cohort(300, seed=3).cohort


@pytest.mark.parametrize("hours", [6, 48, 96])
def test_summaries_match_their_plain_definitions(hours):
    rng = np.random.default_rng(hours)
    times = np.r_[0, np.sort(rng.uniform(0, hours, 200)), hours]
    rates = rng.uniform(50, 150, len(times))
    found = one_stay(*[(t, "HR", v) for t, v in zip(times, rates, strict=True)], hours=hours)
    late = rates[times > hours / 2]
    step = np.minimum(times * 48 / hours, 47).astype(int)
    means = np.array([rates[step == k].mean() if k in step else np.nan for k in range(48)])
    held = pl.Series(means, nan_to_null=True).forward_fill().to_numpy()
    centred = means - np.nanmean(means)
    expected = {
        "mean": rates.mean(),
        "q25": np.quantile(rates, 0.25),
        "change": rates[-1] - rates[0],
        "late_min": late.min(),
        "late_sd": late.std(ddof=1),
        "recent_mean": np.average(rates, weights=np.exp(8 * times / hours)),
        "jitter": np.abs(np.diff(rates)).sum() / len(rates),
        "coverage": len(set(step)) / 48,
        "part3": held[12:18].mean(),
        "late_trend": held[42:].mean() - held[24:36].mean(),
        "skew": np.nanmean(centred**3) / np.nanstd(means) ** 3,
        "persistence": np.nanmean(centred[1:] * centred[:-1]) / np.nanvar(means),
    }
    assert {name: found[f"HR.{name}"] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_nothing_after_the_window_counts():
    events = [(0, 3.0, "Lactate", 2.0), (0, 48.0, "HR", 90.0)]
    later = cohort_of([*events, (0, 49.0, "Lactate", 15.0)], [{"died": True, "hospital_days": 3}])
    same(features_of(cohort_of(events), "rich"), features_of(later, "rich"))


def test_a_stay_does_not_depend_on_its_batch_or_the_order_of_events(simulated):
    inputs = tuple(sorted(simulated.events["variable"].unique()))
    whole = features_of(simulated, "rich", inputs)
    rows = np.array([299, 256, 5])
    part = simulated.take(rows)
    part = features_of(replace(part, event_store=part.events.reverse()), "rich", inputs)
    numbers = [name for name in whole if name not in ("Sex", "ICUType")]
    same({n: whole[n][rows] for n in numbers}, {n: part[n] for n in numbers})


@pytest.mark.parametrize(("drained", "net"), [(3200, 200), (2500, 0)])
def test_irrigant_is_not_urine_even_for_a_model_that_never_saw_any(drained, net):
    events = (30, "UrineIrrigant", 3000), (31, "Urine", drained), (0, "Weight", 50)
    found = one_stay(*events, inputs=("Weight", "Urine"))
    assert found["Urine.rate"] * 48 == pytest.approx(net)
    assert found["Urine.late_rate_per_kg"] == pytest.approx(net / 24 / 50)
    volumes = [value for name, value in found.items() if name.startswith("Urine.")]
    assert 0 <= np.nanmin(volumes) <= np.nanmax(volumes) <= max(net, 1)


def test_urine_at_one_time_adds_up_and_zero_is_a_value():
    assert one_stay((5, "Urine", 100), (5, "Urine", 140))["Urine.rate"] == 5
    assert one_stay((5, "Urine", 0))["Urine.rate"] == 0
    assert np.isnan(one_stay((5, "HR", 80), inputs=("HR", "Urine"))["Urine.rate"])


def test_pressures_are_pooled_and_ratios_derived():
    found = one_stay(
        *((1, "SysABP", 100), (1, "DiasABP", 60), (1.5, "HR", 120), (9, "NISysABP", 140)),
        *((2, "FiO2", 0.5), (3, "PaO2", 100), (4, "BUN", 40), (4, "Creatinine", 2)),
    )
    expected = {"SysBP": 120, "PulsePressure": 40, "ShockIndex": 1.2, "PaO2/FiO2": 200}
    assert {name: found[f"{name}.mean"] for name in expected} == pytest.approx(expected)
    assert found["BUN/Creatinine.last"] == 20


def test_ventilation_ends_at_a_zero_or_when_it_is_no_longer_charted():
    stale = one_stay(*[(hour, "MechVent", 1) for hour in (6, 10, 14, 18)])
    assert [stale[f"MechVent.{n}"] for n in ("start", "end", "share")] == [1 / 8, 1 / 2, 3 / 8]
    assert one_stay((0, "MechVent", 1), (3, "MechVent", 0))["MechVent.share"] == 3 / 48


def test_a_ventilated_stays_breathing_rate_is_a_series_of_its_own():
    found = one_stay((1, "MechVent", 1), (2, "RespRate", 18))
    assert np.isnan(found["RespRate.mean"])
    assert found["RespRateVentilated.mean"] == 18


def test_organ_scores_follow_the_latest_reading():
    found = one_stay((1, "GCS", 15), (30, "GCS", 3), (30, "Platelets", 50))
    assert (found["OrganFailure.early_mean"], found["OrganFailure.last"]) == (0, 7)
    assert found["FailedOrgans.max"] == 2
    assert np.isnan(one_stay()["OrganFailure.last"])


def test_the_past_gives_labs_and_diagnoses_but_this_admissions_codes_are_unseen():
    events = [(0, -30.0, "Lactate", 9.0), (0, -2.0, "Lactate", 4.0), (0, 1.0, "Lactate", 2.0)]
    codes = [(0, "4280", 9, False), (0, "I500", 10, False), (0, "1629", 9, True)]
    found = features_of(cohort_of(events, diagnoses=codes), "rich")
    assert (found["Lactate.before"], found["Lactate.max"]) == (4, 2)
    assert [v.item() for n, v in found.items() if n.startswith("Earlier.") and v] == [2]


def test_an_exports_own_variables_are_used_unless_a_model_fixes_the_inputs():
    events = (1, "CRP", 1e300), (2, "CRP", 80), (1, "HR", 70)
    found = one_stay(*events)
    assert found["CRP.last"] == 80
    assert not np.isinf(list(found.values())).any()
    assert "CRP.last" not in one_stay(*events, inputs=("HR",))


def test_only_the_most_common_own_variables_are_read():
    names = [f"own{index:03}" for index in range(MAX_OWN_VARIABLES + 5)]
    counts = [500 - index for index in range(len(names))]
    usage = pl.DataFrame({"variable": [*names, "Lactate"], "admissions": [*counts, 1]})
    assert choose_inputs(usage) == ("Lactate", *names[:MAX_OWN_VARIABLES])
