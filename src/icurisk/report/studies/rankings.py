"""Feature rankings beside Steinmeyer and Wiese's."""

from collections.abc import Mapping, Sequence

lazy from matplotlib.figure import Figure as Canvas

from icurisk.errors import listing
from icurisk.feature_sets.selection import FeatureRanking
from icurisk.report.model.selection import score_curve
from icurisk.report.page import Block, Figure, Section, Table, Text
from icurisk.report.style import BLUE
from icurisk.studies.steinmeyer.challenge import ChallengeResults
from icurisk.studies.steinmeyer.mimic import MimicResults, Rank


def challenge_rankings(results: ChallengeResults) -> Section:
    chi2, mrmr = results["rankings"]["chi2"], results["rankings"]["mrmr"]
    counts, lists = results["published"]["counts"], results["published"]["lists"]

    def with_our_rank(name: str, ranking: FeatureRanking) -> str:
        return f"{name} ({ranking['features'].index(name) + 1})"

    theirs = {"mRMR, the paper": lists["mrmr"], "mRMR, Chen & Yang": lists["mrmr_chen_and_yang"]}
    rows = [
        {
            "Rank": index + 1,
            "Chi-square": chi2["features"][index],
            "mRMR": mrmr["features"][index],
            **{
                source: with_our_rank(names[index], mrmr) if index < len(names) else ""
                for source, names in theirs.items()
            },
        }
        for index in range(chi2["kept"])
    ]
    text = (
        f"Of {len(chi2['features'])} features, the chi-square curve's elbow is at {chi2['elbow']}; "
        f"the paper has {counts['challenge_features']} and {counts['challenge_elbow']}. It names "
        "these among its best, here with our rank: "
        f"{', '.join(with_our_rank(name, chi2) for name in lists['chi2_top'])}."
    )
    caption = "Rankings on set A. Brackets give the rank of a published feature in our mRMR."
    blocks = [score_curve(chi2), score_curve(mrmr)]
    return Section("Feature rankings", [Text(text), *blocks, Table("rankings", caption, rows)])


def mimic_rankings(results: MimicResults) -> list[Section]:
    chi2, counts = results["rankings"]["chi2"], results["published"]["counts"]
    old, new = results["top_variables"]["of_the_challenge"], results["top_variables"]["others"]
    top = f"top {chi2['kept']}"
    variables = (
        f"Of {len(chi2['features']):,} features (the paper: {counts['mimic_features']}), the {top} "
        f"come from {len(old) + len(new)} variables ({counts['mimic_top_variables']}), of which "
        f"the challenge has {len(old)} ({counts['mimic_top_challenge_variables']}). The others: "
        f"{listing(new, most=20) or 'none'}."
    )
    overlap = (
        f"{_selected(results['challenge_top'])} of our top 20 on challenge set A are in the {top} "
        f"here; the paper found {counts['challenge_top_in_mimic_top']} of its own. A variable "
        "has the rank of its best feature, and a dash marks one that this data lacks."
    )
    labs = f"{_selected(results['extra_labs'])} of the paper's twelve extra labs are in the {top}."
    candidates = max(case["candidates"] for case in results["results"])
    engineered = (
        f"They bring the features to {candidates:,} (the paper: "
        f"{counts['mimic_features_engineered']}). "
        f"With the current admission's diagnoses, {_selected(results['engineered'])} of the "
        f"{len(results['engineered'])} engineered features reach the {top}; the paper has "
        f"{counts['engineered_in_mimic_top']}."
    )
    return [
        Section(
            "Feature rankings",
            [
                Text(variables),
                score_curve(chi2),
                _statistics_figure(results["statistics"], top),
                *_rank_blocks("challenge-top", overlap, results["challenge_top"]),
                *_rank_blocks("extra-labs", labs, results["extra_labs"]),
            ],
        ),
        Section(
            "Engineered features", _rank_blocks("engineered", engineered, results["engineered"])
        ),
    ]


def _selected(rows: Sequence[Rank]) -> int:
    return sum(row["selected"] for row in rows)


def _rank_blocks(name: str, text: str, rows: Sequence[Rank]) -> list[Block]:
    headings = {
        "name": "Feature",
        "rank": "Rank by chi-square",
        "selected": "Selected",
        "published_order": "Order in the paper",
    }
    headed = [{headings[key]: value for key, value in row.items()} for row in rows]
    return [Text(text), Table(name, "Ranks among all features, on the training stays.", headed)]


def _statistics_figure(counts: Mapping[str, int], top: str) -> Figure:
    def draw(canvas: Canvas) -> None:
        names = sorted(counts, key=lambda name: counts[name])
        axes = canvas.add_subplot(xlabel=f"Features in the {top}")
        axes.barh(
            [name.replace("_", " ") for name in names], [counts[n] for n in names], color=BLUE
        )
        axes.grid(axis="y", visible=False)

    caption = (
        "Summary statistics. The paper found last values and maxima most useful, trends least."
    )
    return Figure("statistics", caption, draw)
