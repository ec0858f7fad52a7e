import numpy as np
import polars as pl
import pytest

import icurisk
from icurisk.errors import UsageError

OPTIONS = {"outcome": "died", "predictors": "marker,reserve,bend,ward", "jobs": 1}


@pytest.fixture(scope="module")
def table():
    """The risk rises with `marker` on the whole, but falls over a third of its range."""
    rng = np.random.default_rng(0)
    marker, reserve, bend = rng.uniform(-2, 2, (3, 900))
    odds = -1.5 + 0.7 * marker - 1.5 * np.sin(2 * marker) - 0.5 * reserve + 0.5 * bend**2
    return pl.DataFrame(
        {
            "marker": marker,
            "reserve": np.where(rng.random(900) < 0.1, np.nan, reserve),
            "bend": bend,
            "ward": rng.choice(["north", "south"], 900),
            "died": (rng.logistic(size=900) < odds).astype(int),
        }
    )


def steps(model, table, name):
    """How each row's risk changes from each value of the column to the next."""
    values = np.array(model.dataset(*reading(model, table))[0].features.values[:100])
    index = [column.name for column in model.columns].index(name)
    risks = []
    for value in np.linspace(-3, 3, 25):
        values[:, index] = value
        risks.append(model.risk(values))
    return np.diff(risks, axis=0)


def reading(model, table):
    from icurisk.sources.reading import read_cohort
    from icurisk.spec import Spec

    spec = model.reading_spec(Spec(), table)
    return read_cohort(table, spec), spec


@pytest.mark.parametrize("name", ["ensemble", "boosting"])
def test_a_stated_direction_holds_for_every_row_and_leaves_other_columns_free(
    table, name, tmp_path
):
    options = OPTIONS | {"model": name, "settings": {"effort": 0.4}}
    icurisk.train(table, harmful="marker:high,Reserve:LOW", out=tmp_path / "m", **options)
    model = icurisk.load_model(tmp_path / "m")
    marker, reserve, bend = (steps(model, table, n) for n in ("marker", "reserve", "bend"))
    assert marker.min() >= -1e-12 < 0.001 < marker.max()
    assert reserve.max() <= 1e-12 > -0.001 > reserve.min()
    assert bend[:10].sum(axis=0).mean() < -0.03 < 0.03 < bend[-10:].sum(axis=0).mean()
    assert "marker:high" in model.method.description


def test_without_a_stated_direction_the_risk_follows_the_data(table):
    model = icurisk.train(table, settings={"effort": 0.1}, **OPTIONS).model
    assert steps(model, table, "marker").mean(axis=1).min() < -0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"harmful": "marker"}, "COLUMN:high"),
        ({"harmful": "markr:high"}, "not a predictor.*marker"),
        ({"harmful": "ward:high"}, "category"),
        ({"harmful": "marker:high,marker:low"}, "twice"),
        ({"harmful": "marker:high", "model": "gam"}, "ensemble and boosting"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused(table, options, message):
    with pytest.raises(UsageError, match=message):
        icurisk.train(table, **OPTIONS, **options)
