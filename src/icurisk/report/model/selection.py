"""The features that a network model selected, and their scores."""

lazy from matplotlib.figure import Figure as Canvas

from icurisk.feature_sets.selection import FeatureRanking
from icurisk.models.recipes.network import Selection
from icurisk.report.grid import networks_phrase
from icurisk.report.page import Figure, Section, Table, Text
from icurisk.report.style import BLUE, GREY, RED

SCORE_NAMES = {"chi2": "Chi-square", "mrmr": "mRMR score"}


def section(details: Selection) -> Section:
    kept, score = details["kept"], SCORE_NAMES[details["method"]]
    ranked = zip(details["features"][:kept], details["scores"], strict=False)
    rows = [
        {"Rank": rank, "Feature": name, score: value}
        for rank, (name, value) in enumerate(ranked, start=1)
    ]
    text = (
        f"The model keeps {kept:,} of {len(details['features']):,} features. They feed "
        f"{networks_phrase(details['networks'])}. Their mean log odds is then calibrated."
    )
    formats = {"Chi-square": ".1f"}
    table = Table("selected-features", "The features kept, best first.", rows, formats, shown=20)
    return Section("Selected features", [Text(text), score_curve(details), table])


def score_curve(ranking: FeatureRanking) -> Figure:
    scores, kept, elbow = ranking["scores"], ranking["kept"], ranking["elbow"]
    name = SCORE_NAMES[ranking["method"]]

    def draw(canvas: Canvas) -> None:
        axes = canvas.add_subplot(xlabel="Rank of the feature", ylabel=name)
        axes.plot(range(1, len(scores) + 1), scores, color=GREY)
        axes.plot(range(1, kept + 1), scores[:kept], color=BLUE, label=f"kept: {kept:,}")
        axes.plot(elbow, scores[elbow - 1], "o", color=RED, label=f"elbow: {elbow:,}")
        axes.legend(loc="upper right")

    caption = f"{name} of every feature on the training stays, from best to worst."
    return Figure(f"scores-{ranking['method']}", caption, draw)
