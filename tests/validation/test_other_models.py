"""Users' own classifiers and folds, held-out risks, and what a journal asks for."""

from io import BytesIO

import numpy as np
import polars as pl
import pytest
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import icurisk
from icurisk.report.html import render
from icurisk.report.page import Figure, Page, Section, Table
from icurisk.report.validation.metrics import every_metric_section

COLUMNS = {"outcome": "died", "predictors": ["x", "z", "ward"], "fold_column": "part", "jobs": 1}


@pytest.fixture(scope="module")
def frame():
    draw, row = np.random.default_rng(1), np.arange(500)
    x = draw.normal(size=500)
    return pl.DataFrame(
        {
            "stay_id": row.astype(str),
            "x": x,
            "z": np.where(row % 7, draw.normal(size=500), np.nan),
            "ward": draw.choice(["a", "b"], 500),
            "part": row % 3,
            "died": (x + draw.logistic(size=500) > 1).astype(int),
        }
    )


def test_a_classifier_has_the_risks_that_scikit_learn_gives_it_on_those_folds(frame):
    own = make_pipeline(make_column_transformer(("passthrough", ["x"])), LogisticRegression())
    classifiers = {"own": own, "scores": RidgeClassifier(), "plain": LogisticRegression()}
    result = icurisk.compare(frame, models=["logistic"], classifiers=classifiers, **COLUMNS)
    held = frame.join(result.held_out.filter(model="own"), "stay_id", maintain_order="left")
    folds = PredefinedSplit(frame["part"].to_numpy())
    theirs = cross_val_predict(own, frame, frame["died"], cv=folds, method="predict_proba")
    assert held["risk"].to_numpy() == pytest.approx(theirs[:, 1], abs=1e-9)
    assert (held["fold"] == held["part"].cast(pl.String)).all()
    assert result.table["model"].to_list() == ["logistic", *classifiers]
    assert result.table["auroc"].min() > 0.65


def test_a_patient_in_two_folds_is_a_stop(frame):
    shared = frame.with_columns(patient_id=pl.col("stay_id").replace({"1": "0"}))
    with pytest.raises(icurisk.InputError, match="in more than one fold: 1, such as '0'"):
        icurisk.compare(shared, models=["logistic", "gam"], **COLUMNS)


def test_held_out_risks_stay_outside_the_report(frame, tmp_path):
    with pytest.raises(icurisk.UsageError, match="inside the report's folder"):
        icurisk.train(frame, report=tmp_path, held_out=tmp_path / "a/../risks.csv", **COLUMNS)


def test_alerts_by_subgroup_follow_from_the_held_out_risks(frame):
    options = {"model": "logistic", "threshold": 0.3, "subgroups": ["ward"], "report": True}
    result = icurisk.train(frame, **options, **COLUMNS)
    group = frame.join(result.held_out, "stay_id").filter(ward="a")
    alert, died = group["risk"] >= 0.3, group["died"] == 1
    found = result["subgroups"][0]
    assert found["sensitivity"]["estimate"] == pytest.approx(alert.filter(died).mean())
    assert found["false_positive_rate"]["estimate"] == pytest.approx(alert.filter(~died).mean())
    assert found["precision"]["estimate"] == pytest.approx(died.filter(alert).mean())
    described = icurisk.describe(frame, outcome="died", predictors=COLUMNS["predictors"])
    assert result["table_one"] == described["table_one"]
    for challenge, events in ((result["challenge_scores"], 0), (True, 2)):
        metrics = every_metric_section({**result, "challenge_scores": challenge}).blocks[0]
        assert sum("Event" in row["Metric"] for row in metrics.rows) == events


def test_a_journal_gets_column_wide_figures_and_whole_tables():
    figure = Figure("line", "", lambda canvas: canvas.add_subplot().plot([0, 1]))
    rows = [{"<b>": {"estimate": at, "low": 0, "high": 9}} for at in range(3)]
    page = Page("", "", [], [Section("", [figure, Table("t", "", rows, shown=1)])])
    files = render(page, journal=True)[1]
    image = Image.open(BytesIO(files["figures/line.png"]))
    assert (image.width, round(image.info["dpi"][0])) == (2102, 600)
    assert b"/MediaBox [ 0 0 252.28" in files["figures/line.pdf"]
    assert ">2 (0 to 9)</td>" in files["tables.html"]
    assert "&lt;b&gt;" in files["tables.html"]
